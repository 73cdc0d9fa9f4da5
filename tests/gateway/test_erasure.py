import random
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa

from benchmarks.inputs.clicks import Click
from benchmarks.inputs.exports import write_export
from natvocab.formats import read_marks
from natvocab.submissions.ids import with_mark_ids
from natvocab.submissions.versions import LATEST_VERSION
from natvocab.v1.annotations_pb2 import Deletion
from natvocab_vocab import state
from natvocab_vocab.store.schema import identity_keys, metadata
from tests.gateway.harness import texts
from tests.services.rig import Rig, said


@contextmanager
def working(rig):
    done = threading.Event()

    def work():
        while not done.wait(0.02):
            rig.settle()

    worker = threading.Thread(target=work)
    worker.start()
    try:
        yield
    finally:
        done.set()
        worker.join()


def every_table(rig):
    with rig.database.reading() as connection:
        return str([connection.execute(sa.select(table)).all() for table in metadata.tables.values()])


def test_erasing_removes_every_version_and_the_vocabulary_follows(gateway, rig, client, tmp_path):
    for submission in (
        said("zelda", "walrus"),
        said("zelda", "ocelot"),
        said("zelda", "gazebo", image="two.jpg"),
        said("zelda", "tuba", key="k", version=LATEST_VERSION),
        said("Zelda", "dog"),
    ):
        client.submit([submission])
        rig.settle()
    client.delete([Deletion(image="two.jpg", annotator="zelda")])
    assert "walrus" in every_table(rig)

    with working(rig):
        assert "Erased 2 submissions, 4 versions" in gateway.run("erase", "zelda")

    assert rig.counts() == {"dog": 1}
    assert client.snapshot().result().points["annotator"].to_list() == ["Zelda"]
    left = every_table(rig) + str([file.read_bytes() for file in tmp_path.glob("natvocab.db*")])
    assert [word for word in ("zelda", "walrus", "ocelot", "gazebo", "tuba") if word in left] == []


def test_until_the_vocabulary_catches_up_erasure_is_unfinished_and_exports_still_work(gateway, rig, client):
    client.submit([said("zelda", "walrus"), said("ann", "dog")])
    rig.settle()
    client.configure_dataset(method="paper")

    assert "run this again" in gateway.run("erase", "zelda", "--timeout", 0.1, code=1)
    assert len(client.snapshot().result().points) == 2
    rig.settle()

    assert "1 version in" in gateway.run("erase", "zelda")
    assert "walrus" not in every_table(rig)


def test_erasing_keeps_the_marks_of_the_served_result_until_a_new_epoch_is_complete(location, stateless):
    with Rig(location, stateless, batch_points=1, batches_in_flight=1) as rig:
        client = rig.client
        client.submit([said("zelda", "walrus"), said("bob", "cat"), said("ann", "dog", image="two.jpg")])
        rig.settle()
        deleted = client.delete([Deletion(image="one.jpg", annotator="zelda")])
        client.configure_dataset(method="paper")
        list(*rig.chains())
        assert client.status().reflected == deleted.position

        erased = client.erase("zelda")

        assert not erased.complete
        assert len(client.snapshot().result().points) == 3


@pytest.mark.parametrize("by_pseudonym", [False, True])
@pytest.mark.slow
def test_no_sync_webhook_or_submission_brings_an_erased_person_back(gateway, rig, client, cvat, by_pseudonym):
    cvat.draw(1, ["walrus"], assignee="zelda")
    cvat.draw(2, ["dog"], assignee="ann")
    gateway.run("connect", "cvat", cvat.url, "--project", 7)
    pseudonym = client.identify(["zelda"])["zelda"].pseudonym
    with working(rig):
        gateway.run("erase", pseudonym if by_pseudonym else "zelda")

    cvat.draw(1, ["walrus", "ocelot"], assignee="zelda")
    cvat.deliver("update:job", job={"id": 1})
    gateway.run("sync")

    assert client.submit([said("zelda", "tuba"), said(pseudonym, "tuba")]).counts == {"erased": 2}
    assert texts(client) == ["dog"]
    assert "no difference\n  left out marks by people who were erased: 2" in gateway.run("sync", "--check")


def test_erased_work_stays_out_when_the_platform_no_longer_says_whose_it_is(gateway, rig, client, cvat):
    cvat.draw(1, ["walrus"], assignee="zelda")
    gateway.run("connect", "cvat", cvat.url, "--project", 7)
    with working(rig):
        gateway.run("erase", "zelda")

    cvat.jobs[1][0]["assignee"] = None
    cvat.draw(2, ["dog"], assignee="ann")
    gateway.run("sync")

    assert texts(client) == ["dog"]
    assert "no difference\n  left out marks by people who were erased: 1" in gateway.run("sync", "--check")


def test_send_stores_a_platforms_names_under_pseudonyms_of_that_dataset(gateway, rig, client, tmp_path):
    path = write_export("zooniverse", [Click(1, "a.jpg", 9, "dog", 5, 5)], tmp_path / "export")
    other = rig.connect("other")
    other.create_dataset()

    gateway.run("send", path)
    gateway.run("send", path, "--dataset", "other")

    assert "1 unchanged" in gateway.run("send", path)
    assert "user-9" not in every_table(rig)
    assert len({one.annotator for each in (client, other) for one in each.submissions()}) == 2


def test_a_key_prefix_lists_only_keys_and_not_images_that_start_alike(client):
    client.submit(
        [said("ann", "dog", key=key, image=key + "!") for key in ("a/1", "a/2", "ab/1")]
        + [said("ann", "cat", image="a/3")]
    )

    assert [one.key for one in client.submissions(key_prefix="a/")] == ["a/1", "a/2"]


def test_send_derives_ids_from_the_pseudonym_and_not_the_name(gateway, client, tmp_path):
    path = tmp_path / "a.xml"
    path.write_text(
        "<annotation><filename>a.jpg</filename><object><name>dog</name><polygon><username>ann</username>"
        "<pt><x>1</x><y>1</y></pt></polygon></object></annotation>"
    )
    named = read_marks([path]).marks

    gateway.run("send", path)

    (stored,) = client.submissions()
    renamed = named.with_columns(annotator=pl.lit(stored.annotator), id=pl.lit(None, pl.String))
    assert stored.marks[0].id == with_mark_ids(renamed)["id"].item() != named["id"].item()


def stored_bytes(rig):
    """The database's files: with SQLite's log, and without PostgreSQL's."""
    if rig.database.is_sqlite:
        path = Path(rig.database.engine.url.database)
        return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    with rig.database.engine.connect() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        data, number = connection.exec_driver_sql(
            "SELECT current_setting('data_directory'), oid FROM pg_database "
            "WHERE datname = current_database()"
        ).one()
    return b"".join(file.read_bytes() for file in Path(data, "base", str(number)).iterdir())


def churn(rig, client):
    """Edits of many sizes split and merge pages, which leaves copies of rows in their unused parts."""
    rng = random.Random(0)
    for _ in range(8):
        people = rng.choices([("zelda", "qwzxv"), ("bob", "dog")], [1, 3], k=500)
        client.submit(
            said(name, *[text] * rng.randint(1, 8), image=f"{rng.randrange(900)}.jpg")
            for name, text in people
        )
    rig.settle()
    with rig.database.writing() as connection:
        connection.exec_driver_sql("ANALYZE")


@pytest.mark.parametrize("command", [("erase", "zelda"), ("dataset", "delete", "default", "--yes")])
def test_what_is_erased_or_deleted_leaves_the_databases_files(gateway, rig, client, command):
    churn(rig, client)
    assert b"qwzxv" in stored_bytes(rig)

    with working(rig):
        gateway.run(*command)

    assert [word for word in (b"zelda", b"qwzxv") if word in stored_bytes(rig)] == []


@pytest.mark.parametrize("command", [("erase", "zelda"), ("dataset", "delete", "default", "--yes")])
@pytest.mark.slow
def test_during_another_datasets_backup_nothing_is_claimed_and_no_write_waits(
    gateway, rig, client, command, monkeypatch
):
    monkeypatch.setattr(state, "_PURGE_SECONDS", 1.5)
    client.submit([said("zelda", "qwzxv"), said("bob", "dog")])
    (other := rig.connect("other")).create_dataset()
    rig.settle()
    done, waits = threading.Event(), []

    def write():
        while not done.wait(0.05):
            start = time.monotonic()
            other.submit([said("ann", "cat")])
            waits.append(time.monotonic() - start)

    with rig.state.streaming("other"), working(rig):
        (writer := threading.Thread(target=write)).start()
        output = gateway.run(*command, code=1)
        done.set()
        writer.join()

    assert "still hold" in output and "run `natvocab purge`" in output and "Erased" not in output
    assert len(waits) > 5
    assert b"qwzxv" in stored_bytes(rig)
    gateway.run("purge")
    assert b"qwzxv" not in stored_bytes(rig)


def test_a_large_database_is_rewritten_only_on_request(gateway, rig, client, monkeypatch):
    monkeypatch.setattr(state, "LARGEST_UNASKED_BYTES", 1)
    client.submit([said("zelda", "qwzxv")])

    with working(rig):
        assert "At a quiet hour, run `natvocab purge`" in gateway.run("erase", "zelda", code=1)
    gateway.run("purge")

    assert b"qwzxv" not in stored_bytes(rig)


def test_a_mistyped_name_is_an_error_and_keeps_nobody_out(gateway, rig, client):
    client.submit([said("zelda", "walrus")])

    assert "Did you mean 'zelda'?" in gateway.run("erase", "Zelda", code=1)
    assert "nothing was erased" in gateway.run("erase", "ann", code=1)

    assert client.submit([said("ann", "dog")]).counts == {"new": 1}
    with working(rig):
        gateway.run("erase", "zelda")
    assert "Nothing is left" in gateway.run("erase", "zelda")


@pytest.mark.parametrize("name", ["default", "copy"])
@pytest.mark.parametrize("has_key", [True, False], ids=["this release's", "one without a key"])
@pytest.mark.slow
def test_an_older_backup_is_restored_without_whoever_was_erased_since(
    gateway, rig, client, tmp_path, name, has_key, monkeypatch
):
    for text in ("qwzxv", "ocelot"):
        client.submit([said("zelda", text), said("bob", "dog")])
    gateway.run("links", "add", "zelda")
    with monkeypatch.context() as patch:
        if not has_key:
            patch.setattr(rig.state, "identity_key", lambda name: None)
        client.backup(tmp_path / "old.gz")
    with rig.database.reading() as connection:
        assert bool(connection.execute(sa.select(identity_keys)).all()) == has_key
    client.submit([said("late", "tuba")])
    with working(rig):
        gateway.run("erase", "zelda")
        gateway.run("erase", "late")
        client.delete_dataset()

        flags = ["--with-credentials"] * (name == "default")
        output = gateway.run("restore", tmp_path / "old.gz", "--dataset", name, *flags)

    restored = rig.connect(name)
    assert "Left out 1 submission by people who were erased" in output
    assert rig.counts(restored) == {"dog": 1}
    assert restored.submit([said("zelda", "walrus"), said("late", "tuba")]).counts == {"erased": 2}
    assert not restored.verify().drifts
    assert [word for word in (b"zelda", b"qwzxv", b"ocelot") if word in stored_bytes(rig)] == []


def test_an_erasure_does_not_reach_a_namesake_in_another_datasets_backup(gateway, rig, client, tmp_path):
    client.submit([said("zelda", "walrus")])
    client.backup(tmp_path / "first.gz")
    client.delete_dataset()
    client.submit([said("zelda", "tuba")])
    with working(rig):
        gateway.run("erase", "zelda")

        gateway.run("restore", tmp_path / "first.gz", "--dataset", "first")

    assert rig.counts(rig.connect("first")) == {"walrus": 1}
