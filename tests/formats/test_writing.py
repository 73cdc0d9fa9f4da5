import csv
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natvocab.errors import NatvocabError
from natvocab.formats import Output, read_marks, write_csv
from natvocab.formats.writers.folder import RECORD

EARLIER = {"points.csv": "old points", "summary.json": "old summary", "vocabulary-5.csv": "old"}

# Writes a result that is too large for the process's file size limit, which stands in for a full disk.
TOO_LARGE = """
import resource, signal, sys
import polars as pl
from natvocab.errors import NatvocabError
from pathlib import Path
from natvocab.formats import Output
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
files = {"summary.json": "new", "points.csv": pl.DataFrame({"n": range(100_000)})}
try:
    Output(Path(sys.argv[1]), "result").write(files)
except NatvocabError as error:
    sys.exit(str(error))
"""


# Ends as a kill would, before its n-th rename.
KILLED = """
import itertools, os, sys
from pathlib import Path
from natvocab.formats import Output
rename, count = Path.replace, itertools.count()
Path.replace = lambda path, to: os._exit(9) if next(count) == int(sys.argv[2]) else rename(path, to)
Output(Path(sys.argv[1]), "result").write({"points.csv": "new", "added.csv": "new", "summary.json": "new"})
"""


def write_results(folder, files, **options):
    return Output(folder, "result", **options).write(files)


def contents(folder):
    paths = (path for path in folder.iterdir() if path.name != RECORD)
    return {path.name: path.read_text() if path.is_file() else None for path in paths}


@pytest.fixture
def out(tmp_path):
    write_results(tmp_path / "results/out", EARLIER)
    return tmp_path / "results/out"


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, "enum"])
def test_formulas_are_written_as_text_and_numbers_as_numbers(tmp_path, kind):
    risky = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\tx", "\rx", " =1", "\uff1d1", "'=1"]
    harmless = ["-5", "+1.5e3", "a=b", "'tis", "é"]
    texts = pl.Series([*risky, *harmless, None], dtype=pl.Enum(risky + harmless) if kind == "enum" else kind)
    table = pl.DataFrame({"=header": texts, "n": -1.5})

    write_csv(table, tmp_path / "a.csv")

    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert list(first) == ["'=header", *(f"'{text}" for text in risky), *harmless, ""]
    assert set(second) == {"n", "-1.5"}
    assert table["=header"][0] == "=1+1"


@pytest.mark.slow
@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts=st.lists(st.text("'=-+@ \t\r\n\",5a", max_size=4), min_size=1, max_size=5))
def test_points_csv_reads_back_as_the_same_marks(tmp_path, texts):
    box = {"x_min": 10, "y_min": 20, "x_max": 100, "y_max": 200, "image_width": 300, "image_height": 700}
    given = pl.DataFrame({"image": "=a", "text": texts, "@note": texts, "name": "-x", "^.*$": "+", **box})
    marks = read_marks([given]).marks
    verdict = ("entity", "wordnet", "name", "status", "confidence", "reason", "phrase")

    write_csv(
        marks.hstack([pl.Series(name, ["x"] * len(texts)) for name in verdict]), tmp_path / "points.csv"
    )

    assert read_marks([tmp_path / "points.csv"]).marks.to_dicts() == marks.to_dicts()


def test_results_are_replaced_and_the_users_files_stay(out):
    mine = {"notes.txt": "mine", "vocabulary-2024.csv": "mine", "rejected.csv": "mine"}
    for name, text in mine.items():
        (out / name).write_text(text)
    files = {"points.csv": pl.DataFrame({"a": [1]}), "summary.json": "{}", "vocabulary-80.csv": "new"}

    assert write_results(out, files) == [out / "vocabulary-5.csv"]

    assert contents(out) == mine | files | {"points.csv": "a\n1\n"}


def test_an_outdated_file_that_is_an_input_stays(out):
    write_results(out, {"points.csv": "new"}, keep=[out / "vocabulary-5.csv"])

    assert contents(out) == {"points.csv": "new", "vocabulary-5.csv": "old"}


def test_every_file_that_would_be_lost_is_named_and_nothing_changes(out, tmp_path):
    (out / "points.csv").write_text("odd points")  # of the same size
    (out / "vocabulary-5.csv").write_text("edited")
    (out / "added.csv").write_text("mine")
    (out / "summary.json").rename(tmp_path / "moved.json")
    (out / "summary.json").symlink_to(tmp_path / "moved.json")
    (out / "dangling.csv").symlink_to("nowhere")
    before, record = contents(out), (out / RECORD).read_bytes()
    files = dict.fromkeys(["points.csv", "summary.json", "added.csv", "dangling.csv", "free.csv"], "new")

    for attempt in (Output(out, "result").check, Output(out, "result").write):
        with pytest.raises(NatvocabError) as raised:
            attempt(files)

        assert str(raised.value).splitlines()[1:-1] == [
            f"  {out}/added.csv: not natvocab's",
            f"  {out}/dangling.csv: not natvocab's",
            *(f"  {out}/{name}: changed since natvocab wrote it" for name in EARLIER),
        ]
        assert (contents(out), (out / RECORD).read_bytes()) == (before, record)


def test_an_edit_made_while_the_results_are_computed_is_kept(out):
    def slow():
        (out / "points.csv").write_text("typed meanwhile")
        return "new"

    with pytest.raises(NatvocabError, match=r"points\.csv: changed"):
        write_results(out, {"points.csv": slow})

    assert contents(out) == EARLIER | {"points.csv": "typed meanwhile"}


def test_a_copied_folder_is_rebuilt_to_the_bytes_of_a_fresh_one(out, tmp_path):
    shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copyfile)

    for name in ("copy", "fresh"):
        write_results(tmp_path / name, {"points.csv": "new"})

    assert subprocess.run(["diff", "--recursive", tmp_path / "copy", tmp_path / "fresh"]).returncode == 0


def test_what_was_derived_goes_only_when_the_results_change(out):
    Output(out).write({"points.parquet": "derived"})
    Output(out, "lasting").write({"model": "trained"})

    assert write_results(out, EARLIER | {"vocabulary-9.csv": "added"}) == []
    assert write_results(out, EARLIER | {"points.csv": "new"}) == [
        out / "points.parquet",
        out / "vocabulary-9.csv",
    ]
    assert contents(out) == EARLIER | {"points.csv": "new", "model": "trained"}


def test_a_final_file_is_never_replaced(tmp_path):
    for _ in range(2):
        Output(tmp_path, "final").write({"v1.json": "first"})

    with pytest.raises(NatvocabError, match=r"v1\.json"):
        Output(tmp_path, "final").write({"v1.json": "second"})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("v1.json", "first")]


def test_a_users_files_under_natvocabs_hidden_names_stay(out):
    (out / ".natvocab-staging").mkdir()
    (out / ".natvocab-staging/thesis.old").write_text("mine")
    write_results(out, EARLIER)
    assert (out / ".natvocab-staging/thesis.old").read_text() == "mine"

    (out / RECORD).write_text("mine")
    with pytest.raises(NatvocabError, match="is not natvocab's record"):
        write_results(out, EARLIER)
    assert (out / RECORD).read_text() == "mine"


@pytest.mark.parametrize("renames", range(5))
def test_the_run_after_a_kill_between_renames_goes_through(out, renames):
    Output(out).write({"points.parquet": "derived"})
    assert subprocess.run([sys.executable, "-c", KILLED, out, str(renames)]).returncode == 9

    write_results(out, {"points.csv": "new"})

    assert contents(out) == {"points.csv": "new"}


def test_an_input_is_never_overwritten(out, tmp_path):
    (tmp_path / "link.csv").symlink_to(out / "points.csv")

    with pytest.raises(NatvocabError, match="is an input"):
        write_results(out, {"summary.json": "new", "points.csv": "new"}, keep=[tmp_path / "link.csv"])

    assert contents(out) == EARLIER


def test_a_path_that_cannot_be_a_folder_of_results_is_explained(out):
    with pytest.raises(NatvocabError, match="is a file"):
        write_results(out / "points.csv", {"a": "b"})
    with pytest.raises(NatvocabError, match=r"(?s)cannot be written.*choose another"):
        write_results(out / "points.csv/below", {"a": "b"})
    with pytest.raises(NatvocabError, match="is a folder"):
        write_results(out.parent, {"out": "b"})


def write_too_much(out, handler):
    return subprocess.run([sys.executable, "-c", TOO_LARGE, out, handler], capture_output=True, text=True)


def test_running_out_of_space_leaves_the_earlier_results(out):
    failed = write_too_much(out, "SIG_IGN")

    assert "File too large" in failed.stderr and "Traceback" not in failed.stderr
    assert contents(out) == EARLIER


def test_a_kill_while_writing_leaves_the_earlier_results_and_the_next_run_tidies_up(out):
    assert write_too_much(out, "SIG_DFL").returncode == -signal.SIGXFSZ
    (staging,) = out.glob(".natvocab-staging-*")
    assert contents(out) == EARLIER | {staging.name: None}

    Output(out).write({})

    assert contents(out) == EARLIER


def test_an_interruption_between_renames_is_undone(out, monkeypatch):
    rename = Path.replace

    def interrupted(path, target):
        if path.name == "summary.json.new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_results(out, {"points.csv": "new", "added.csv": "new", "summary.json": "new"})

    assert contents(out) == EARLIER
    monkeypatch.undo()
    assert write_results(out, EARLIER) == []


def test_writers_to_one_folder_take_turns(tmp_path):
    def write(number):
        write_results(tmp_path, {f"{name}.csv": str(number) for name in range(20)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(12)))

    assert len(contents(tmp_path)) == 20
    assert len(set(contents(tmp_path).values())) == 1


def tree(folder):
    paths = (path for path in folder.rglob("*") if path.name != RECORD)
    return {
        path.relative_to(folder).as_posix(): path.read_text() if path.is_file() else None for path in paths
    }


def test_files_in_subfolders_are_replaced_and_removed_like_others_and_the_users_stay(tmp_path):
    (photo := tmp_path / "photo.jpg").write_text("pixels")
    output = Output(out := tmp_path / "out", stale=["labels/*", "images/*"])
    output.write({"labels/a.txt": "old", "labels/day 1/b.txt": "old", "images/a.jpg": photo})
    assert (out / "images/a.jpg").read_text() == "pixels"
    (out / "labels/notes.txt").write_text("mine")

    output.write({"labels/a.txt": "new"})

    assert tree(out) == {"labels": None, "labels/a.txt": "new", "labels/notes.txt": "mine"}
    assert photo.read_text() == "pixels"
    with pytest.raises(NatvocabError, match=r"notes\.txt: not natvocab's"):
        output.write({"labels/notes.txt": "new"})
    (out / "labels/a.txt").write_text("edited")
    with pytest.raises(NatvocabError, match=r"a\.txt: changed since"):
        output.write({})


def test_nothing_is_written_or_removed_through_a_linked_subfolder(tmp_path):
    output = Output(tmp_path / "out", stale=["labels/*"])
    output.write({"labels/a.txt": "old"})
    (tmp_path / "out/labels").rename(tmp_path / "moved")
    (tmp_path / "out/labels").symlink_to(tmp_path / "moved")

    with pytest.raises(NatvocabError, match="is a file or a link"):
        output.write({"labels/a.txt": "new"})
    output.write({})

    assert tree(tmp_path / "moved") == {"a.txt": "old"}


def test_an_interruption_among_subfolders_is_undone(tmp_path, monkeypatch):
    Output(tmp_path).write({"labels/a.txt": "old"})
    rename = Path.replace

    def interrupted(path, target):
        if path.name == "data.yaml.new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Output(tmp_path).write({"labels/a.txt": "new", "labels/new/b.txt": "new", "data.yaml": "new"})

    assert tree(tmp_path) == {"labels": None, "labels/a.txt": "old"}
