import gzip
import io
import json
import os
import random
import re
import subprocess
import sys
import zipfile
import zlib

import polars as pl
import pytest

from benchmarks.inputs.exports import FORMATS, write_export
from natvocab.errors import InputError
from natvocab.formats import ReadOptions, read_marks
from natvocab.submissions.rules import check_marks

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("NATVOCAB_FUZZ_ROUNDS", "120"))
ODD_VALUES = [None, True, -1, 0, 1e308, 10**30, "", " ", "nan", "inf", "\ud800", "\0", "x" * 2000,
              [], [[]], [None], [1, 2, 3], ["a", 1], {}, {"a": {}}, [{}]]  # fmt: skip
ODD_WORDS = [
    b"",
    b"nan",
    b"-1",
    b"1e999",
    b"9" * 40,
    b"null",
    b"[]",
    b"{}",
    b"[{}]",
    b'"',
    b"<",
    b"\xff",
    b"\0",
    b",",
    b"\n",
]


def with_odd_value(value, rng):
    if not isinstance(value, list | dict) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    key = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = with_odd_value(value[key], rng)
    return value


def mutated(data, rng):
    if data.startswith(b"PK") and rng.random() < 0.8:
        members = zipfile.ZipFile(io.BytesIO(data))
        victim = rng.choice(
            [name for name in members.namelist() if re.search("sheet1|Strings|workbook", name)]
        )
        return with_member(data, victim, mutated(members.read(victim), rng))
    if data[:1] in b"[{" and b"}\n{" not in data and rng.random() < 0.7:
        return json.dumps(with_odd_value(json.loads(data), rng)).encode()
    if rng.random() < 0.8:
        start, end = rng.choice([word.span() for word in re.finditer(rb"[\w.]+", data)])
        return data[:start] + rng.choice(ODD_WORDS) + data[end:]
    start = rng.randrange(len(data))
    return data[:start] + rng.randbytes(rng.randrange(3)) + data[start + rng.choice([1, 20, len(data)]) :]


def with_member(workbook, name, content):
    members, file = zipfile.ZipFile(io.BytesIO(workbook)), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for each in members.namelist():
            archive.writestr(each, content if each == name else members.read(each))
    return file.getvalue()


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_export_gives_sound_marks_or_a_message_that_names_it(name, clicks, tmp_path):
    source = write_export(name, clicks, tmp_path)
    originals = {path: path.read_bytes() for path in sorted(tmp_path.rglob("*.*"))}
    rng, outcomes = random.Random(name), set()
    for _ in range(ROUNDS):
        path = rng.choice(list(originals))
        path.write_bytes(mutated(originals[path], rng))
        try:
            marks = read_marks([source], ReadOptions(skip_bad=rng.random() < 0.5)).marks
            assert len(marks) and check_marks(marks).is_empty()
            outcomes.add("read")
        except InputError as error:
            assert str(tmp_path) in str(error)
            outcomes.add("refused")
        path.write_bytes(originals[path])
    assert outcomes == {"read", "refused"}


def bombs(workbook):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    laughs = f'<!DOCTYPE annotation [<!ENTITY e0 "ha">{entities}]>'
    laughs += "<annotation><filename>&e12;</filename></annotation>"
    sheet, deep = "xl/worksheets/sheet1.xml", b"[" * 1_000_000 + b"]" * 1_000_000
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    rows = io.BytesIO()
    pl.select(image=pl.repeat(1, 20_000_000, dtype=pl.Int8), text=pl.lit(1, pl.Int8)).write_parquet(rows)
    return {
        "laughs.xml": (laughs.encode(), "entities"),
        "laughs-16.xml": (laughs.encode("utf-16"), "entities"),
        "deep.xml.gz": (gzip.compress(b"<annotations>" + b"<a>" * 15_000_000, 1), "nested too deeply"),
        "deep.json": (deep, "nested too deeply"),
        "deep.jsonl": (b'{"image":"a","text":"b"}\n{"image":"a","text":' + deep + b"}\n", "deeply nested"),
        "deep.csv": (b"classification_id,subject_ids,annotations\n1,1," + deep, "row 2"),
        "deep.tsv": (b"vg_object_id\tresponses\n1\t" + deep, "row 2"),
        "counts.tsv": (b"vg_object_id\tresponses\n1\t{'dog': 10000000000}", "row 2"),
        "zeros.csv.gz": (gzip.compress(bytes(2**24)) * 1024, "unpacks"),
        "zeros.xlsx": (with_member(workbook, sheet, bytes(2**27)), "unpacks"),
        "far.xlsx": (
            with_member(
                workbook,
                sheet,
                zipfile.ZipFile(io.BytesIO(workbook)).read(sheet).replace(b"</sheetData>", far),
            ),
            "far from",
        ),
        "rows.parquet": (rows.getvalue(), "unpacks"),
    }


def zip_bombs(clicks):
    """For each format a zip with a huge file, and one that hides its size; and a zip of many files."""

    def packed(files, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(file := io.BytesIO(), "w", method, compresslevel=1) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return file.getvalue()

    # Two gigabytes of spaces, as a block that is compressed once and repeated.
    deflate = zlib.compressobj(wbits=-15)
    stream = (deflate.compress(b" " * 2**24) + deflate.flush(zlib.Z_FULL_FLUSH)) * 128 + deflate.flush()

    def with_stream(files, size):
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            *others, victim = files
            for name in others:
                archive.writestr(name, files[name])
            archive.writestr(victim, stream)
            member = archive.getinfo(victim)
            member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, size
        return file.getvalue()

    cases = {}
    for name in ("voc", "yolo", "labelme-json", "createml", "coco-panoptic", "mturk", "sagemaker", "cvat"):
        cases[f"{name}.zip"] = with_stream(FORMATS[name](clicks), 2**31 - 1), "unpacks"
        cases[f"{name}-lying.zip"] = with_stream(FORMATS[name](clicks), 1000), "damaged"
    many = {f"{number}.txt": "0 0 0 0 0\n" * 10_000 for number in range(1000)}
    return cases | {
        "many.zip": (packed({"classes.txt": "dog", **many}), "unpacks"),
        "bzip2.zip": (packed({"a.xml": "<annotation/>"}, zipfile.ZIP_BZIP2), "unusual compression"),
    }


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from natvocab.errors import InputError
from natvocab.formats import read_marks
for path in sys.argv[1:]:
    try:
        read_marks([path])
        print("read")
    except InputError as error:
        print(repr(error))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limit")
def test_bombs_are_refused_within_a_gigabyte(clicks, save):
    cases = bombs(FORMATS["xlsx"](clicks)["marks.xlsx"]) | zip_bombs(clicks)
    paths = [save(content, name) for name, (content, _) in cases.items()]

    environment = os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    lines = subprocess.check_output(
        [sys.executable, "-c", CAPPED, *paths], text=True, env=environment
    ).splitlines()

    for line, (name, (_, cause)) in zip(lines, cases.items(), strict=True):
        assert name in line and cause in line
