import csv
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
from natvocab.formats import read_marks, write_csv, write_folder

EARLIER = {"points.csv": "old points", "summary.json": "old summary", "vocabulary-5.csv": "old"}

# Writes a result that is too large for the process's file size limit, which stands in for a full disk.
TOO_LARGE = """
import resource, signal, sys
import polars as pl
from natvocab.errors import NatvocabError
from natvocab.formats import write_folder
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
files = {"summary.json": "new", "points.csv": pl.DataFrame({"n": range(100_000)})}
try:
    write_folder(sys.argv[1], files, stale=["vocabulary-#.csv"])
except NatvocabError as error:
    sys.exit(str(error))
"""


def contents(folder):
    return {path.name: path.read_text() if path.is_file() else None for path in folder.iterdir()}


@pytest.fixture
def out(tmp_path):
    write_folder(tmp_path / "results/out", EARLIER)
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
    mine = {"notes.txt": "mine", "vocabulary-5-edited.csv": "mine", "rejected.csv": "an input"}
    write_folder(out, mine)
    files = {"points.csv": pl.DataFrame({"a": [1]}), "summary.json": "{}", "vocabulary-80.csv": "new"}

    write_folder(out, files, stale=["vocabulary-#.csv", "rej*.csv"], keep=[out / "rejected.csv"])

    assert contents(out) == mine | files | {"points.csv": "a\n1\n"}


def test_an_input_is_never_overwritten(out, tmp_path):
    (tmp_path / "link.csv").symlink_to(out / "points.csv")

    with pytest.raises(NatvocabError, match="is an input"):
        write_folder(out, {"summary.json": "new", "points.csv": "new"}, keep=[tmp_path / "link.csv"])

    assert contents(out) == EARLIER


def test_a_path_that_cannot_be_a_folder_of_results_is_explained(out):
    with pytest.raises(NatvocabError, match="is a file"):
        write_folder(out / "points.csv", {"a": "b"})
    with pytest.raises(NatvocabError, match=r"cannot be written.*--out"):
        write_folder(out / "points.csv/below", {"a": "b"})
    with pytest.raises(NatvocabError, match="is a folder"):
        write_folder(out.parent, {"out": "b"})


def write_too_much(out, handler):
    return subprocess.run([sys.executable, "-c", TOO_LARGE, out, handler], capture_output=True, text=True)


def test_running_out_of_space_leaves_the_earlier_results(out):
    failed = write_too_much(out, "SIG_IGN")

    assert "File too large" in failed.stderr and "Traceback" not in failed.stderr
    assert contents(out) == EARLIER


def test_a_kill_while_writing_leaves_the_earlier_results_and_the_next_run_tidies_up(out):
    assert write_too_much(out, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert contents(out) == EARLIER | {".natvocab-staging": None}

    write_folder(out, {})

    assert contents(out) == EARLIER


def test_an_interruption_between_renames_is_undone(out, monkeypatch):
    rename = Path.replace

    def interrupted(path, target):
        if path.name == "summary.json.new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(out, {"points.csv": "new", "added.csv": "new", "summary.json": "new"}, stale=["voc*"])

    assert contents(out) == EARLIER


def test_writers_to_one_folder_take_turns(tmp_path):
    def write(number):
        write_folder(tmp_path, {f"{name}.csv": str(number) for name in range(20)})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(12)))

    assert len(contents(tmp_path)) == 20
    assert len(set(contents(tmp_path).values())) == 1
