import gzip
import json
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab.cli import main
from tests.clicks import COMPUTER_MOUSE, DOG, EXAMPLE, GLASSES, RODENT_MOUSE

HEADER = "id,image,annotator,text,x,y\n"


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def out(tmp_path):
    assert run("build", EXAMPLE, "--out", tmp_path / "out", "--size", 8).exit_code == 0
    return tmp_path / "out"


def test_the_example_shows_its_tricky_names(out):
    points = pl.read_csv(out / "points.csv")

    def meant(text, column="entity"):
        return dict(points.filter(text=text).select("image", column).unique().iter_rows())

    assert meant("doog") == {"picnic.jpg": DOG}
    assert meant("bun", "name") == {"picnic.jpg": "bun", "portrait.jpg": "chignon"}
    assert meant("sea lion", "name") == {"zoo.jpg": "sea lion"}
    assert set(meant("spects").values()) == {GLASSES}
    assert meant("mouse") == {"barn.jpg": RODENT_MOUSE, "office.jpg": COMPUTER_MOUSE}


def test_the_files_have_their_promised_columns_and_agree(out):
    points, vocabulary, reduced = (
        pl.read_csv(out / f"{name}.csv") for name in ("points", "vocabulary", "vocabulary-8")
    )
    summary = json.loads((out / "summary.json").read_text())

    assert (
        ",".join(points.columns[:13])
        == "id,image,annotator,text,x,y,object,entity,wordnet,name,status,confidence,reason"
    )
    assert vocabulary.columns[:4] == reduced.columns[:4] == ["entity", "name", "parent", "points"]
    assert len(points) == len(pl.read_csv(EXAMPLE)) == pl.read_csv(out / "objects.csv")["points"].sum()
    assert dict(vocabulary["entity", "points"].iter_rows()) == dict(
        points["entity"].drop_nulls().value_counts().iter_rows()
    )
    assert summary["reduced"]["8"]["coverage"] == pytest.approx(
        reduced["cast_points"].sum() / vocabulary["points"].sum()
    )


def test_the_library_gives_what_the_command_writes(out, tmp_path):
    result = natvocab.build(pl.read_csv(EXAMPLE))
    result.write(tmp_path / "library", sizes=[8])

    assert contents(tmp_path / "library") == contents(out)
    assert (
        result.reduce(size=8, alpha=0.5)
        .table["entity"]
        .equals(pl.read_csv(out / "vocabulary-8.csv")["entity"])
    )


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", b"image,annotator,thing\ni,a,dog\n", [], "--column"),
        ("a.csv", f"{HEADER}1,i,a,dog,412,300\n".encode(), [], "--image-size"),
        ("a.csv", f"{HEADER}1,i,a,dog,left,0.5\n".encode(), [], "row 2"),
        ("a.csv", f"{HEADER}1,i,a,dog,0.1,0.5\n1,i,b,cat,0.2,0.5\n".encode(), [], "row 3"),
        ("a.csv.gz", gzip.compress(EXAMPLE.read_bytes())[:400], [], "gzip"),
        ("a.csv", b"", [], "empty"),
        ("a.csv", EXAMPLE.read_bytes(), ["--size", "500"], "500"),
        ("a.csv", EXAMPLE.read_bytes(), ["--size", "3", "--alpha", "2"], "alpha"),
        ("a.csv", EXAMPLE.read_bytes(), ["--ontology", "cycle.csv"], "cycle"),
        ("a.csv", EXAMPLE.read_bytes(), ["--overrides", "absent.csv"], "absent.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_explained_and_leaves_earlier_output_whole(
    out, name, content, options, message, monkeypatch
):
    monkeypatch.chdir(out.parent)
    (out.parent / name).write_bytes(content)
    (out.parent / "cycle.csv").write_text("entity,name,parent,synonyms\na,a,b,\nb,b,a,\n")
    before = contents(out)

    refused = run("build", name, "--out", out, *options)

    assert refused.exit_code == 1
    assert message in refused.stderr.lower()
    assert contents(out) == before


def test_skipped_rows_are_listed_until_they_are_mended(tmp_path):
    file, out = tmp_path / "a.csv", tmp_path / "out"
    file.write_text(f"{HEADER}1,i,a,dog,0.1,0.5\n2,i,b,cat,left,0.5\n")

    assert "1 bad row left out" in run("build", file, "--out", out, "--skip-bad").stdout
    assert pl.read_csv(out / "rejected.csv")["row"].to_list() == [3]

    file.write_text(f"{HEADER}1,i,a,dog,0.1,0.5\n")
    run("build", file, "--out", out)
    assert not (out / "rejected.csv").exists()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_file_of_empty_answers_gives_an_empty_vocabulary(tmp_path, method):
    (tmp_path / "a.csv").write_text(f"{HEADER}1,i,a,,0.1,0.5\n")

    assert run("build", tmp_path / "a.csv", "--out", tmp_path / "out", "--method", method).exit_code == 0
    assert pl.read_csv(tmp_path / "out" / "vocabulary.csv").is_empty()


def test_typed_text_stays_text_in_the_terminal():
    shown = run("explain", "[red]\x1b[2Jdog").stdout

    assert "[red]\\x1b[2Jdog" in shown
    assert "\x1b" not in shown


def test_explain_reads_a_point_from_a_folder_or_from_files(out):
    mouse = pl.read_csv(EXAMPLE).filter(text="mouse", image="barn.jpg")["id"][0]

    from_folder = run("explain", "--point", mouse, out).stdout

    assert f"mouse ({RODENT_MOUSE})" in from_folder
    assert "Decided by object" in from_folder
    assert from_folder == run("explain", "--point", mouse, EXAMPLE).stdout
    assert "No point has the id" in run("explain", "--point", "nothing", out).stderr


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "polars", "numba", "grpc"}),
        (["build", str(EXAMPLE), "--out", "out"], {"torch", "spacy", "grpc", "sqlalchemy"}),
    ],
)
@pytest.mark.slow
def test_a_command_imports_only_what_it_needs(arguments, unwanted, tmp_path):
    call = f"main({arguments}, standalone_mode=False)"
    script = f"import sys; from natvocab.cli import main; {call}; print(*sys.modules)"

    printed = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True, text=True
    )

    assert unwanted.isdisjoint(printed.stdout.splitlines()[-1].split())
