import csv
import gzip
import io
import json
import os
import re
import zipfile
from pathlib import Path

import fastexcel
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import natvocab
from natvocab.classes.model import ClassList

CLICKS = Path(__file__).parents[2] / "examples/clicks.csv"
CLASSES = {"poodle": "Dog", "banana": "", "truck": "Vehicle", "": ""}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "table",
    [
        'Café naïve, déjà vu\r\n\r\nimage;Text;x;y;note\r\n'
        '007;{0};0,50;.1;"a;""b""\r\nc"\r\n;;;;\r\nb;"{1}";1;1;\r\nc; ;0;0;é',
        'image, text, note\na, {0}, 5" nail\n\nimage, text, note\nb, "{1}", "x, y"\n',
        'note\timage\ttext\n"open\ta\t{0}\nclosed"\tb\t{1}\n',
        "text,count\r{0},1.000\r{1},2\r",
    ],
)  # fmt: skip
def test_a_table_keeps_every_byte_but_its_labels(run, table, encoding):
    Path("in.csv").write_bytes(table.format("poodle", "banana").encode(encoding))

    output = run("relabel in.csv --classes classes.txt --out out.csv --encoding cp1252")

    assert Path("out.csv").read_bytes() == table.format("Dog", "").encode(encoding)
    assert re.search(r"No class: .*, left in place with no label\n  banana \d\n", output)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        (
            "a.jsonl",
            '{"image": "a", "more": {"text": 1.50}, "text": "%s"}\r\n\r\n{"text":"%s","image":7.0}\n',
        ),
        ("a.json", '\n[\n {"image": "text", "text": "%s"},\n {"image": "b", "te\\u0078t": "%s"}\n]\n'),
        ("a.txt", "%s\r\n\r\n%s\r\n"),
    ],
)
def test_json_and_lists_of_names_keep_their_spelling(run, name, table):
    Path(name).write_bytes((table % ("poodle", "banana")).encode())

    run(f"relabel {name} --classes classes.txt --out new-{name}")

    assert Path(f"new-{name}").read_bytes() == (table % ("Dog", "")).encode()


def test_a_list_of_names_is_weighed_by_its_counts():
    Path("in.csv").write_text("text,count\ncar,1\ncar,2\nbanana,70\n")

    done = natvocab.relabel("in.csv", "out.csv", size=1)

    assert Path("out.csv").read_text() == "text,count\n,1\n,2\nbanana,70\n"
    assert done.without_class == 3


def test_parquet_keeps_its_types(run):
    table = pl.DataFrame({"image": [1, 2, 3], "label": ["poodle", "banana", None], "tags": [[1], [], None]})
    table.write_parquet("in.parquet", metadata={"ours": "yes"})

    run("relabel in.parquet --classes classes.txt --out out.parquet --column text=label")

    assert pl.read_parquet("out.parquet").equals(table.with_columns(label=pl.Series(["Dog", None, None])))
    assert pl.read_parquet_metadata("out.parquet")["ours"] == "yes"
    assert "the file stays Parquet" in run("relabel in.parquet --size 1 --out out.csv", 1)


def test_parquet_with_lists_for_labels_gets_text(run):
    pl.DataFrame({"image": [1, 2], "text": [["poodle"], None]}).write_parquet("in.parquet")

    run("relabel in.parquet --classes classes.txt --out out.parquet")

    assert pl.read_parquet("out.parquet")["text"].to_list() == ["Dog", None]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused(run):
    os.mkfifo("in.csv")

    assert "is a pipe" in run("relabel in.csv --classes classes.txt --out out.csv", 1)


def test_a_workbook_keeps_its_other_sheets_cells_and_styles(run):
    with xlsxwriter.Workbook("in.xlsx") as book:
        book.add_worksheet("About").write("C4", "poodle")
        sheet, bold = book.add_worksheet("Marks"), book.add_format({"bold": True})
        sheet.write_blank("A1", None, bold)
        for row, cells in enumerate([["image", "text", "n"], ["poodle", "poodle", "=1+1"], ["b", "banana"]]):
            sheet.write_row(row + 2, 1, cells, bold)

    run("relabel in.xlsx --classes classes.txt --out out.xlsx")

    table = pl.DataFrame(fastexcel.read_excel("out.xlsx").load_sheet("Marks"))
    assert table.select("image", pl.col("text").fill_null("")).rows() == [("poodle", "Dog"), ("b", "")]
    old, new = zipfile.ZipFile("in.xlsx"), zipfile.ZipFile("out.xlsx")
    assert [name for name in old.namelist() if old.read(name) != new.read(name)] == [
        "xl/worksheets/sheet2.xml"
    ]
    assert b'<c r="C4" s="1" t="inlineStr">' in new.read("xl/worksheets/sheet2.xml")
    assert b"<f>1+1</f>" in new.read("xl/worksheets/sheet2.xml")


@pytest.mark.parametrize("listed", ["--classes wide.txt", "--size 12"])
def test_each_row_gets_the_class_that_build_gives_it(run, listed):
    Path("wide.txt").write_text("animal\ndevice\nperson\nfood\nfurniture\nvehicle\n")
    marks = (
        pl.read_csv(CLICKS).with_columns(id=pl.int_range(pl.len())).sample(fraction=1, shuffle=True, seed=1)
    )
    marks.write_csv("in.csv")

    run(f"relabel in.csv --out out.csv {listed}")

    classes = "wide.txt" if "classes" in listed else None
    built = natvocab.build("in.csv", classes=classes)
    if not classes:
        built = built.with_classes(ClassList.of_vocabulary(built.reduce(12).table))
    casts = dict(built.points.select(pl.col("id").cast(int), "cast_name").rows())
    new = pl.read_csv("out.csv")
    assert [one or None for one in new["text"]] == [casts[one] for one in marks["id"]]
    assert new.drop("text").equals(marks.drop("text")) and new["text"].n_unique() > 5


def test_a_class_name_stays_one_cell_and_no_formula():
    Path("in.csv").write_bytes("image,text,note\na,banana,café déjà vu\n".encode("cp1252"))

    done = natvocab.relabel("in.csv", "out.csv", classes=["dog"], other='=ж,"1"', encoding="cp1252")

    assert Path("out.csv").read_text("utf-8-sig") == 'image,text,note\na,"\'=ж,""1""",café déjà vu\n'
    assert "is in UTF-8" in done.notes[-1]


def test_a_bad_row_stops_the_run_or_stays_as_it_was(run):
    Path("in.csv").write_text("image,text,x,y\na,poodle,left,0\nb,truck\nc,poodle,0,0\n")
    line = "relabel in.csv --classes classes.txt --out out.csv"

    assert "row 2" in run(line, 1)
    assert "keeps its old label" in run(f"{line} --skip-bad")
    assert Path("out.csv").read_text() == "image,text,x,y\na,poodle,left,0\nb,truck\nc,Dog,0,0\n"


def test_a_platforms_export_is_told_the_way(run):
    Path("in.json").write_text(json.dumps([{"filename": "a.jpg", "regions": []}]))

    assert "an export of VIA" in run("relabel in.json --classes classes.txt --out out.json", 1)


@pytest.mark.slow
@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(st.text(' a",;\t\r\n', max_size=5), st.sampled_from(list(CLASSES))), min_size=1, max_size=5
    ),
    st.sampled_from(",;|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_other_cells_hold_a_label_stays_in_its_row(rows, separator, quoting):
    def table(texts):
        writer = csv.writer(file := io.StringIO(), delimiter=separator, quoting=quoting)
        writer.writerows([["note", "text", "image", "more"], *([a, texts(b), "a", a] for a, b in rows)])
        return file.getvalue().encode()

    Path("in.csv").write_bytes(table(str))

    natvocab.relabel("in.csv", "out.csv", classes="classes.txt")

    assert Path("out.csv").read_bytes() == table(CLASSES.get)


@pytest.mark.parametrize("name", ["in.csv", "in.tsv.gz", "in.jsonl", "in.parquet"])
def test_small_blocks_give_the_same_file_and_mapping(name, monkeypatch):
    marks = pl.read_csv(CLICKS).head(150).sample(fraction=1, shuffle=True, seed=1)
    marks = marks.with_columns(note=pl.format('a\r\n"{}",\t', "text"))
    if name == "in.tsv.gz":
        text = marks.write_csv(separator="\t", line_terminator="\r\n")
        Path(name).write_bytes(gzip.compress(text.encode("utf-16")))
    else:
        {"in.csv": marks.write_csv, "in.jsonl": marks.write_ndjson, "in.parquet": marks.write_parquet}[name](
            name
        )
    whole = natvocab.relabel(name, f"whole-{name}", size=4)

    monkeypatch.setenv("NATVOCAB_PART_POINTS", "40")
    in_blocks = natvocab.relabel(name, f"blocks-{name}", size=4)

    assert in_blocks.path.read_bytes() == whole.path.read_bytes() != Path(name).read_bytes()
    assert in_blocks.mapping.equals(whole.mapping) and whole.mapping["cast_name"].n_unique() > 3
