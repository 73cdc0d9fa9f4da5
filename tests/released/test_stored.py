"""What users stored with a release opens whole. Later code may add files and columns, and lose none."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import requests
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import natvocab
from benchmarks.rigs.servers import Suite
from natvocab.cli import main
from natvocab.series import FolderSeries
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab.v1.review_pb2 import ListDecisionsRequest
from natvocab.v1.tasks_pb2 import GetProgressRequest
from tests.platforms.histories import caesar
from tests.services.rig import Rig

ROOT = Path(__file__).parents[2]
COMPUTED = ["object", "entity", "wordnet", "name", "status", "confidence", "reason", "phrase"]


def run(line, *, code=0, **environment):
    result = CliRunner().invoke(main, line.split(), env=environment, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def table(source):
    return pl.read_csv(source, infer_schema=False)


def assert_holds(new, old):
    assert_frame_equal(new.select(old.columns), old, check_row_order=False)


def assert_same_result(new, old):
    """The marks and what people decided must stay. The rest may change only with the stated versions."""
    points = table(f"{old}/points.csv")
    assert_holds(table(f"{new}/points.csv"), points.drop(COMPUTED))
    assert_holds(
        *(
            one.filter(reason="override").select("id", "entity")
            for one in (table(f"{new}/points.csv"), points)
        )
    )
    before, after = (json.loads(Path(folder, "summary.json").read_bytes()) for folder in (old, new))
    assert before["settings"].items() <= after["settings"].items()
    if all(before["versions"][name] == after["versions"][name] for name in ("algorithm", "ontology")):
        for name in ("points.csv", "objects.csv", "vocabulary.csv"):
            assert_holds(table(f"{new}/{name}"), table(f"{old}/{name}"))


def assert_same_releases(new, old):
    for name in ("v1.json", "v2.json"):
        after, before = (json.loads(Path(folder, name).read_bytes()) for folder in (new, old))
        assert_holds(pl.DataFrame(after.pop("classes")), pl.DataFrame(before.pop("classes")))
        assert (after["created_time"], after["alpha"]) == (before["created_time"], before["alpha"])


def assert_serves_it_all(released, client, settle):
    for dataset, files in released["sent"].items():
        settle()
        run(f"export --dataset {dataset} --out now/{dataset}")
        assert_same_result(f"now/{dataset}", f"exported/{dataset}")
        for file in files:
            sent = run(f"send inputs/{file} --dataset {dataset}")
            # The first release did not note outlines or fixed labels, so such marks gain an attribute.
            gains = "outlines, read as" in sent or "named by their label" in sent
            assert ": 0 new, 0 replaced, " in sent or (": 0 new, " in sent and gains)
            assert not re.search("Removed [1-9]", sent)
        assert "No drift" in run(f"verify --dataset {dataset}")
    for line, listing in released["listings"].items():
        assert_holds(table(io.StringIO(run(line))), table(io.StringIO(listing)))
    for name in ("v1", "v2"):
        run(f"release get {name} --out now")
    assert_same_releases("now", "exported")
    decisions = client.ask(client.review.ListDecisions, ListDecisionsRequest()).decisions
    assert {(one.text or one.point, one.decided_by, one.undone_by) for one in decisions} == {
        ("ball", "rita", ""), ("b1", "rita", ""), ("frisbee", "rita", ""), ("apple", "rita", "rita"),
    }  # fmt: skip
    progress = client.ask(client.tasks.GetProgress, GetProgressRequest())
    assert (progress.images, progress.wanted, progress.finished) == (2, 4, 3)

    # Nothing that was replaced, deleted or erased comes back with a late delivery.
    late = {"image": "park.jpg", "marks": [Mark(text="llama", x=0.5, y=0.5)]}
    sent = client.submit(
        [
            Submission(annotator="edited", version=15, **late),
            Submission(annotator="deleted", key="task-7", version=15, **late),
            Submission(annotator="erased", **late),
        ]
    )
    assert (sent.counts["stale"], sent.counts["erased"]) == (2, 1)
    assert "1 erased" in run("send inputs/late.csv")
    settle()
    run("export --out later")
    assert_same_result("later", "exported/default")


def test_the_api_has_no_breaking_change(released):
    buf = shutil.which("buf", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))

    done = subprocess.run(
        [buf, "breaking", ROOT / "protos", "--against", "protos.binpb"], capture_output=True
    )

    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.slow
def test_an_output_folder_opens_as_it_was_written(released):
    for folder in ("built", *(f"exported/{dataset}" for dataset in released["sent"])):
        written = pl.read_csv(f"{folder}/points.csv", infer_schema=False).select(
            "id", "text", "object", "entity"
        )
        assert_holds(natvocab.load(folder).points, written)

    run("convert built --to parquet --out converted")

    for name in ("points.parquet", "objects.parquet", "vocabulary.parquet"):
        assert_holds(pl.read_parquet(f"converted/{name}"), pl.read_parquet(f"built/{name}"))


def test_an_output_folder_is_rebuilt_in_place(released):
    shutil.copytree("built", "before")

    run(
        "build inputs/clicks.csv inputs/aisles.csv --out built --ontology inputs/shops.csv "
        "--overrides inputs/overrides.csv --size 20 --release v1"
    )

    assert_same_result("built", "before")
    assert_same_releases("built/releases", "before/releases")


def test_a_release_keeps_its_numbers_and_casts_as_it_did(released):
    classes, points, _ = natvocab.load("built").cast(FolderSeries(Path("built")).get("v1"))
    latest = FolderSeries(Path("built")).create("v3")

    assert_holds(
        classes.cast(pl.String), table("built/release-classes.csv").select("number", "entity", "name")
    )
    assert_holds(
        points.cast(pl.String), table("built/release-points.csv").select("id", "cast", "class_number")
    )
    assert set(classes.select("number", "entity").rows()) <= set(
        latest.table.select("number", "entity").rows()
    )


def test_a_database_serves_all_that_it_held(released, stateless, monkeypatch):
    with Rig("server/natvocab.db", stateless) as rig:
        monkeypatch.setenv("NATVOCAB_SERVER", rig.server)

        assert_serves_it_all(released, rig.client, rig.settle)


@pytest.mark.slow
def test_backups_restore_all_that_they_held(released, location, stateless, monkeypatch):
    with Rig(location, stateless) as rig:
        monkeypatch.setenv("NATVOCAB_SERVER", rig.server)
        for dataset in released["sent"]:
            run(f"restore backups/{dataset}.jsonl.gz --with-credentials --no-wait")

        assert_serves_it_all(released, rig.client, rig.settle)


@pytest.mark.servers
def test_a_servers_folder_starts_and_its_tokens_links_and_connections_hold(released, monkeypatch):
    with Suite(Path("server"), "--secure") as suite:
        certificate, gateway = "server/secrets/cert.pem", f"https://localhost:{suite.port + 4}"
        monkeypatch.setenv("NATVOCAB_SERVER", suite.server)
        monkeypatch.setenv("NATVOCAB_TLS_CA", certificate)
        monkeypatch.setenv("NATVOCAB_TOKEN", Path("server/secrets/admin.token").read_text().strip())

        def post(path, body):
            return requests.post(gateway + path, json=body, verify=certificate, timeout=60).status_code

        with natvocab.Client(suite.server) as client:
            assert_serves_it_all(released, client, client.wait)
            run("status", NATVOCAB_TOKEN=released["token"])
            assert "revoked" in run("status", code=1, NATVOCAB_TOKEN=released["revoked"])
            assert post("/console/api/session", {"token": released["link"]}) == 204
            assert post(released["webhook"], caesar(2, 5, "okapi")) == 204
            marks = [mark for one in client.of("platforms").submissions() for mark in one.marks]
            assert sorted(mark.text for mark in marks) == ["dog", "okapi", "puppy"]
