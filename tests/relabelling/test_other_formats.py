import json
from pathlib import Path

import pytest

from benchmarks.inputs.clicks import Click
from benchmarks.inputs.exports import write_export
from natvocab.formats import ReadOptions, read_marks

CLICKS = [
    Click(1, "a.jpg", 1, "poodle", 200, 150),
    Click(2, "a.jpg", 1, "banana", 400, 300),
    Click(3, "b.jpg", 1, "truck", 600, 450),
]


def marks(path):
    return read_marks([path], ReadOptions(image_size=(800, 600))).marks["text", "x"].rows()


@pytest.mark.parametrize("name", ["voc", "yolo", "labelme-json", "createml"])
def test_what_is_relabelled_reads_as_the_same_boxes_under_the_classes(run, name):
    old = write_export(name, CLICKS, Path("old"))

    run(f"relabel {old} --classes classes.txt --out {(new := Path('new', *old.parts[1:]))}")

    assert marks(new) == [("Dog", 0.25), ("Vehicle", 0.75)]


def test_only_the_labels_of_a_labelme_file_change(run):
    shapes = [{"flags": {"label": True}, "label": "poodle", "points": [[1.50, 2]]}]
    before = json.dumps({"shapes": shapes, "imagePath": "a.jpg", "imageData": "AAAA"}, indent=2)
    Path("a.json").write_text(before)

    run("relabel a.json --classes classes.txt --out b.json")

    assert Path("b.json").read_text() == before.replace("poodle", "Dog")


def test_a_darknet_folder_gets_new_numbers_and_names(run):
    Path("old/obj").mkdir(parents=True)
    Path("old/obj.names").write_text("poodle\nbanana\n")
    Path("old/obj/a.txt").write_text("1 0.5 0.5 0.1 0.1\n0 0.25 0.5 0.1 0.1\n")

    run("relabel old --classes classes.txt --out new")

    assert Path("new/obj.names").read_text() == "Vehicle\nDog\nPerson\n"
    assert Path("new/obj/a.txt").read_text() == "1 0.25 0.5 0.1 0.1\n"


@pytest.mark.parametrize(
    ("name", "named"), [("mturk", "MTurk"), ("sagemaker", "SageMaker"), ("coco-panoptic", "panoptic")]
)
def test_a_format_that_is_not_relabelled_is_named(run, name, named):
    old = write_export(name, CLICKS, Path("old"))

    assert named in run(f"relabel {old} --classes classes.txt --out {old.name}", 1)


def test_a_zip_is_to_be_unpacked(run):
    Path("old.zip").write_bytes(b"PK\3\4")

    assert "Unpack it" in run("relabel old.zip --classes classes.txt --out new", 1)
