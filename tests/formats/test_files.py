import csv
import gzip
import io
import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natvocab.errors import InputError
from natvocab.formats import ReadOptions, read_marks, read_table
from natvocab.marks import MARK_SCHEMA

PLAIN = 'id,image,annotator,text,x,y\n1,10,ann,dog,0.1,0.25\n2,10,bob,"big, red café",1,0.5\n3,11,bob,,,\n'
RECORDS = [
    {"id": 1, "image": 10, "annotator": "ann", "text": "dog", "x": 0.1, "y": 0.25},
    {"id": 2, "image": 10, "annotator": "bob", "text": "big, red café", "x": 1, "y": 0.5},
    {"id": 3, "image": 11, "annotator": "bob", "text": None},
]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
EXPECTED = [
    ("1", "10", "ann", "dog", 0.1, 0.25, *[None] * 8),
    ("2", "10", "bob", "big, red café", 1.0, 0.5, *[None] * 8),
    ("3", "11", "bob", "", None, None, *[None] * 8),
]


def parquet(table):
    buffer = io.BytesIO()
    table.write_parquet(buffer)
    return buffer.getvalue()


def separated(separator):
    return PLAIN.replace(",", separator).replace(f"big{separator}", "big,")


SAVED = {
    "plain.csv": PLAIN,
    "tabs.tsv": separated("\t"),
    "tabs.txt": separated("\t").replace('"', ""),
    "decimal-commas.csv": separated(";").replace("0.", "0,"),
    "excel-hint.csv": "sep=;\n" + separated(";"),
    "padded.csv": separated(", "),
    "windows.csv": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old-mac.csv": PLAIN.replace("\n", "\r"),
    "headers.csv": PLAIN.replace("id,image,annotator,text,x", '\ufeff"ID", Image ,ANNOTATOR,Text,X'),
    "empty-rows.csv": PLAIN.replace("\n", "\n\n,,,,,\n"),
    "spaces-in-rows.csv": PLAIN + "  \n , , , , , \n",
    "title.csv": "Image,,\nExported on Monday, by Ann\n\n" + PLAIN,
    "empty-columns.csv": PLAIN.replace("\n", ",,\n"),
    "longer-header.csv": PLAIN.replace("y\n", "y,,\n"),
    "longer-rows.csv": PLAIN.replace("5\n", "5,,\n"),
    "joined.csv": PLAIN.replace("3,11", "id,image,annotator,text,x,y\n3,11"),
    "no-last-newline.csv": PLAIN.rstrip(),
    "lines.jsonl": JSON_LINES,
    "windows.jsonl": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "lines.txt": JSON_LINES,
    "table.parquet": parquet(pl.DataFrame(RECORDS)),
    "narrow.parquet": parquet(pl.DataFrame(RECORDS).cast({"x": pl.Float32, "annotator": pl.Categorical})),
    "float-ids.parquet": parquet(pl.DataFrame(RECORDS).cast({"image": pl.Float64})),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("zipped", [False, True])
def test_every_way_of_saving_gives_the_same_marks(load, name, zipped):
    content = SAVED[name].encode() if isinstance(SAVED[name], str) else SAVED[name]

    marks = (load(gzip.compress(content), f"{name}.gz") if zipped else load(content, name)).marks

    assert marks.schema == MARK_SCHEMA
    assert marks.rows() == EXPECTED


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(RECORDS),
        pl.LazyFrame(RECORDS),
        pd.DataFrame(RECORDS),
        pd.DataFrame(RECORDS).set_index("id"),
        pd.DataFrame(RECORDS).convert_dtypes(),
        pd.DataFrame(RECORDS).astype(object),
        pd.DataFrame(RECORDS).astype({"text": "category", "image": float, "x": "float32"}),
    ],
)
def test_data_frames_give_the_same_marks_as_files(frame):
    assert read_marks([frame]).marks.rows() == EXPECTED


def test_reading_imports_neither_pandas_nor_pillow(save):
    code = (
        "import sys; from natvocab.formats import read_marks; read_marks(sys.argv[1:]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, save(PLAIN)], text=True).split()

    assert not {"pandas", "PIL", "pyarrow"} & set(modules)


def test_text_stays_as_typed_and_names_are_trimmed(load):
    texts = ["nan", "null", "NA", " Dog ", "'=1", "1.0"]
    rows = "".join(f" 00{n} , a ,ann ,{text}, 07\n" for n, text in enumerate(texts))

    marks = load("id,image,annotator,text,object\n" + rows).marks

    assert marks["text"].to_list() == texts
    assert marks.select("id", "image", "annotator", "object").row(0) == ("000", "a", "ann", "07")


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(st.text('a ,;"\t\r\n\\é#', max_size=6), min_size=1, max_size=4),
    separator=st.sampled_from(",;"),
    row_by_row=st.booleans(),
    title=st.sampled_from(["", '\ufeff"A títle\non two lines"\n']),
)
@pytest.mark.slow
def test_any_text_that_a_csv_writer_quotes_comes_back(load, texts, separator, row_by_row, title):
    file = io.StringIO(title)
    file.seek(len(title))
    csv.writer(file, delimiter=separator).writerows([("image", "text"), *(("a", text) for text in texts)])

    assert load(file.getvalue() + (" \n" if row_by_row else "")).marks["text"].to_list() == texts


@pytest.mark.parametrize("texts", [['"big', "cat", 'dog"'], ['"big" dog', '5" nail'], ['"dog']])
def test_quotes_in_a_tsv_without_quoting_swallow_no_rows(load, texts):
    content = "image\ttext\n" + "".join(f"a\t{text}\n" for text in texts)

    assert load(content, "marks.tsv").marks["text"].to_list() == texts


def test_an_inch_sign_needs_no_quoting(load):
    assert load('image,text\na,5" nail\na,6" nail\n').marks["text"].to_list() == ['5" nail', '6" nail']


@pytest.mark.parametrize("gap", ["", "\n"])
def test_json_values_become_strings(load, gap):
    lines = [
        '{"image": 9007199254740993, "text": "\\ud83d\\udc36", "sure": true, "rank": 2.0}',
        '{"image": "007", "text": 12, "rank": 0.5}',
    ]

    marks = load(f"\n{gap}".join(lines), "marks.jsonl").marks

    assert marks.select("image", "text", "rank", "sure").rows() == [
        ("9007199254740993", "🐶", "2", "true"),
        ("007", "12", "0.5", None),
    ]


def test_nested_values_are_kept_as_json(load):
    record = {"image": "a", "text": "dog", "meta": {"tags": ["é", 1.5]}}

    assert load(json.dumps(record), "marks.jsonl").marks["meta"].to_list() == ['{"tags": ["é", 1.5]}']
    assert read_marks([pl.DataFrame({"image": "a", "text": "b", "n": [[1, 2]]})]).marks["n"][0] == "[1, 2]"


def test_other_headers_can_be_named(load):
    marks = load("Photo,Label,text\na.jpg,dog,note\n", columns={"text": "label", "image": "Photo"}).marks

    assert marks.select("image", "text", "input_text").row(0) == ("a.jpg", "dog", "note")


def test_attributes_follow_by_name_and_never_clash(save):
    first = save(",image,text,zoo,name,input_name,zoo,^.*$,row\n0,a,dog,1,n,i,2,star,r\n", "first.csv")
    second = save('image,text,age\na,cat,""\n', "second.csv")

    marks = read_marks([first, second]).marks

    assert [(column.name, *column) for column in marks.get_columns()[len(MARK_SCHEMA) :]] == [
        ("^.*$", "star", None),
        ("age", None, None),
        ("column_1", "0", None),
        ("input_name", "i", None),
        ("input_name_2", "n", None),
        ("row", "r", None),
        ("zoo", "1", None),
        ("zoo_2", "2", None),
    ]


def test_a_file_without_annotators_is_named_after_and_says_so(load):
    loaded = load(gzip.compress(b"image,text\na,dog\n"), "ann [1].csv.gz")

    assert loaded.marks["annotator"].to_list() == ["ann [1]"]
    assert "--column annotator=HEADER" in loaded.notes[0]


def test_relative_image_paths_start_at_the_file(save, tmp_path, monkeypatch):
    uris = ["../photos/a.jpg", "/data/b.jpg", "s3://bucket/c.jpg", ""]
    save("image,text,image_uri\n" + "".join(f"a,dog,{uri}\n" for uri in uris), "labels/marks.csv")
    monkeypatch.chdir(tmp_path)

    found = read_marks(["labels/marks.csv"], ReadOptions()).marks["image_uri"].to_list()

    assert found == [str(tmp_path.resolve() / "photos/a.jpg"), "/data/b.jpg", "s3://bucket/c.jpg", None]


def test_other_tables_come_with_their_row_numbers(save):
    path = save("My classes\nEntity;Name;Notes\n\n007; spy ;x\nb;'=b;\n")

    table = read_table(path, required=["entity", "name"], optional=["parent"])

    assert table.rows(named=True) == [
        {"entity": "007", "name": "spy", "parent": None, "row": 4},
        {"entity": "b", "name": "=b", "parent": None, "row": 5},
    ]
    with pytest.raises(InputError, match=r"'text' is missing.*needs the headers entity, text"):
        read_table(path, required=["entity", "text"], optional=["name"])
