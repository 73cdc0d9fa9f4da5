"""Nothing that is read, noted or refused depends on where the blocks end."""

import gzip
import json
from itertools import pairwise

import polars as pl
import pytest

from natvocab.errors import InputError
from natvocab.formats import ReadOptions, read_corpus, read_marks
from natvocab.progress import listening
from natvocab.submissions import rules


def rows(line, count=30, first=0):
    return "".join(line.format(n=n, image=n * 7 % 11, who=n % 3) + "\n" for n in range(first, first + count))


def lines(*records):
    return "".join(json.dumps(one) + "\n" for one in records)


HEADER, ROW = "id,image,annotator,text,x,y\n", "p{n},i{image},a{who},dog,0.{n},0.5"
CLICKS, PLAIN = HEADER + rows(ROW), [{"image": n % 5, "text": "dog", "size": n} for n in range(30)]
PIXELS = "image,text,x,y,width,height\n" + rows("i{image},dog,1{n}0,200,2000,1000")
BOXES = "image,text,bbox\n" + rows("i{n},dog,0.1 0.1 0.2 0.2")

CASES = {
    "clicks": ({"a.csv": CLICKS}, "dog"),
    "gzip": ({"a.csv.gz": gzip.compress(CLICKS.encode())}, "dog"),
    "alike marks": ({"a.csv": "image,text,note\n" + rows("i{who},dog,{image}")}, "-10"),
    "quoted line ends": ({"a.csv": "image,text,note\n" + rows('i{image},dog,"a\n""{n}""\n"')}, '"29"'),
    "typed quotes": ({"a.tsv": "image\ttext\n" + rows("i{n}\tdog") + 'b\t"cat\nc\tcow"\n'}, '"cat'),
    "a late short row": ({"a.csv": CLICKS + "\n\nq,i1\n" + rows(ROW, first=30)}, "row 34"),
    "a late open quote": ({"a.csv": CLICKS + 'q,"i1\n' + rows(ROW, first=30)}, "row 32"),
    "a late header": ({"a.csv": CLICKS + HEADER + rows(ROW, first=30)}, "p59"),
    "a late code page": ({"a.csv": CLICKS.encode() + b"q,i,a,caf\xe9,0,0\n"}, "line 32"),
    "UTF-16": ({"a.csv": (CLICKS + "q,i,a,café,0,0\n").encode("utf-16")}, "café"),
    "bad rows": ({"a.csv": CLICKS + rows("q{n},i,a,dog,left,0")}, "30 rows are bad"),
    "a repeated id": ({"a.csv": CLICKS + "p0,i5,a,cat,0,0\np29,a,a,cat,0,0\n"}, "It is also in"),
    "a crowded image": ({"a.csv": CLICKS + rows("q{n},busy,a,dog,0,0", 300) + "z,i,a,b,0,0\n"}, "300 marks"),
    "pixels": ({"a.csv": PIXELS + "z,dog,0,1,2000,1000\n"}, "0.05"),
    "both units": ({"a.csv": PIXELS + rows("z,dog,0.5,0.5,2000,1000")}, "row 32 like fractions"),
    "boxes that one block leaves open": ({"a.csv": BOXES + rows("z,dog,0.5 0.6 0.9 0.9", 9)}, "right and"),
    "scores": ({"a.csv": "image,text,score\n" + rows("i,dog,1") + rows("i,dog,0.1")}, "under 0.25: 30"),
    "names": ({"a.txt": rows("dog {n}")}, "a:0000030"),
    "counted names": ({"a.csv": "text,count\n" + rows("dog,{n}") + "cat,some\n"}, "row 32"),
    "late keys": ({"a.jsonl": lines(*PLAIN, {"image": "a", "text": "b", "size": 0.5, "z": 1})}, "'z'"),
    "a key like a pattern": ({"a.jsonl": lines(*PLAIN, {"image": "a", "text": "b", "^a$": "kept"})}, "kept"),
    "a late list": ({"a.jsonl": lines(*PLAIN, {"image": "a", "text": "b", "size": [1]})}, "[1]"),
    "a late broken line": ({"a.jsonl": lines(*PLAIN) + "\n{\n"}, "row 32"),
    "Parquet": ({"a.parquet": pl.DataFrame([*PLAIN, {"text": "cat"}])}, "row 31"),
    "files that overlap": ({"a.csv": CLICKS, "b.csv": CLICKS.replace("id,", "note,")}, "a.csv in 30 marks"),
    "files with the same ids": ({"a.csv": CLICKS, "b.csv": HEADER + rows(ROW, first=20)}, "10 rows are bad"),
    "files with other paths": (
        {
            "a.csv": "image,text\n" + rows("a/{n}.jpg,dog"),
            "b.csv": "image,text\n" + rows("0123abcd-{n}.jpg,dog"),
        },
        "30 file names",
    ),
}  # fmt: skip


def outcome(paths, options):
    try:
        corpus = read_corpus(paths, options)
    except InputError as error:
        return str(error)
    spans = [(part["image"].min(), part["image"].max()) for part in corpus.marks]
    assert all(before[1] < after[0] for before, after in pairwise(spans))
    marks = pl.concat(corpus.marks).sort("image", maintain_order=True)
    assert marks.equals(read_marks(paths, options).marks.sort("image", maintain_order=True))
    return marks.to_dicts(), corpus.rejected.rows(), corpus.notes


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_small_blocks_give_what_one_does(case, save, monkeypatch):
    files, expected = CASES[case]
    paths = [save(b"" if isinstance(one, pl.DataFrame) else one, name) for name, one in files.items()]
    if case == "Parquet":
        files[paths[0].name].write_parquet(paths[0])
    monkeypatch.setattr(rules, "MAX_MARKS_PER_IMAGE", 299)
    strict, lenient = ReadOptions(), ReadOptions(skip_bad=True, match_file_names=len(paths) > 1)
    whole = [outcome(paths, strict), outcome(paths, lenient)]

    monkeypatch.setenv("NATVOCAB_PART_POINTS", "100" if "crowded" in case else "7")

    assert expected in str(whole[0])
    assert [outcome(paths, strict), outcome(paths, lenient)] == whole


def test_reading_in_blocks_reports_progress(save, monkeypatch):
    monkeypatch.setenv("NATVOCAB_PART_POINTS", "7")
    shares = []

    with listening(shares.append):
        corpus = read_corpus([save(CLICKS)])

    assert len(corpus.marks) > 1
    assert min(shares) == 0 and shares[-1] == 1 and len(set(shares)) > 5
