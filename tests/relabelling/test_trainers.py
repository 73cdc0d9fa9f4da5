"""Other tools' own readers, on what `convert` and `relabel` write."""

from pathlib import Path

import pytest
from PIL import Image
from pycocotools.coco import COCO

pytestmark = pytest.mark.trainers

MARKS = """image,image_uri,text,x,y,x_min,y_min,x_max,y_max
a.jpg,a.jpg,poodle,,,20,10,120,60
a.jpg,a.jpg,truck,150,80,,,,
b.jpg,b.jpg,banana,50,50,,,,
"""
DOG, TRUCK = [20, 10, 120, 60], [145, 78, 155, 82]


@pytest.fixture
def converted(run):
    for name in ("a.jpg", "b.jpg"):
        Image.new("RGB", (200, 100)).save(name)
    Path("marks.csv").write_text(MARKS)
    run("build marks.csv --classes classes.txt --out out")
    run("convert out --to yolo --to coco --click-box 0.05")


def contents(dataset):
    return {
        Path(path).name: {
            dataset.classes[number]: pytest.approx(box, abs=0.51)
            for number, box in zip(found.class_id, found.xyxy.tolist(), strict=True)
        }
        for path, _, found in dataset
    }


def test_supervision_loads_yolo_and_coco_and_yolo_relabelled(converted, run):
    from supervision import DetectionDataset

    Path("fewer.txt").write_text("animal\n")
    run("relabel out/data.yaml --classes fewer.txt --out new/data.yaml")

    yolo, new = (
        DetectionDataset.from_yolo(f"{at}/images", f"{at}/labels", f"{at}/data.yaml") for at in ("out", "new")
    )
    for dataset in (yolo, DetectionDataset.from_coco(".", "out/coco.json")):
        assert dataset.classes == ["Vehicle", "Dog", "Person"]
        assert contents(dataset) == {"a.jpg": {"Dog": DOG, "Vehicle": TRUCK}, "b.jpg": {}}
    assert contents(new) == {"a.jpg": {"animal": DOG}, "b.jpg": {}}


def test_pycocotools_draws_boxes_and_clicks(converted):
    from matplotlib import pyplot

    coco = COCO("out/coco.json")

    coco.showAnns(coco.dataset["annotations"], draw_bbox=True)

    assert len(pyplot.gca().collections[0].get_paths()) == 2
