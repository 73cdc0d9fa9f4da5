"""Real files from each platform, against the readings that come with them."""

import polars as pl
import pytest
from PIL import Image

from natvocab.errors import InputError
from natvocab.formats import read_marks

MAN, SHIRT = ("1", "man", 0.3989, 0.6788), ("1", "t-shirt", 0.4132, 0.5966)
BOXES = [MAN, ("2", "rollercoaster", 0.8183, 0.1914), ("2", "rocks", 0.9240, 0.8038)]
POINTS = [SHIRT, ("2", "wooden fence", 0.1823, 0.6730)]


def readings(marks):
    return marks.select("annotator", "text", pl.col("x", "y").round(4)).rows()


@pytest.mark.parametrize(
    ("name", "count", "named", "expected"),
    [
        ("label-studio/points.export.json", 6, 5, POINTS),
        ("label-studio/points.webhooks.jsonl", 6, 5, POINTS),
        ("label-studio/points.export-min.json", 6, 3, [SHIRT]),
        ("label-studio/points.export.csv", 6, 3, [SHIRT]),
        ("label-studio/boxes.export.json", 5, 5, BOXES),
        ("label-studio/boxes.api-tasks.json", 5, 5, BOXES),
        ("label-studio/boxes.webhooks.jsonl", 5, 5, BOXES),
        ("label-studio/boxes.export-min.json", 5, 2, [MAN]),
        ("label-studio/boxes.export.csv", 5, 2, [MAN]),
        ("label-studio/concurrent.webhooks.jsonl", 1, 1, [("1", "v7", 0.4036, 0.6152)]),
        ("label-studio/bulk-created.webhook.json", 3, 2, [("1", "Orange shirt", 0.4036, 0.6152)]),
        # Each point of a `points` shape is a mark: 12 shapes give 18, and 7 give 10.
        ("cvat/project.xml", 18, 3, [("project", "0003", 0.25, 0.375)]),
        ("cvat/task.xml", 10, 10, [("task", "plate", 0.5509, 0.7499)]),
        ("zooniverse/classifications.csv", 23, 14, [("annotator-1", "Eyes", 0.4380, 0.2851)]),
        ("zooniverse/caesar-extractor.json", 1, 0, [("1", "", 0.4511, 0.3897)]),
        ("zooniverse/caesar-extractor.v2-assembled.json", 3, 3, [("1", "Eyes", 0.4380, 0.2851)]),
        ("labelme/img1.xml", 2, 2, [("annotator-1", "window", 0.4305, 0.4672),
                                    ("annotator-2", "license plate", 0.5891, 0.8798)]),
        ("labelme/parts.xml", 7, 7, [("anonymous", "b1", 0.1765, 0.3182)]),
        ("coco/lvis-instances.json", 17, 17,
         [("lvis-instances", "bow_(decorative_ribbons)", 0.6677, 0.4578)]),
        ("coco/person-instances.json", 4, 4, [("person-instances", "person", 0.6096, 0.5131)]),
        ("visual-genome/objects.json", 177, 177, [("objects", "clock", 0.5756, 0.4342)]),
    ],
)  # fmt: skip
def test_a_sample_gives_its_stated_reading(samples, name, count, named, expected):
    marks = read_marks([samples / name]).marks

    assert (len(marks), (marks["text"] != "").sum()) == (count, named)
    assert set(expected) <= set(readings(marks))


def test_images_of_one_name_in_three_subsets_stay_apart(samples):
    assert read_marks([samples / "cvat/project.xml"]).marks["image"].n_unique() == 6


def test_visual_genome_keeps_all_191_names_and_takes_its_list_of_images_as_an_input(samples):
    marks = read_marks(sorted((samples / "visual-genome").iterdir())).marks

    assert len(marks) + marks["other_names"].str.split("; ").list.len().sum() == 191


@pytest.mark.parametrize("name", ["demo.json", "demo.csv"])
def test_via_takes_sizes_from_the_images_beside_it(samples, save, name):
    path = save((samples / "via" / name).read_bytes(), name)
    Image.new("L", (600, 400)).save(path.with_name("adutta_swan.jpg"))
    Image.new("L", (600, 394)).save(path.with_name("wikimedia_death_of_socrates.jpg"))

    marks = read_marks([path]).marks

    assert len(marks) == 4
    assert ("demo", "Plato", 0.38, 0.6409) in readings(marks)


def test_via_without_sizes_keeps_its_pixels(samples):
    marks = read_marks([samples / "via/via1-quoting.csv"]).marks

    assert (len(marks), (marks["text"] != "").sum()) == (12, 9)
    assert marks.filter(text='red "dot"').select("pixel_x", "pixel_y", "x").row(0) == ("51", "37", None)


@pytest.mark.parametrize("name", ["job-27.annotations.json", "update-task.webhook.json"])
def test_a_piece_of_cvats_api_points_to_the_connector(samples, name):
    with pytest.raises(InputError, match="natvocab connect cvat"):
        read_marks([samples / "cvat" / name])
