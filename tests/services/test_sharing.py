"""Replicas, datasets and other programs that share one database."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice

import psycopg
import pytest
from prometheus_client import REGISTRY

from benchmarks.rigs.servers import redis_server, table_sizes, until
from natvocab.rpc.client import Client
from natvocab.rpc.errors import Busy, Unavailable
from natvocab.rpc.serving.queue import QUEUE
from natvocab.rpc.serving.redis_address import redis_client
from natvocab.settings import Settings
from natvocab.v1.annotations_pb2 import Deletion
from natvocab_vocab import changes
from natvocab_vocab.api import pipeline
from natvocab_vocab.dispatcher import dispatching, due_batches
from natvocab_vocab.store import datasets
from natvocab_vocab.store.sql import database
from tests.services.rig import Rig, said


@pytest.fixture
def url(postgresql):
    return postgresql.new_database()


@pytest.fixture
def pair(url, stateless):
    with Rig(url, stateless) as first, Rig(url, stateless) as second:
        yield first, second


def datasets_with_work(rig, count):
    names = [f"set-{number:02}" for number in range(count)]
    for name in names:
        rig.client.of(name).create_dataset()
        rig.client.of(name).submit([said("ann", "dog")])
    return names


def conflicts():
    return REGISTRY.get_sample_value("natvocab_database_errors_total", {"kind": "conflict"})


def lock_waits(url):
    with psycopg.connect(url) as connection:
        query = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        return connection.execute(query).fetchone()[0]


@contextmanager
def deadlock_over(table, url):
    """natvocab locks the dataset and then the table. This does it the other way round."""
    with psycopg.connect(url) as other, ThreadPoolExecutor(1) as pool:
        other.execute("SET deadlock_timeout = '10min'")  # so that natvocab is the one to be undone
        other.execute(f"LOCK {table} IN EXCLUSIVE MODE")

        def close_the_circle():
            until(lambda: lock_waits(url), "natvocab to wait", 60)
            other.execute("SELECT FROM datasets FOR UPDATE")
            other.rollback()

        closing = pool.submit(close_the_circle)
        yield
        closing.result()


@pytest.fixture
def slow_to_see_deadlocks(url, stateless):
    """A wait is checked only once, and the circle must be closed by then."""
    with Rig(f"{url}?options=-cdeadlock_timeout%3D3s", stateless) as rig:
        yield rig


@pytest.mark.servers
def test_a_write_that_deadlocks_is_sent_again_and_counts_once(slow_to_see_deadlocks, url):
    rig, before = slow_to_see_deadlocks, conflicts()

    with Client(rig.server) as client, deadlock_over("images", url):
        sent = client.submit([said("ann", "dog")])

    rig.settle()
    assert (sent.counts, rig.counts(), conflicts() - before) == ({"new": 1}, {"dog": 1}, 1)


@pytest.mark.servers
def test_a_batch_that_deadlocks_is_run_again_and_parks_nothing(slow_to_see_deadlocks, url):
    rig = slow_to_see_deadlocks
    rig.client.submit([said("ann", "dog")])

    with deadlock_over("evidence", url), pytest.raises(Busy, match="deadlock"):
        rig.settle()

    rig.settle()
    assert (rig.counts(), rig.client.status().parked.count) == ({"dog": 1}, 0)


@pytest.mark.servers
def test_a_batch_that_two_replicas_apply_at_once_counts_once(pair, url):
    first, second = pair
    first.client.submit([said("ann", "dog")])
    second.outputs = first.outputs
    chains = [chain for rig in pair for chain in rig.chains()]
    assert [list(islice(chain, 4))[-1] for chain in chains] == ["weigh"] * 2

    with ThreadPoolExecutor(2) as pool, first.state.writing("default"):
        applying = [pool.submit(next, chain) for chain in chains]
        until(lambda: lock_waits(url) == 2, "both to be under way", 60)

    assert [one.result() for one in applying] == ["apply"] * 2
    first.settle()
    assert first.counts() == {"dog": 1}


@pytest.mark.servers
@pytest.mark.parametrize("change", ["configure", "delete"])
def test_a_batch_that_is_withdrawn_while_it_waits_for_its_turn_leaves_nothing(pair, url, change):
    rig, other = pair
    rig.client.submit([said("ann", "dog")])
    (chain,) = rig.chains()
    assert list(islice(chain, 4))[-1] == "weigh"

    with ThreadPoolExecutor(1) as pool, other.state.writing("default") as (connection, dataset):
        applying = pool.submit(list, chain)
        until(lambda: lock_waits(url), "the batch to wait", 60)
        if change == "delete":
            datasets.delete(connection, dataset)
        else:
            paper = replace(datasets.default_configuration(), settings=Settings(method="paper"))
            datasets.configure(connection, dataset, paper)

    assert applying.result() == []
    assert not {"results", "examples", "strings", "evidence"} & set(table_sizes(url))


@pytest.mark.servers
@pytest.mark.parametrize(
    "withdraw", [Client.delete_dataset, Client.recompute, partial(Client.configure_dataset, language="en")]
)
def test_dropping_an_epoch_does_not_deadlock_with_a_batch_that_rewrites_its_rows(pair, url, withdraw):
    rig, other = pair
    rig.client.submit([said("ann", "dog")])
    rig.client.recompute()
    for last in ("apply", "weigh"):
        (chain,) = rig.chains()
        assert last in chain
    before = conflicts()

    with ThreadPoolExecutor(2) as pool, other.state.writing("default"):
        withdrawing = pool.submit(withdraw, rig.client)
        until(lambda: lock_waits(url) == 1, "the withdrawal to wait", 60)
        applying = pool.submit(list, chain)
        until(lambda: lock_waits(url) == 2, "the batch to wait behind it", 60)

    withdrawing.result()
    assert (applying.result(), conflicts()) == ([], before)


def test_a_batch_that_is_withdrawn_just_after_its_turn_gets_no_other_epochs_evidence(rig, monkeypatch):
    rig.client.submit([said("ann", "dog")])
    (chain,) = rig.chains()
    monkeypatch.setattr(pipeline, "count_computed", lambda _verdicts: rig.client.recompute())

    assert list(chain)[-1] == "weigh"


def test_evidence_that_is_read_after_a_later_batch_is_published_under_its_own_revision(rig, monkeypatch):
    rig.client.submit([said("ann", "bat", "ball", image="a")])
    (first,) = rig.chains()

    def apply_another(_verdicts):
        monkeypatch.undo()
        rig.client.submit([said("ann", "bat", "cave", "owl", image=name) for name in "bc"])
        assert "resolve" in rig.chains()[-1]

    monkeypatch.setattr(pipeline, "count_computed", apply_another)

    assert list(first)[-1] == "publish"
    assert not rig.client.verify().drifts
    rig.settle()
    assert not rig.client.verify().drifts


@pytest.mark.servers
def test_a_write_that_cannot_be_serialized_is_sent_again(pair, url):
    with psycopg.connect(url) as connection:
        connection.execute("""
            CREATE SEQUENCE tries;
            CREATE FUNCTION fail_twice() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                IF nextval('tries') <= 2 THEN RAISE serialization_failure; END IF;
                RETURN NULL;
            END $$;
            CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON images INITIALLY DEFERRED
                FOR EACH ROW EXECUTE FUNCTION fail_twice();
        """)
    before = conflicts()

    with Client(pair[0].server) as client:
        assert client.submit([said("ann", "dog")]).counts == {"new": 1}

    assert conflicts() - before == 2


@pytest.mark.servers
def test_a_replica_that_freezes_in_mid_write_loses_its_lock(pair, monkeypatch):
    frozen, other = pair
    monkeypatch.setattr(database, "_LONGEST_PAUSE", "200ms")

    with pytest.raises(Unavailable), frozen.state.writing("default"):
        monkeypatch.undo()
        sent = other.client.submit([said("ann", "dog")])

    assert sent.counts == {"new": 1}


@pytest.mark.servers
def test_a_wait_ends_when_another_replica_publishes(pair, url, monkeypatch):
    publishing, waiting = pair
    monkeypatch.setattr(changes, "_POLL_SECONDS", 600)
    monkeypatch.setattr(waiting.database.notifier, "listen", _briefly(waiting.database.notifier.listen))
    with waiting.state.changes.listening():
        watch = waiting.client.watch()
        assert list(next(watch).counts) == []
        until(lambda: waiting.database.notifier._listener, "the replica to listen", 60)
        publishing.client.submit([said("ann", "dog")])
        timer = threading.Timer(60, waiting.client.close)  # or a failure would take ten minutes
        timer.start()

        publishing.settle()

        assert [count.name for count in next(watch).counts] == ["dog"]
        timer.cancel()


def _briefly(listen):
    return lambda _seconds: listen(0.1)


@pytest.mark.servers
def test_writers_to_a_locked_dataset_hold_up_no_other_dataset(pair, url):
    locking, rig = pair
    locked, free = datasets_with_work(rig, 2)
    deletion = {"image": "one.jpg", "annotator": "ann"}

    with ThreadPoolExecutor(30) as pool, locking.state.writing(locked):
        queued = [pool.submit(rig.client.of(locked).delete, [Deletion(**deletion)]) for _ in range(30)]
        until(lambda: lock_waits(url) and all(one.running() for one in queued), "the writers to wait", 20)

        assert [name for name, _ in due_batches(rig.state, time.time())] == [free]
        assert lock_waits(url) == 1

    assert sum(one.result().counts["deleted"] for one in queued) == 1


def test_datasets_take_turns_even_when_the_first_always_have_work(rig):
    names, served, last = datasets_with_work(rig, 20), [], ""

    for turn in range(1, 4):
        due = due_batches(rig.state, time.time() + 100 * turn, after=last)
        served += [name for name, _ in due]
        last = served[-1]

    assert served == names + names[:4]


def test_a_dataset_with_nothing_to_send_is_not_locked(rig, monkeypatch):
    datasets_with_work(rig, 3)
    now = time.time()
    assert len(due_batches(rig.state, now)) == 3
    monkeypatch.setattr(rig.state, "writing", None)

    assert due_batches(rig.state, now + 1) == []


@pytest.mark.servers
def test_work_waits_in_the_ledger_while_no_worker_empties_the_queue(tmp_path, stateless):
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig, redis_server() as port:
        datasets_with_work(rig, 20)
        url = f"redis://127.0.0.1:{port}"
        with redis_client(url) as redis, dispatching(rig.state, url):

            def looks():
                return redis.info("commandstats")["cmdstat_llen"]["calls"]

            until(lambda: redis.exists(QUEUE), "the first chains", 60)
            first = looks()
            until(lambda: looks() > first + 30, "the dispatcher to look again and again", 60)

            assert redis.llen(QUEUE) == 8
