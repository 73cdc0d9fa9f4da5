"""Names with no images: as input to `build`, and through `map_names`."""

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab import InputError
from natvocab.cli import main
from natvocab.formats import ReadOptions, read_marks


@pytest.fixture
def file(tmp_path):
    def file(content, name="names.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return file


NAMES = ["zebra", "salt, coarse", "image", '5" nail', "zebra", "text", *["cat", "ant"] * 5]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n\n"])
def test_a_text_file_has_a_name_a_line_and_keeps_its_order(file, ending, encoding):
    path = file(ending.join(NAMES).encode(encoding), "names.TXT")

    assert natvocab.build(path).points["text"].to_list() == NAMES


def test_a_text_file_with_headers_is_still_a_table(file):
    assert read_marks([file("image\ttext\na.jpg\tdog\n", "a.txt")]).marks["image"].to_list() == ["a.jpg"]


@pytest.mark.parametrize(
    "content",
    [
        "text,count\ndog,1200\npuppies,3\ndogs,5\n",
        'Our labels\n\nCount;Text\n1.200;dog\n3,0;puppies\n\n"5";dogs\n',
        'text,count,source\ndog,"1,200",a\npuppies,3.0,b\ndogs, 5,c\ncat,0,d\n',
    ],
)
def test_counts_weigh_names_without_adding_rows(file, content):
    result = natvocab.build(file(content))

    assert result.vocabulary.select("name", "points").rows() == [("dog", 1205), ("puppy", 3)]
    assert result.summary["counts"]["points"] == result.funnel["points"][-1] == 1208
    assert len(result.points) <= 4


def test_counts_survive_the_folder_and_rank_the_review(file, tmp_path):
    path = file("name,n\nqzxv,2\nwvqz,900000000\ndog,7\n")
    natvocab.build(path, columns={"text": "name", "count": "n"}).write(tmp_path / "out")

    loaded = natvocab.load(tmp_path / "out")

    assert loaded.review.select("text", "points").rows() == [("wvqz", 900_000_000), ("qzxv", 2)]
    assert loaded.vocabulary["points"].to_list() == [7]


def test_among_annotations_a_count_is_an_attribute(file):
    assert natvocab.build(file("image,text,count\na,dog,9\n")).vocabulary["points"].to_list() == [1]


@pytest.mark.parametrize("count", ["-1", "2.5", "many", "", "99999999999999999999"])
def test_a_bad_count_is_named_by_its_row(file, count):
    path = file(f"text,count\ndog,1\ncat,{count}\n")

    with pytest.raises(InputError, match=r"row 3: the count is .*whole number"):
        read_marks([path])
    assert read_marks([path], ReadOptions(skip_bad=True)).marks["text"].to_list() == ["dog"]


@pytest.mark.parametrize("header", ["source file", "Photo No", "worker", "rater", "x1", "cx"])
def test_annotations_that_lack_an_image_column_are_no_list(file, header):
    with pytest.raises(InputError, match="'image' is missing"):
        read_marks([file(f"{header},text\n1,dog\n")])


def test_a_dataset_takes_no_list(file):
    with pytest.raises(InputError, match="list of names"):
        read_marks([file("text\ndog\n")], for_dataset=True)


@pytest.mark.parametrize("kind", [list, iter, pl.Series])
def test_names_are_mapped_row_for_row(kind):
    mapped = natvocab.map_names(kind(["zebras", None, "Dog", " ", "zebras", "qzxv", "text"]))

    assert mapped["text"].to_list() == ["zebras", None, "Dog", " ", "zebras", "qzxv", "text"]
    assert mapped["name"].to_list()[:6] == ["zebra", None, "dog", None, "zebra", None]
    assert mapped["status"].to_list()[1::2] == ["no-answer", "no-answer", "unrecognized"]
    assert natvocab.map_names([]).schema == mapped.schema


def test_a_pandas_series_gives_a_frame_with_its_index():
    names = pd.Series(["cats", float("nan"), "dogs"], index=[7, 7, 2], dtype="category")

    assert natvocab.map_names(names).index.to_list() == [7, 7, 2]
    assert natvocab.map_names(names)["name"].fillna("-").to_list() == ["cat", "-", "dog"]


@pytest.mark.parametrize(
    ("content", "argument", "flag"),
    [
        ("image,thing\na,dog\n", 'columns={"text": "HEADER"}', "--column text=HEADER"),
        ("image,text\na,dog\n,cat\n", "skip_bad=True", "--skip-bad"),
        ("image,text,x,y\na,dog,300,200\n", "image_size=(WIDTH, HEIGHT)", "--image-size WIDTHxHEIGHT"),
    ],
)
def test_errors_name_arguments_in_python_and_flags_in_a_command(file, tmp_path, content, argument, flag):
    with pytest.raises(InputError) as caught:
        natvocab.build(file(content))

    assert argument in str(caught.value)
    assert "--" not in str(caught.value)
    assert (
        flag in CliRunner().invoke(main, ["build", str(file(content)), "--out", str(tmp_path / "o")]).output
    )


def test_a_list_with_classes_is_a_crosswalk_weighed_by_its_counts(file):
    result = natvocab.build(
        file("text,count\nsofa,4\npoodle,30\ngiraffe,2\ndogs,5\n"), classes=["dog", "couch"]
    )

    assert result.points["cast_name"].to_list() == ["couch", "dog", None, "dog"]
    assert result.class_counts.select("points", "objects").rows() == [(35, 35), (4, 4)]
    assert result.summary["class_list"]["objects_without_class"] == 2
    assert natvocab.map_names(["giraffe", "sofa"], ["dog", "couch"])["cast_name"].to_list() == [None, "couch"]
