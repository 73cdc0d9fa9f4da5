import time

import sqlalchemy as sa
from prometheus_client import REGISTRY

from natvocab.v1.common_pb2 import Submission
from natvocab_vocab.limits import Limits
from natvocab_vocab.metrics import LedgerCollector
from natvocab_vocab.store.stream import gauges
from tests.services.rig import Rig, said


def scrape(rig, **limits):
    families = LedgerCollector(rig.database, Limits(**limits)).collect()
    return {family.name.removeprefix("natvocab_"): family.samples[0].value for family in families}


def test_the_gauges_sum_the_datasets_and_fall_once_the_work_is_done(rig, client):
    client.of("other").create_dataset()
    started = time.time()
    client.submit([said("ann", "dog", "cat", image="a"), said("ann", "cow", image="b")])
    written = time.time()
    client.of("other").submit([said("ann", "dog")])

    waited, busy = time.time() - written, scrape(rig, backlog_points=2)
    rig.settle()
    done = scrape(rig)

    counts = ("backlog_points", "stale_images", "full_datasets", "datasets", "database_up")
    assert [busy[name] for name in counts] == [4, 3, 1, 2, 1]
    assert waited <= busy["oldest_stale_seconds"] <= time.time() - started
    assert [done[name] for name in (*counts, "oldest_stale_seconds")] == [0, 0, 0, 2, 1, 0]


def test_a_new_epoch_is_a_backlog_to_scale_on_but_no_lag(rig, client, monkeypatch):
    client.submit(said("ann", "dog", "cat", image=str(number)) for number in range(5))
    rig.settle()

    client.configure_dataset(method="paper")

    names = ("backlog_points", "stale_images", "recomputing_datasets", "oldest_stale_seconds")
    assert [scrape(rig)[name] for name in names] == [10, 5, 1, 0]
    monkeypatch.setattr(gauges, "MOST_COUNTED", 3)
    assert [scrape(rig)[name] for name in names] == [6, 3, 1, 0]


def test_a_parked_image_is_counted(rig, client):
    marks = [{"text": "dog"}] * 5_001
    client.submit(Submission(image="full.jpg", annotator=name, marks=marks) for name in ("ann", "bob"))

    rig.settle()

    assert scrape(rig)["parked_images"] == 1


def test_computed_points_are_counted_by_how_their_string_was_found(rig, client):
    def counts():
        matches = ("whole", "unknown", "no_answer")
        return [
            REGISTRY.get_sample_value("natvocab_computed_points_total", {"match": one}) for one in matches
        ]

    before = counts()
    client.submit([said("ann", "dog", "cat", "cow", "blorpatuk", "snarvelot", "")])
    rig.settle()

    assert [after - first for first, after in zip(before, counts(), strict=True)] == [3, 2, 1]


def test_a_scrape_makes_four_queries_and_reads_images_only_by_their_partial_indexes(tmp_path, stateless):
    statements = []
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig:
        for name in "abcde":
            rig.client.of(name).create_dataset()
        sa.event.listen(
            rig.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2:4])
        )

        scrape(rig)

        queries = [(text, values) for text, values in statements if text.startswith("SELECT")]
        with rig.database.reading() as connection:
            plans = [
                step.detail
                for text, values in queries
                for step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {text}", values)
                if " images" in step.detail
            ]
    assert len(queries) == 4
    assert len(plans) == 3 and all("images_waiting" in plan or "images_parked" in plan for plan in plans)


def test_a_scrape_during_an_outage_says_so(tmp_path, stateless):
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig:
        rig.database.close()
        (tmp_path / "natvocab.db").write_bytes(b"not a database" * 100)

        assert scrape(rig) == {"database_up": 0}
