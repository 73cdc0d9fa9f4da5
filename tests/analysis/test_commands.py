import subprocess
import sys

import networkx as nx
import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab import analysis, embedded
from natvocab.analysis import ANALYSES
from natvocab.analysis.catalog import flag
from natvocab.cli import main
from natvocab.errors import InputError
from tests.analysis.samples import answers, built, frame, rich_marks, side_tables


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analyses")
    for name, table in {"marks": rich_marks(), **side_tables()}.items():
        table.write_csv(folder / f"{name}.csv")
    natvocab.build(folder / "marks.csv").write(folder / "out")
    return folder


@pytest.mark.parametrize("each", ANALYSES.values(), ids=ANALYSES)
@pytest.mark.slow
def test_files_and_a_folder_give_the_librarys_table(folder, each):
    options = each.own({"by": "country", **{name: folder / f"{name}.csv" for name in side_tables()}})
    command = [
        *each.invocation.split()[1:],
        *(word for name in options for word in (flag(name), options[name])),
    ]

    table = getattr(analysis, each.function)(natvocab.build(folder / "marks.csv"), **options)

    assert len(table) and set(each.shares) - {"top_share_std"} <= set(table.columns)
    for source in ("marks.csv", "out"):
        assert run(*command, folder / source, "--csv").stdout == table.write_csv()
    assert each.title in run(*command, folder / "out").stdout


@pytest.mark.parametrize("each", ANALYSES.values(), ids=ANALYSES)
def test_annotations_with_no_meaning_give_a_table_or_a_message(each):
    result = built(answers("dog0.jpg", ",qzxv"), answers("bed0.jpg", ""))
    try:
        assert isinstance(each.run(result, each.own({"by": "image", **side_tables()})), pl.DataFrame)
    except InputError as error:
        assert "no classes" in str(error) or "boxes" in str(error)


def test_every_analysis_is_exported():
    assert set(analysis.__all__) == {"ANALYSES", "co_occurrence_graph", "hierarchy_graph"} | {
        each.function for each in ANALYSES.values()
    }


def test_naming_writes_its_fixed_columns_without_a_build(folder, monkeypatch):
    monkeypatch.delattr(embedded, "build")

    lines = run(
        "naming", folder / "marks.csv", "--by", "domain", "--min-count", 3, "--csv"
    ).stdout.splitlines()

    assert lines[:2] == [
        "group,objects,names,top_share,entropy,top_is_reference,reference_share",
        "all,24,1.25,0.875,0.25,1.0,0.875",
    ]


def test_naming_clusters_marks_that_name_no_object(tmp_path):
    frame(answers("a", "dog,dog,dog", x=0.1, y=0.1), answers("a", "cat,cat", x=0.9, y=0.9)).drop(
        "object"
    ).write_csv(tmp_path / "clicks.csv")

    assert run("naming", tmp_path / "clicks.csv", "--csv").stdout.splitlines()[1] == "all,2,1.0,1.0,0.0,,"


def test_naming_warns_of_marks_that_only_their_names_could_group(folder, tmp_path):
    frame(answers("a", "dog,dog,cat,cat")).drop("object").write_csv(tmp_path / "bare.csv")

    assert "add an `object` column" in run("naming", tmp_path / "bare.csv", "--csv").stderr
    assert not run("naming", folder / "marks.csv", "--csv").stderr


def test_naming_says_why_no_object_is_left(folder):
    assert "--min-count 1" in " ".join(run("naming", folder / "out", "--min-count", 99).stdout.split())


def test_the_printed_hierarchy_names_each_parent(folder):
    lines = run("analyze", "hierarchy", folder / "out").stdout.splitlines()

    assert ["puppy", "dog"] in [line.split()[:2] for line in lines]


def test_frequency_takes_sizes_as_build_does(folder):
    written = run("analyze", "frequency", folder / "out", "--size", 2, "--size", 3, "--csv").stdout

    assert {line.split(",")[0] for line in written.splitlines()[1:]} == {"full", "best 2", "best 3"}


def test_the_mean_annotator_is_printed_however_many_there_are(folder, tmp_path):
    built(answers("dog0.jpg", ",".join(["dog"] * 12))).write(tmp_path)

    printed = run("compare", tmp_path, "--labels", folder / "labels.csv", "--against", folder / "against.csv")

    assert " mean " in printed.stdout


def test_typed_text_stays_text_in_spreadsheets_and_terminals(tmp_path):
    built(answers("a", "=cmd(),=cmd(),\x1b[2j[bold]x,\x1b[2j[bold]x")).write(tmp_path)

    written, printed = (
        run("naming", tmp_path, "--table", "responses", *more).stdout for more in (["--csv"], [])
    )

    assert ",'=cmd()," in written
    assert " =cmd()" in printed and "\\x1b[2j[bold]x" in printed and "\x1b" not in printed


@pytest.mark.slow
def test_a_folder_keeps_its_ontology_and_overrides(tmp_path):
    ontology = pl.DataFrame({"entity": ["my:zorb"], "name": ["zorb"], "parent": ["n02084071"]})
    overrides = pl.DataFrame({"text": ["cat"], "entity": ["none"]})
    result = built(answers("a", "zorb,zorb,cat,nan,dog,dog"), ontology=ontology, overrides=overrides)
    result.write(tmp_path)

    loaded = natvocab.load(tmp_path)

    assert loaded.points.equals(result.points) and loaded.objects.equals(result.objects)
    assert analysis.variants(loaded)["name", "resolved"].rows() == [("zorb", "hyponym")]


def test_a_damaged_folder_is_refused(tmp_path):
    built(answers("a", "dog")).write(tmp_path)
    points = tmp_path / "points.csv"
    points.write_text(points.read_text().replace("n02084071", "n0"))

    assert "not as natvocab wrote it" in run("reduce", tmp_path).stderr


@pytest.mark.slow
def test_plots_graphs_and_reports_are_written_on_demand(folder, tmp_path):
    out = folder / "out"

    run(
        "compare",
        out,
        "--against",
        folder / "against.csv",
        "--plot",
        tmp_path / "a.svg",
        "--report",
        tmp_path / "r.html",
    )
    run("reduce", out, "--size", 2, "--plot", tmp_path / "b.PNG")
    run("analyze", "co-occurrence", out, "--graphml", tmp_path / "c.graphml")

    assert ">natural 3<" in (tmp_path / "a.svg").read_text()
    assert "What it misses" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (tmp_path / "b.PNG").read_bytes().startswith(b"\x89PNG")
    assert nx.read_graphml(tmp_path / "c.graphml").edges["n02084071", "n01322604"]["weight"] == 6


@pytest.mark.parametrize(
    ("module", "command"), [("vl_convert", ["funnel", "--plot"]), ("networkx", ["hierarchy", "--graphml"])]
)
def test_a_missing_extra_says_what_to_install(folder, tmp_path, monkeypatch, module, command):
    monkeypatch.setitem(sys.modules, module, None)

    assert 'pip install ".[plot]"' in run("analyze", *command, tmp_path / "a.svg", folder / "out").stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("reduce --server 127.0.0.1:1", "give files or a build's folder"),
        ("reduce out --server 127.0.0.1:1", "--server is for a server"),
        ("reduce out --method paper", "--method is for annotation files"),
        ("reduce out --size 900", "The size is 900"),
        ("reduce .", "has no summary.json"),
        ("compare out", "needs --against"),
        ("compare out --against absent.txt", "absent.txt"),
        ("naming out --table responses --by domain", "no use for --by"),
        ("naming out --table responses --plot a.svg", "has no plot"),
        ("naming out --plot a.pdf", "neither .svg nor .png"),
        ("naming marks.csv --report marks.csv", "is an input"),
        ("naming out --report marks.csv/page.html", "cannot be written"),
    ],
)
def test_a_mistake_earns_a_message(folder, monkeypatch, command, message):
    monkeypatch.chdir(folder)
    monkeypatch.setattr("natvocab.rpc.client.connection._FIRST_CONTACT_SECONDS", 0)

    outcome = run(*command.split())

    assert outcome.exit_code and message in outcome.stderr


def test_help_loads_no_heavy_library():
    code = (
        "import sys, natvocab.cli.commands.analyses; assert not {'polars', 'numba', 'grpc'} & {*sys.modules}"
    )

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
