"""Small inputs in the shape of public bug reports, each built as a user would."""

import json

import polars as pl
import pytest
from click.testing import CliRunner

import natvocab
from natvocab.cli import main
from tests.clicks import DATA, DOG

FAULTS = DATA.parent / "faults"
pytestmark = pytest.mark.skipif(not FAULTS.exists(), reason="The faulty inputs are absent")

PLACE = ("text", "x", "y")
A_DOG = [("dog", 0.2, 0.3)]
FAR_APART = [("dog", 0.05, 0.05, "o1"), ("dog", 0.95, 0.95, "o2")]
CORNERS = ("x_min", "y_min", "x_max", "y_max")

# The arguments of `build`, some columns of points.csv, and their rows.
POINTS = [
    ("corners-x1.csv", (*PLACE, "object"), FAR_APART),
    ("bbox.jsonl --image-size 1000x500", (*PLACE, "object"), FAR_APART),
    ("corner-size.csv --image-size 1000x500", CORNERS, [(0.1, 0.2, 0.5, 0.6), (0.2, 0.3, 0.4, 0.5)]),
    ("size-columns.csv", PLACE, A_DOG),
    ("coco-fractions.json", PLACE, [("dog", 0.8, 0.7)]),
    ("coco-zero-box.json", PLACE, [("dog", 0.35, 0.5)]),
    ("coco-rotation.json", CORNERS, [(0.45, 0.1, 0.55, 0.9)]),
    ("coco-typed-attribute.json --text-field name", ("text",), [("puppy",)]),
    ("coco-panoptic.json", PLACE, A_DOG),
    ("coco-scored.json --read-predictions", ("text", "score"), [("dog", 0.9), ("person", 0.9)]),
    ("lvis-synset.json", ("entity",), [("n02534734",)]),
    ("bracket-senses.csv", ("entity",),
        [("n01791625",), ("n02879718",), ("n03336839",), ("n02534734",), ("n07795751",)]),
    ("label-codes.csv", ("entity", "status"),
        [*[(None, "code")] * 3, ("n02012849", "resolved"), (DOG, "resolved")]),
    ("ls-taxonomy.json --text-field species", ("text",), [("duck",)]),
    ("ls-coco.json plain.csv --match-file-names", ("image",), [("a.jpg",)] * 2),
    ("zooniverse-dropdown.csv", ("text",), [("duck",)]),
    ("mturk.csv", (*PLACE, "annotator"), [("dog", 0.2, 0.3, "W1"), ("car", 0.8, 0.7, "W1")]),
    ("voc.xml", PLACE, A_DOG),
    ("labelme-folder", PLACE, A_DOG),
    ("output.manifest", PLACE, A_DOG),
    ("cvat-video.xml", PLACE, A_DOG),
    ("image-name-nfd.csv", ("image", "object"), [("café.jpg", "o1")] * 2),
    ("western-codepage.csv --encoding cp1252", ("annotator", "text"), [("José", "café table")]),
]  # fmt: skip


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(FAULTS)

    def build(arguments, code=0):
        result = CliRunner().invoke(main, ["build", *arguments.split(), "--out", str(tmp_path)])
        assert result.exit_code == code, result.output
        return result.output

    return build


@pytest.mark.parametrize(("arguments", "columns", "rows"), POINTS, ids=[one[0] for one in POINTS])
def test_the_points_are_right(build, tmp_path, arguments, columns, rows):
    build(arguments)

    assert pl.read_csv(tmp_path / "points.csv").select(columns).rows() == rows


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ("coco-zero-box.json", 0, "left out shapes without a point, box or outline: 1"),
        ("coco-scored.json", 1, "pass --read-predictions"),
        ("label-codes.csv", 0, "3 points with a code or a number for a name"),
        ("same-export-a.json same-export-b.json", 0, "share 1 image ('a.jpg') and 1 annotator"),
        ("western-codepage.csv", 1, "With --encoding cp1252 it reads 'a.jpg;José;café table"),
    ],
)
def test_the_output_says_what_it_should(build, arguments, code, said):
    assert said in build(arguments, code)


def test_two_weak_guesses_do_not_outvote_a_sure_one():
    objects = natvocab.build(FAULTS / "detector-scores.csv").objects

    assert objects.select("image", "entity").rows() == [("a.jpg", DOG), ("b.jpg", DOG)]


def test_shapes_on_a_tasks_two_images_stay_apart():
    assert natvocab.build(FAULTS / "ls-two-images.json").points["image"].n_unique() == 2


def test_a_crowd_and_an_empty_image_stay_in_coco(tmp_path):
    (path,) = natvocab.convert(natvocab.build(FAULTS / "coco-crowd.json"), "coco", tmp_path).paths

    written = json.loads(path.read_bytes())
    assert sorted(one["iscrowd"] for one in written["annotations"]) == [0, 1]
    assert [one["file_name"] for one in written["images"]] == ["a.jpg", "empty.jpg"]
