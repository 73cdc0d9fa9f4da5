import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from benchmarks.rigs.servers import NATVOCAB, differing_files
from natvocab.cli import main
from natvocab.errors import InputError
from natvocab.marks import MARK_SCHEMA
from tests.services.rig import Rig, said

CLICKS = """image,annotator,label,x,y,shift
a.jpg,ann,mouse,100,100,day
a.jpg,bob,rodent,102,98,night
a.jpg,bob,gondola,300,200,night
b.jpg,ann,dog,50,60,
"""
READING = ("--column", "text=label", "--image-size", "640x480")


@pytest.fixture
def rig(tmp_path, stateless, monkeypatch):
    with Rig(str(tmp_path / "natvocab.db"), stateless) as rig:
        monkeypatch.setenv("NATVOCAB_SERVER", rig.server)
        monkeypatch.chdir(tmp_path)
        (tmp_path / "clicks.csv").write_text(CLICKS)
        yield rig


def run(*arguments, code=0, **options):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    return result.output


def test_send_says_what_was_new_replaced_and_unchanged(rig, tmp_path):
    assert "4 points in 3 submissions: 3 new, 0 replaced, 0 unchanged" in run("send", "clicks.csv", *READING)
    assert "0 new, 0 replaced, 3 unchanged" in run("send", "clicks.csv", *READING)

    (tmp_path / "clicks.csv").write_text(CLICKS.replace("dog", "cat"))

    assert "0 new, 1 replaced, 2 unchanged" in run("send", "clicks.csv", *READING)


def test_a_bad_row_sends_nothing_unless_it_is_skipped(rig, tmp_path):
    (tmp_path / "clicks.csv").write_text(CLICKS + "b.jpg,,cat,1,1,\n")

    assert "row 6: the annotator is empty" in run("send", "clicks.csv", *READING, code=1)
    assert rig.client.status().points == 0

    assert "Left out clicks.csv, row 6" in run("send", "clicks.csv", "--skip-bad", *READING)
    assert rig.client.status().points == 4


def test_export_writes_the_bytes_that_build_writes(rig, tmp_path):
    (tmp_path / "shop.csv").write_text("entity,name,parent,synonyms\nshop:endcap,Endcap,furniture,gondola\n")
    (tmp_path / "pins.csv").write_text("text,entity\ndog,none\n")
    method = ("--method", "paper", "--ontology", "shop.csv")
    output = ("--size", "2", "--alpha", "0.7", "--overrides", "pins.csv")
    run("dataset", "create", "shops", *method)
    run("send", "clicks.csv", "--dataset", "shops", *READING)
    rig.settle()

    run("export", "--dataset", "shops", "--out", "exported", *output)

    run("build", "clicks.csv", "--out", "built", *READING, *method, *output)
    assert differing_files(tmp_path / "built", tmp_path / "exported") == []
    assert "shop:endcap" in (tmp_path / "exported" / "vocabulary.csv").read_text()


def test_an_empty_dataset_is_not_exported_over_good_results(rig, tmp_path):
    assert rig.client.send(MARK_SCHEMA.to_frame()).outcomes == []
    for folder in ("out", "before"):
        run("build", "clicks.csv", "--out", folder, *READING)

    refusal = run("export", "--out", "out", code=1)
    with pytest.raises(InputError, match="'default' has no computed annotations"):
        rig.client.snapshot().result().write("out")

    assert "'default'" in refusal and "--dataset" in refusal and "If its work was erased" in refusal
    assert differing_files(tmp_path / "before", tmp_path / "out") == []


def test_an_export_after_an_erasure_leaves_no_converted_file_with_the_person(rig, tmp_path):
    run("send", "clicks.csv", *READING)
    rig.settle()
    run("export", "--out", "out")
    run("convert", "out", "--to", "parquet")
    rig.client.erase_wholly("bob", lambda position: rig.settle())

    assert "Removed out/points.parquet" in run("export", "--out", "out")

    assert list((tmp_path / "out").glob("*.parquet")) == []
    assert "bob" not in (tmp_path / "out/points.csv").read_text()


def test_waiting_gives_up_at_its_timeout_and_status_shows_the_backlog(rig):
    assert "has not caught up" in run("send", "clicks.csv", "--wait", "--timeout", "0.1", *READING, code=1)

    assert "Backlog  2 images" in run("status")
    assert json.loads(run("status", "--json"))["stale_images"] == 2


def test_a_parked_image_fails_wait_and_export_but_not_status(rig, tmp_path):
    run("send", "clicks.csv", *READING)
    for annotator in ("ann", "bob"):
        crowd = said(annotator, image="full\x1b.jpg")
        crowd.marks.extend([said("", "dog").marks[0]] * 6_000)
        rig.client.submit([crowd])
    rig.settle()

    outputs = [
        run("send", "clicks.csv", "--wait", *READING, code=1),
        run("export", "--out", "exported", code=1),
        run("status"),
    ]

    assert all("full\\x1b.jpg: " in output and "12,000 marks" in output for output in outputs)
    assert len((tmp_path / "exported" / "points.csv").read_text().splitlines()) == 5


def test_datasets_are_managed_by_command(rig):
    run("dataset", "create", "shops", "--method", "paper")
    assert "method paper" in run("dataset", "configure", "shops", "--builtin-ontology")
    listed = [line.split(",")[:2] for line in run("dataset", "list", "--csv").splitlines()]
    assert listed == [["name", "method"], ["default", "default"], ["shops", "paper"]]

    run("dataset", "delete", "shops", input="n\n", code=1)
    run("dataset", "delete", "shops", "--yes")

    assert "There is no dataset 'shops'" in run("status", "--dataset", "shops", code=1)


def test_watch_prints_a_line_for_each_change(rig):
    with subprocess.Popen([*NATVOCAB, "watch"], stdout=subprocess.PIPE, text=True) as watching:
        try:
            assert watching.stdout.readline().endswith("0 classes, 0 points\n")
            rig.client.submit([said("ann", "giraffe")])
            rig.settle()

            assert watching.stdout.readline().endswith("1 class, 1 point  giraffe +1\n")
        finally:
            watching.kill()


def test_up_says_how_to_get_redis(tmp_path):
    output = run("up", "--data", str(tmp_path), env={"PATH": str(tmp_path)}, code=1)

    assert "apt install redis-server" in output


@pytest.mark.parametrize("arguments", [["--help"], ["serve", "--help"], ["build", "--help"]])
def test_help_loads_no_heavy_library(arguments):
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", *NATVOCAB[1:], *arguments],
        capture_output=True,
        text=True,
        check=True,
    )

    loaded = {line.split("|")[-1].strip() for line in traced.stderr.splitlines()}
    assert "click" in loaded
    assert loaded.isdisjoint({"grpc", "celery", "sqlalchemy", "polars", "numba"})
