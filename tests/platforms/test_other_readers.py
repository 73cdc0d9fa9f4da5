"""Each reader beside another library's reading of the same files, which that library wrote where it can."""

import json
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from pycocotools import mask as masks
from pycocotools.coco import COCO

from benchmarks.inputs.clicks import HEIGHT, WIDTH, Click
from benchmarks.inputs.exports import write_export
from natvocab.formats import ReadOptions, read_marks

pytestmark = pytest.mark.trainers

CLASSES = ["dog", "traffic light", "café table"]


def ours(path, **options):
    marks = read_marks([path], ReadOptions(**options)).marks
    edges = (
        pl.col("x_min") * WIDTH,
        pl.col("y_min") * HEIGHT,
        pl.col("x_max") * WIDTH,
        pl.col("y_max") * HEIGHT,
    )
    return marks.select(pl.col("image").str.split("/").list.last(), "text", *edges).rows()


def theirs(dataset):
    return [
        (Path(path).name, dataset.classes[number], *box)
        for path, _, found in dataset
        for number, box in zip(found.class_id, found.xyxy.tolist(), strict=True)
    ]


def assert_same(first, second, within=0.01):
    assert len(first) == len(second) >= 20
    for one, other in zip(sorted(first), sorted(second), strict=True):
        assert one[:2] == other[:2] and one[2:] == pytest.approx(other[2:], abs=within)


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    import supervision as sv

    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    rng, found = np.random.default_rng(0), {}
    for number in range(8):
        Image.new("RGB", (WIDTH, HEIGHT)).save(path := f"images/{number}.jpg")
        starts = np.stack([rng.permutation(80)[:number] * 5, rng.integers(0, 300, number)], axis=1)
        boxes = np.hstack([starts, starts + rng.integers(20, 300, (number, 2))])
        found[path] = sv.Detections(boxes.astype(float), class_id=rng.integers(0, 3, number))
    return sv.DetectionDataset(CLASSES, list(found), found)


def test_supervision_agrees_on_voc_but_for_counting_from_one(dataset):
    dataset.as_pascal_voc(annotations_directory_path="Annotations")

    read = theirs(dataset.from_pascal_voc("images", "Annotations"))

    assert_same(ours("Annotations"), [(*one[:2], one[2] + 1, one[3] + 1, *one[4:]) for one in read])


def test_supervision_agrees_on_yolo(dataset):
    dataset.as_yolo(annotations_directory_path="labels", data_yaml_path="data.yaml")

    assert_same(ours("data.yaml"), theirs(dataset.from_yolo("images", "labels", "data.yaml")))


@pytest.mark.parametrize(("corners", "options"), [(7, {}), (4, {"is_obb": True})])
def test_supervision_agrees_on_yolo_segments_and_oriented_boxes(dataset, corners, options):
    rng = random.Random(0)
    Path("labels").mkdir()
    Path("data.yaml").write_text(f"names: {json.dumps(CLASSES)}")
    for number in range(8):
        lines = (f"{at} {' '.join(f'{rng.random():.6f}' for _ in range(2 * corners))}" for at in range(3))
        Path(f"labels/{number}.txt").write_text("\n".join(lines))

    assert_same(ours("."), theirs(dataset.from_yolo("images", "labels", "data.yaml", **options)))


def test_supervision_agrees_on_labelme(dataset):
    dataset.as_labelme(annotations_directory_path="labels")

    assert_same(ours("labels"), theirs(dataset.from_labelme("images", "labels")))


def test_supervision_agrees_on_createml(dataset):
    dataset.as_createml(annotations_path="createml.json")

    assert_same(ours("createml.json"), theirs(dataset.from_createml("images", "createml.json")))


@pytest.fixture
def clicks():
    rng = random.Random(0)
    return [
        Click(
            id, f"{id // 6}.jpg", id // 3, rng.choice(CLASSES), rng.randrange(9, 700), rng.randrange(9, 500)
        )
        for id in range(30)
    ]


def test_globox_agrees_on_voc(clicks, tmp_path):
    from globox import AnnotationSet

    path = write_export("voc", clicks, tmp_path) / "Annotations"

    read = [
        (one.image_id, box.label, *box.ltrb)
        for one in AnnotationSet.from_pascal_voc(path)
        for box in one.boxes
    ]
    assert_same(ours(path), read)


def test_pycocotools_agrees_on_results_that_are_only_masks(clicks, tmp_path):
    truth, results = COCO(write_export("coco", clicks, tmp_path)), []
    for at, one in enumerate(truth.dataset["annotations"]):
        picture = np.zeros((HEIGHT, WIDTH), np.uint8, order="F")
        picture[at * 3 : 200 + at, 5 * at : 300], picture[HEIGHT - 1 - at, 400 + at] = 1, 1
        encoded = masks.encode(picture)
        outline = encoded | {"counts": encoded["counts"].decode()}
        results.append({"image_id": one["image_id"], "category_id": one["category_id"], "score": 0.5})
        results[-1]["segmentation"] = outline
    (path := tmp_path / "results.json").write_text(json.dumps(results))

    truth.dataset["info"] = {}
    read = [
        (truth.imgs[one["image_id"]]["file_name"], truth.cats[one["category_id"]]["name"], x, y, x + w, y + h)
        for one in truth.loadRes(str(path)).anns.values()
        for x, y, w, h in [one["bbox"]]
    ]
    assert_same(ours(path, read_predictions=True), read)
