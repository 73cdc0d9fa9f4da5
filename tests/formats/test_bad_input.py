import gzip
from itertools import permutations

import polars as pl
import pytest

from natvocab.errors import InputError
from natvocab.formats import ReadOptions, read_marks
from natvocab.submissions.rules import check_marks

HEADER = "id,image,annotator,text,x,y\n"
GOOD = "p1,a,ann,dog,0.1,0.2\n"
ZIPPED = gzip.compress((HEADER + "".join(f"q{n},a,ann,dog,0.1,0.2\n" for n in range(500))).encode())

BAD_ROWS = {
    "p2,a,ann,dog,left,0.2": "x is 'left', which is not a number",
    "p2,a,ann,dog,0.1,nan": "y is 'nan', which is not a number",
    "p2,a,ann,dog,inf,0.2": "x is 'inf', which is not a number",
    "p2,a,ann,dog,\x1b[2J,0.2": "x is '\ufffd[2J', which",
    "p2,a,ann,dog,0.1,": "y is empty. Give x and y",
    "p2,a,ann,dog,412,0.2": "x is 412, but coordinates run from 0 to 1",
    "p2,a,ann,dog,-0.5,0.2": "x is -0.5, but coordinates run from 0 to 1",
    "p2, ,ann,dog,0.1,0.2": "the image is empty",
    "p2,a,,dog,0.1,0.2": "the annotator is empty",
    f"p2,a,ann,{'é' * 1001},0.1,0.2": "the text has 1001 characters, over the limit of 1,000",
    "p2,a,ann,dog": "the header has 6 cells, but this row has 4",
    "p2": "the header has 6 cells, but this row has 1",
    "p2,a,ann,big, red dog,0.1,0.2": "the header has 6 cells, but this row has 7",
    "p1,a,ann,fox,0.1,0.2": "the id 'p1' is repeated",
}


@pytest.mark.parametrize("row", BAD_ROWS, ids=BAD_ROWS.values())
@pytest.mark.parametrize("title", ["", "A title\n"])
def test_a_bad_row_is_named_as_a_spreadsheet_numbers_it_or_is_skipped(load, refusal, row, title):
    content = f'{title}{HEADER}p0,a,ann,"two\nlines",0.1,0.2\n\n{row}\n{GOOD}'
    number = 5 if title else 4

    message = refusal(content)
    loaded = load(content, skip_bad=True)

    assert message.startswith(f"marks.csv, row {number}: {BAD_ROWS[row]}")
    assert "--skip-bad" in message
    assert loaded.marks.select("id", "text").rows() == [("p0", "two\nlines"), ("p1", "dog")]
    ((file, listed, cause),) = loaded.rejected.rows()
    assert file.endswith("marks.csv") and listed == number and cause.startswith(BAD_ROWS[row])


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "", "the file is empty"),
        ("a.csv", "\ufeff\r\n", "the file is empty"),
        ("a.csv", HEADER, "no marks under the header"),
        ("a.csv", "image,worker,thing\na,b,c\n", "'image', 'worker', 'thing'. Add it, or say which header"),
        ("a.csv", "shot;thing\na;b\n", "The headers are 'shot', 'thing'"),
        ("a.csv", "image,thing\na,b\n", "--column text=HEADER"),
        ("a.csv", "image,text,x\na,b,0.5\n", "the column 'y' is missing"),
        ("a.csv", "image,text,text\na,b,c\n", "columns 2 and 3 are both headed 'text'"),
        ("a.csv", HEADER + 'p0,a,ann,"dog,0.1,0.2\n' + GOOD, "row 2: a quote opens a cell"),
        ("a.csv", 'image,text\na,"big\na,cat\na,"dog"\n', "row 2: a quote opens a cell"),
        ("a.csv", 'image,text\na,cat\na,"big" and "red"\n', "row 3: a quote opens a cell"),
        ("a.csv", 'image,text\na,"big\n' + "a,cat\n" * 30_000, "row 2: a cell runs past"),
        ("a.csv", b"\xef\xbb\xbfimage,text\na,dog\na,caf\xe9\n", "line 3: the text is not UTF-8"),
        ("a.csv", HEADER + "p,a,ann,dog,left,top\n", "No row can be used"),
        ("a.csv.gz", ZIPPED[: len(ZIPPED) // 2], "cut off"),
        ("a.csv.gz", ZIPPED[:-4], "cut off"),
        ("a.csv.gz", ZIPPED[:-8] + bytes(8), "damaged"),
        ("a.parquet", b"PAR1" + bytes(50), "cut off"),
        ("a.xlsx", b"PK\x03\x04rest", "workbook"),
        ("a.json", '[\n{"image": "a", "text": "dog"},\n{"ima', "line 3: the JSON is broken or cut off"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_even_when_skipping_bad_rows(refusal, name, content, expected):
    message = refusal(content, name, skip_bad=True)

    assert message.startswith(name)
    assert expected in message


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"image": "a", "te', "broken or cut off"),
        ("7", "not a JSON object"),
        ('{"image": "a", "text": "\\ud83d"}', "half of a character"),
        ('{"image": "a", "text": "b", "x": NaN, "y": 0.5}', "not a number"),
    ],
)
def test_a_bad_json_line_is_named(refusal, line, cause):
    message = refusal('{"image": "a", "text": "dog"}\n' + line, "a.jsonl")

    assert message.startswith("a.jsonl, row 2:")
    assert cause in message


def test_what_is_not_a_file_of_marks_is_refused(tmp_path, save):
    path = save(HEADER + GOOD)
    for sources, expected in [
        ([tmp_path], "is a folder"),
        ([tmp_path / "absent.csv"], "no such file"),
        ([path, path], "given twice"),
        ([], "nothing to read"),
        ([{"image": ["a"]}], "A dict cannot be read"),
    ]:
        with pytest.raises(InputError, match=expected):
            read_marks(sources)


@pytest.mark.parametrize(
    "options", [{"columns": {"label": "text"}}, {"units": "inches"}, {"image_size": (0, 4)}]
)
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError):
        ReadOptions(**options)


def test_an_id_repeated_in_another_file_names_both_places(save):
    files = [save(HEADER + GOOD, name) for name in ("one.csv", "two.csv")]

    with pytest.raises(InputError, match=r"two.csv, row 2: the id 'p1' is repeated.*one.csv, row 2"):
        read_marks(files)


def test_the_row_that_keeps_a_repeated_id_does_not_depend_on_order(load):
    rows = ["p,a,ann,dog,0.1,0.2\n", "p,a,ann,cat,0.1,0.2\n", "p,a,ann,ant,oops,0.2\n"]

    for order in permutations(rows):
        loaded = load(HEADER + "".join(order), skip_bad=True)

        assert loaded.marks["text"].to_list() == ["cat"]
        assert loaded.rejected.height == 2


def test_limits_are_inclusive_and_count_over_all_files():
    full = pl.DataFrame({"image": ["a"] * 10_000 + ["b"], "text": "é" * 1_000})
    more = full.head(1)

    assert read_marks([full]).marks.height == 10_001
    with pytest.raises(InputError, match="data frame 1, row 1: the image 'a' has 10001 marks"):
        read_marks([full, more])
    beside = full.head(10_000).with_columns(image=pl.lit("c"))
    assert set(read_marks([full, more, beside], ReadOptions(skip_bad=True)).marks["image"]) == {"b", "c"}


def test_marks_from_the_api_meet_the_same_rules():
    table = pl.DataFrame(
        {
            "id": [None, None, "p", "p", None, None],
            "image": ["a", "", "a", "a", "a", "a"],
            "annotator": "ann",
            "text": ["dog", "dog", "fox", "cat", "dog", "dog"],
            "x": [0.5, 0.5, None, None, 412.0, float("nan")],
            "y": [0.5, 0.5, None, None, 0.5, 0.5],
        }
    )

    found = [(index, cause[:12]) for index, cause in check_marks(table).rows()]

    assert found == [(1, "the image is"), (2, "the id 'p' i"), (4, "x is 412.0, "), (5, "x is 'NaN', ")]
    assert check_marks(table.head(1)).is_empty()
    assert check_marks(table.clear()).is_empty()


def test_a_stray_quote_is_found_far_into_a_long_file(refusal):
    content = "image,text\n" + 'a,"big, red dog"\n' * 40_000 + 'a,"big" and "red"\n'

    assert "row 40002: a quote opens a cell" in refusal(content)
