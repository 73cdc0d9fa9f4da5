"""No command loses a file that natvocab did not write, or that somebody has changed."""

import shutil
from pathlib import Path
from threading import Thread

import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab import embedded
from natvocab.cli import main
from natvocab.formats.writers.folder import RECORD
from tests.clicks import EXAMPLE

BUILD = "build marks.csv --out out"
FORMATS = "--to parquet --to coco --to skos --to label-studio --to cvat --image-size 640x480"


def run(line, code=0):
    done = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def refused(line):
    before = contents()
    said = run(line, code=1)
    assert contents() == before
    return said


def edit(name, old, new):
    content = Path(name).read_bytes()
    assert old.encode() in content
    Path(name).write_bytes(content.replace(old.encode(), new.encode(), 1))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def every_file(tmp_path_factory):
    """All that `build` and `convert` can write. The annotator `leaver` is in marks.csv alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("every-file"))
        shutil.copy(EXAMPLE, "others.csv")
        more = {
            "id": ["q1", "q2", "q3"],
            "annotator": ["leaver", "leaver", None],
            "text": ["flurbnik", "=dog", "a"],
        }
        marks = [pl.read_csv(EXAMPLE), pl.DataFrame(more | {"image": "barn.jpg", "x": 0.128, "y": 0.45})]
        pl.concat(marks, how="diagonal").write_csv("marks.csv")
        given = f"--ontology {EXAMPLE.parent}/shops.csv --overrides {EXAMPLE.parent}/overrides.csv"
        build = f"{BUILD} --skip-bad --size 5 {given}"
        run(build)
        run("release create v1 out --size 8")
        run(f"{build} --release v1")
        for classes in ("", "--size 7", "--release v1"):
            run(f"convert out {FORMATS} {classes}")
    return folder


@pytest.fixture(params=["recorded", pytest.param("without a record", marks=pytest.mark.slow)])
def out(request, every_file, tmp_path):
    """The first release wrote the same files, and no record."""
    shutil.copytree(every_file, tmp_path, dirs_exist_ok=True)
    if request.param != "recorded":
        Path("out", RECORD).unlink()
    return Path("out")


def test_a_build_leaves_a_strangers_folder_alone_before_it_reads_anything(monkeypatch):
    Path("out").mkdir()
    mine = ("vocabulary-2024.csv", "rejected.csv", "used-overrides.csv", "summary.json")
    for name in mine:
        Path("out", name).write_text("mine")

    with monkeypatch.context() as patch:
        patch.delattr(embedded, "build")
        assert "out/summary.json: not natvocab's" in refused(f"build {EXAMPLE} --out out")

    Path("out/summary.json").rename("summary.json")
    for _ in range(2):
        run(f"build {EXAMPLE} --out out")
    assert [Path("out", name).read_text() for name in mine[:3]] == ["mine"] * 3
    assert natvocab.load("out").overrides is None


@pytest.mark.slow
def test_new_results_take_away_all_that_was_made_from_the_old_and_nothing_else(out):
    mine = {
        "vocabulary-2024.csv": "vocabulary-5.csv",
        "coco-2024.json": "coco.json",
        "old.html": "report.html",
    }
    for name, original in mine.items():
        shutil.copy(out / original, out / name)
    assert "leaver" in pl.read_parquet(out / "points.parquet")["annotator"]

    said = run("build others.csv --out out")

    run("build others.csv --out fresh")
    assert names_in(out) == {*names_in(Path("fresh")), *mine, "releases"}
    assert all(path.read_bytes() == (out / path.name).read_bytes() for path in Path("fresh").iterdir())
    assert "Removed out/points.parquet" in said
    assert names_in(out / "releases") == {"v1.json"}


def test_decisions_in_review_csv_are_never_lost_and_the_message_leads_on(out):
    edit(out / "review.csv", "\ngirl,,", "\ngirl,none,")

    for line in ("build others.csv --out out", "build others.csv --out out --overrides out/review.csv"):
        assert "rename it to decisions.csv" in refused(line)

    (out / "review.csv").rename(out / "decisions.csv")
    for _ in range(2):
        run("build others.csv --out out --overrides out/decisions.csv")
    assert pl.read_csv(out / "points.csv").filter(text="girl")["status"].to_list() == ["excluded"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("points.csv", ",hay,resolved", ",fodder,resolved"),
        ("points.csv", "leaver", "someone"),
        ("objects.csv", ",mouse,", ",rat,"),
        ("objects.csv", "names\n", "names\nmy note\n"),
        ("vocabulary.csv", ",sky,", ",heaven,"),
        ("vocabulary.csv", "gloss\n", "gloss,my notes\n"),
        ("vocabulary-5.csv", ",sky,", ",heaven,"),
        ("draft-ontology.csv", ",flurbnik,", ",brand,"),
        ("review.csv", ",resolved,n10129825,", ",resolved,n10084295,"),
        ("review.csv", "example\n", "example\nmy note\n"),
        ("rejected.csv", "cause\n", "cause\nmy,own,row\n"),
        ("release-points.csv", ",hay,resolved", ",fodder,resolved"),
        ("summary.json", "{", '{"note": 1,'),
        ("report.html", "</html>", "</html>my note"),
        ("coco.json", '"licenses":[]', '"licenses": ["mine"]'),
    ],
)
def test_an_edited_file_stops_a_rebuild(out, name, old, new):
    edit(out / name, old, new)

    assert f"out/{name}: " in refused("build others.csv --out out")


@pytest.mark.slow
def test_an_edited_parquet_file_stops_a_rebuild_and_a_conversion(out):
    pl.read_parquet(out / "points.parquet").head(5).write_parquet(out / "points.parquet")

    for line in ("build others.csv --out out", "convert out --to parquet"):
        assert "out/points.parquet: changed" in refused(line)


def test_a_folder_without_a_record_loses_stale_copies_and_a_killed_runs_drafts(out):
    run("build others.csv --out later")
    for path in (*Path("later").glob("*.csv"), Path("later/summary.json")):
        shutil.copy(path, out)
    for path in (out / RECORD, *out.glob("release-*")):
        path.unlink(missing_ok=True)
    (out / ".natvocab-staging").mkdir()
    (out / ".natvocab-staging/points.csv.old").write_text("leaver")

    run("build others.csv --out out")

    assert [*out.glob("*.parquet"), *out.glob(".natvocab-staging*")] == []


@pytest.mark.slow
def test_a_rebuild_during_a_conversion_leaves_no_copy_of_the_earlier_results(out, monkeypatch):
    later, load = natvocab.build("others.csv"), natvocab.load
    rebuild = Thread(target=later.write, args=[out])

    def overtaken(folder):
        earlier = load(folder)
        rebuild.start()
        rebuild.join(0.7)
        return earlier

    monkeypatch.setattr(natvocab, "load", overtaken)
    run("convert out --to parquet")
    rebuild.join()

    assert list(out.glob("*.parquet")) == []


def test_converting_again_works_and_keeps_an_edit_known(out):
    edit(out / "review.csv", "\ngirl,,", "\ngirl,none,")

    run(f"convert out {FORMATS} --size 7 --alpha 0.9")

    assert "out/review.csv: changed" in refused("build others.csv --out out")


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("reduce out --size 5", "--report out/a.html"),
        ("reduce out --size 5", "--plot out/a.svg"),
        ("reduce out --size 5", "--plot out/a.png"),
        ("analyze hierarchy out", "--graphml out/a.graphml"),
    ],
)
@pytest.mark.slow
def test_an_analysis_replaces_only_its_own_unchanged_file(out, command, option):
    line, path = f"{command} {option}", Path(option.split()[1])
    path.write_text("mine")
    assert f"{path}: not natvocab's" in refused(line)

    path.unlink()
    run(line)
    (out / RECORD).unlink()
    run(line)
    run(line)

    written = path.read_bytes()
    path.write_bytes(written + b" ")
    assert f"{path}: changed" in refused(line)
    path.write_bytes(written)
    assert f"Removed {path}" in run("build others.csv --out out")


def test_a_release_can_be_fetched_again_but_replaces_nothing(out):
    for _ in range(2):
        run("release get v1 out --out fetched")

    Path("fetched/v1.json").write_text("mine")
    assert "fetched/v1.json exists" in refused("release get v1 out --out fetched")
