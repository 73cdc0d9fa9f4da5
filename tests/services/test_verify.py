import random
from itertools import islice

import pytest

from benchmarks.inputs.traffic import live_marks, traffic
from natvocab.rpc.channels import natvocab_errors, open_channel
from natvocab.rpc.errors import Busy, TimedOut
from natvocab.v1.backups_pb2 import VerifyRequest
from natvocab.v1.backups_pb2_grpc import BackupsServiceStub
from natvocab.v1.common_pb2 import Submission
from natvocab_vocab import verification
from natvocab_vocab.store import schema
from tests.services.rig import Rig, assert_exports_what_build_writes, said

WORK = [
    said("ann", "mouse", "giraffe", "qwxzzy"),
    said("bob", "rodent", "giraffe"),
    said("ann", "bat", image="two.jpg"),
]
TWO = """image = '"two.jpg"'"""
BAT = """vertex = (SELECT vertex FROM strings WHERE text = '"bat"')"""
GIRAFFE = "n02439033"

# Each damage, the one kind of drift that it makes, and what the report must say of it.
DAMAGES = [
    (
        f"UPDATE results SET verdicts = replace(verdicts, '{GIRAFFE}', 'n0')",
        "verdicts",
        "'one.jpg': wrong entity",
    ),
    (f"UPDATE results SET verdicts = '[' WHERE {TWO}", "verdicts", "'two.jpg': unreadable"),
    (f"UPDATE results SET position = 0 WHERE {TWO}", "verdicts", "'two.jpg': from before its last write"),
    (
        f"""UPDATE results SET evidence = replace(evidence, '"weight":[', '"weight":[9') WHERE {TWO}""",
        "image evidence",
        "'two.jpg': wrong weight",
    ),
    (f"UPDATE evidence SET weight = 77 WHERE {BAT}", "evidence sums", "'bat': weight 77 should be"),
    (f"DELETE FROM evidence WHERE {BAT}", "evidence sums", "'bat': weight none should be"),
    (f"UPDATE vertices SET entity = 'n0' WHERE {BAT}", "meanings", "'bat': entity n0 should be n0"),
    (f"UPDATE vertices SET entity = 'n0', published = 0 WHERE {BAT}", "meanings", "'bat': entity n0"),
    (f"UPDATE vertices SET followers = 5 WHERE {BAT}", "followers", "'bat': followers 5 should be 1"),
    (
        f"UPDATE counts SET points = 3 WHERE entity = '{GIRAFFE}'",
        "counts",
        f"giraffe ({GIRAFFE}): points 3 should be 2",
    ),
    (f"DELETE FROM counts WHERE entity = '{GIRAFFE}'", "counts", "points none should be 2"),
    ("INSERT INTO counts SELECT served, 'n0', 1, 1 FROM datasets", "counts", "(n0): points 1 should be none"),
    (
        """UPDATE strings SET points = 9 WHERE text = '"giraffe"'""",
        "strings",
        "'giraffe': points 9 should be 2",
    ),
    (f"""UPDATE examples SET image = '"one.jpg"' WHERE {TWO}""", "examples", "'one.jpg': points 1 should be"),
    (f"UPDATE images SET marks = 4 WHERE {TWO}", "ledger", "'two.jpg': marks 4 should be 1"),
    (f"DELETE FROM images WHERE {TWO}", "ledger", "'two.jpg': marks none should be 1"),
]


def damage(rig, statement):
    with rig.database.writing() as connection:
        assert connection.exec_driver_sql(statement).rowcount


def drifts(client):
    return {drift.kind: list(drift.examples) for drift in client.verify().drifts}


@pytest.mark.slow
def test_each_kind_of_damage_is_named_and_then_repaired(rig, client, tmp_path):
    client.submit(WORK)
    rig.settle()
    counts = rig.counts()

    for statement, kind, words in DAMAGES:
        assert drifts(client) == {}
        damage(rig, statement)

        found = drifts(client)
        assert list(found) == [kind], statement
        assert words in found[kind][0]

        client.recompute()
        rig.settle()

    assert (drifts(client), rig.counts()) == ({}, counts)
    assert_exports_what_build_writes(client, live_marks(WORK), tmp_path)
    assert all(any(f" {table.name} " in one[0] for one in DAMAGES) for table in schema.OF_AN_EPOCH)


def test_a_write_that_the_ledger_lost_is_found(rig, client):
    client.submit(WORK)
    rig.settle()
    client.submit([said("ann", "cat", image="three.jpg")])
    damage(rig, "UPDATE images SET since = NULL")

    found = drifts(client)

    assert found["verdicts"] == ["the image 'three.jpg': missing"]
    assert "counts" in found


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.slow
def test_work_in_flight_raises_no_alarm(tmp_path, stateless, method, monkeypatch):
    monkeypatch.setattr(verification, "_PAGE_BYTES", 6_000)
    rng, writes, chains, stale = random.Random(5), traffic(5, images=5, novelty=0.1), [], 0
    with Rig(str(tmp_path / "natvocab.db"), stateless, batch_points=15) as rig:
        rig.client.configure_dataset(method=method)
        for _ in range(8):
            for one in islice(writes, 4):
                (rig.client.submit if isinstance(one, Submission) else rig.client.delete)([one])
            chains += rig.chains()
            for chain in chains:
                list(islice(chain, rng.randrange(6)))

            report = rig.client.verify()

            assert list(report.drifts) == []
            stale += report.stale_images
    assert stale and report.points > 30


def test_writes_and_results_that_land_during_a_check_are_not_seen(rig, client, monkeypatch):
    client.submit(WORK)
    rig.settle()
    find_objects = verification.find_objects

    def find_objects_after_a_change(*given):
        client.submit([said("ann", "cat"), said("cy", "bat", image="two.jpg")])
        rig.settle()
        return find_objects(*given)

    monkeypatch.setattr(verification, "find_objects", find_objects_after_a_change)
    report = client.verify()

    assert (report.points, list(report.drifts), client.status().points) == (6, [], 5)


def test_an_empty_dataset_and_a_parked_image_are_no_drift(tmp_path, stateless, monkeypatch):
    monkeypatch.setattr("natvocab_vocab.store.stream.ledger.MAX_MARKS_PER_IMAGE", 4)
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig:
        assert drifts(rig.client) == {}
        rig.client.submit(WORK)
        rig.settle()

        assert rig.client.status().parked.count == 1
        assert (drifts(rig.client), rig.client.verify().points) == ({}, 1)

        rig.client.recompute()
        with pytest.raises(TimedOut, match="has not caught up"):
            rig.client.verify(timeout=0.1)
        with (
            open_channel(rig.server) as channel,
            pytest.raises(Busy, match="being recomputed"),
            natvocab_errors(""),
        ):
            list(BackupsServiceStub(channel).Verify(VerifyRequest()))
