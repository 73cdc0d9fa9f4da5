"""What `convert` writes to train on: COCO and YOLO."""

# ruff: noqa: F811  (the fixtures are imported)

import json
from pathlib import Path

import polars as pl
import pytest
import yaml
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import natvocab
from tests.relabelling.conftest import here, run  # noqa: F401

CROWDED = {
    "images": [
        {"id": 7, "file_name": "a.jpg", "width": 100, "height": 100},
        {"id": 8, "file_name": "empty.jpg", "width": 640, "height": 480},
    ],
    "categories": [{"id": 1, "name": "people"}, {"id": 2, "name": "poodle"}],
    "annotations": [
        {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 90, 50], "iscrowd": 1, "segmentation": []},
        {"id": 2, "image_id": 7, "category_id": 2, "segmentation": [[10, 60, 30, 60, 30, 90]], "iscrowd": 0},
    ],
}


def labels(folder="out"):
    paths = Path(folder, "labels").rglob("*.txt")
    return {path.relative_to(f"{folder}/labels").as_posix(): path.read_text() for path in paths}


def names(folder="out"):
    return yaml.safe_load(Path(folder, "data.yaml").read_text())["names"]


def clicks(*images, text="dog", **columns):
    table = {"image": images, "text": text, "x": 0.5, "y": 0.5, "image_width": 200, "image_height": 100}
    return natvocab.build(pl.DataFrame(table | columns))


def test_crowds_and_empty_images_come_through_a_folder_under_its_own_list(run):
    Path("in.json").write_text(json.dumps(CROWDED))
    Path("list.txt").write_text("Vehicle\nDog\nPeople\n")
    assert "outlines, read as the boxes around them: 1" in run("build in.json --classes list.txt --out out")

    output = run("convert out --to coco --to yolo")

    coco = COCO("out/coco.json")
    assert [list(one.values())[1:] for one in coco.imgs.values()] == [
        ["a.jpg", 100, 100],
        ["empty.jpg", 640, 480],
    ]
    assert sorted((one["category_id"], one["iscrowd"]) for one in coco.anns.values()) == [(2, 0), (3, 1)]
    assert names() == {0: "Vehicle", 1: "Dog", 2: "People"}
    assert labels() == {"a.txt": "1 0.200000 0.750000 0.200000 0.300000\n", "empty.txt": ""}
    assert "Outlines that became boxes: 1." in output and "Left out crowds, in YOLO: 1" in output


def test_an_image_is_not_empty_if_another_input_marks_it(run):
    Path("in.json").write_text(json.dumps(CROWDED))
    Path("more.csv").write_text("image,text\nempty.jpg,dog\n")

    assert natvocab.build("in.json").empty_images.rows() == [("empty.jpg", "640", "480", None)]
    assert natvocab.build(["in.json", "more.csv"]).empty_images.is_empty()


def test_clicks_have_boxes_that_score_or_are_left_out():
    result = clicks("a.jpg", "b.jpg", x=[0.5, 0.0])

    converted = natvocab.convert(result, ["coco", "yolo"], "out")

    coco = COCO("out/coco.json")
    assert [one["bbox"] for one in coco.anns.values()] == [[95, 47.5, 10, 5], [0, 47.5, 5, 5]]
    scoring = COCOeval(coco, coco.loadRes([one | {"score": 1} for one in coco.anns.values()]), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)
    assert labels()["a.txt"] == "0 0.500000 0.500000 0.050000 0.050000\n"
    assert "Clicks that became boxes of 5% of the image's width and height: 2." in converted.notes[0]
    assert (
        natvocab.convert(result, "coco", "out", click_box=0).left_out["objects that were only clicked"] == 2
    )
    with pytest.raises(natvocab.InputError, match="nothing to train on"):
        natvocab.convert(result, "yolo", "out", click_box=0)


def test_an_image_whose_objects_have_no_place_is_not_taught_as_empty():
    converted = natvocab.convert(clicks("a.jpg", "b.jpg", x=[0.5, None], y=[0.5, None]), "yolo", "out")

    assert list(labels()) == ["a.txt"]
    assert converted.left_out["images on which no object with a class is left"] == 1


def test_file_names_are_relative_and_label_files_are_inside_and_distinct():
    files = {
        "/data/upload/3/0a1b2c3d-1.jpg": "1.jpg",
        "https://example.com/all/a/2.jpg?size=9": "a/2.jpg",
        "https://example.com/all/b/2.jpg": "b/2.jpg",
        "../../up.jpg": "up.jpg",
        "C:\\photos\\win.jpg": "win.jpg",
        "day\\3.jpg": "day/3.jpg",
        "SAME.jpg": "SAME.jpg",
        "same.jpg": "same-2.jpg",
        "same.png": "same.png",
        "same.txt/images/new\nline": "same.txt/images/new_line",
        "x" * 300 + ".jpg": "x" * 196 + ".jpg",
    }

    natvocab.convert(clicks(*files), ["coco", "yolo"], "deep/er/out")

    assert [one["file_name"] for one in COCO("deep/er/out/coco.json").imgs.values()] == [
        files[one] for one in sorted(files)
    ]
    placed = dict(pl.read_csv("deep/er/out/image-files.csv").rows())
    assert placed["same.png"] == "images/same-3.png"
    assert placed["same.txt/images/new\nline"] == "images/same.txt_/images_/new_line.jpg"
    assert set(labels("deep/er/out")) == {
        one[len("images/") :].rpartition(".")[0] + ".txt" for one in placed.values()
    }
    assert len(labels("deep/er/out")) == len(files)
    assert [path.name for at in ("deep", "deep/er") for path in Path(at).iterdir()] == ["er", "out"]


def test_images_on_this_machine_are_linked_and_each_is_trained_or_validated_on():
    images = [f"{number}.jpg" for number in range(40)]
    for name in images[1:]:
        Path(name).write_text(name)

    converted = natvocab.convert(clicks(*images, image_uri=images), "yolo", "out")

    trained, validated = (Path(f"out/{split}.txt").read_text().split() for split in ("train", "val"))
    assert sorted(trained + validated) == sorted(f"./images/{name}" for name in images)
    assert 0 < len(validated) < 10
    assert Path("out/images/7.jpg").read_text() == "7.jpg"
    assert "1 of 40 are not there, such as 0.jpg" in converted.notes[-1]


def test_the_users_own_images_stay_and_a_rebuild_takes_only_natvocabs_files(run):
    Path("marks.csv").write_text("image,image_uri,text,x,y\na.jpg,a.jpg,dog,0.5,0.5\nb.jpg,b.jpg,dog,0.5,0.5")
    run("build marks.csv --out out")
    Path("out/images").mkdir()
    for name in ("a.jpg", "b.jpg", "out/images/a.jpg"):
        Path(name).write_text(name)
    run("convert out --to yolo")
    run("convert out --to yolo --size 1")
    Path("marks.csv").write_text("image,text\nc.jpg,cat\n")

    run("build marks.csv --out out")

    assert [path.read_text() for path in Path("out/images").iterdir()] == ["out/images/a.jpg"]
    assert not Path("out/labels").exists() and Path("b.jpg").read_text() == "b.jpg"


def test_any_name_stays_text_in_the_yaml():
    listed = ["dog", "no", "007", 'a: "b" # \\c', "\N{DOG}\u200d\ufffex"]

    natvocab.convert(clicks("a.jpg"), "yolo", "out", classes=listed)

    assert list(names().values()) == natvocab.read_classes(listed).rows["name"].to_list()


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [([1, 0], {0: "dog", 1: "cat"}), ([2, 1], {0: "dog", 1: "cat"}), ([18, 3], {0: "cat", 1: "dog"})],
)
def test_yolo_keeps_the_lists_numbers_unless_they_have_gaps(numbers, expected):
    listed = pl.DataFrame({"number": numbers, "name": ["cat", "dog"]})

    converted = natvocab.convert(clicks("a.jpg"), ["yolo", "coco"], "out", classes=listed)

    assert names() == expected and expected[int(labels()["a.txt"].split()[0])] == "dog"
    assert list(COCO("out/coco.json").cats) == numbers
    assert any("gaps" in note for note in converted.notes) == (18 in numbers)


def test_a_releases_class_keeps_its_yolo_number_when_another_goes(run):
    for name, texts in (("v1", ["cat", "cat", "dog"]), ("v2", ["dog"] * 3)):
        clicks("a", "b", "c", text=texts).write("out")
        run(f"release create {name} out")

    run("convert out --to yolo --release v2")

    assert names() == {0: "unused 0", 1: "dog"}


def test_label_sets_follow_the_list_and_skos_reads_back_as_it(run):
    rows = "number,name,entity,parent,synonyms\n4,pet,n02084071 n02121620,,fur baby\n9,zx-9,,pet,\n"
    Path("list.csv").write_text(rows)
    clicks("a.jpg").write("out")

    run("convert out --classes list.csv --to skos --to cvat --to label-studio --to parquet")

    assert natvocab.read_classes("out/vocabulary.ttl").rows.equals(natvocab.read_classes("list.csv").rows)
    assert [one["name"] for one in json.loads(Path("out/cvat-labels.json").read_text())] == ["pet", "zx-9"]
    assert 'value="zx-9"' in Path("out/label-studio.xml").read_text()
    assert pl.read_parquet("out/objects.parquet")["cast_name"].to_list() == ["pet"]
    assert "not both" in run("convert out --classes list.csv --size 1 --to coco", 2)
