"""Clicks as small boxes in the formats of training sets and of Amazon's crowds. See `exports.py`."""

from collections.abc import Sequence
from typing import Any
from xml.sax.saxutils import escape

from benchmarks.inputs.clicks import HEIGHT, REACH, WIDTH, Click, as_csv, as_json, corners, groups

Files = dict[str, Any]

_SIDE = 2 * REACH
_SIZE = {"width": WIDTH, "height": HEIGHT}


def _stem(image: Sequence[Click]) -> str:
    return image[0].image.rpartition(".")[0] or image[0].image


def _numbers(clicks: Sequence[Click]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(one.text or "none" for one in clicks))}


def _box(click: Click) -> dict[str, float]:
    left, top = corners(click)[0]
    return {"left": left, "top": top, "width": _SIDE, "height": _SIDE}


def voc(clicks: Sequence[Click]) -> Files:
    def drawn(click: Click) -> str:
        (left, top), _, (right, bottom), _ = corners(click)
        return (
            f"\t<object>\n\t\t<name>{escape(click.text)}</name>\n\t\t<pose>Unspecified</pose>\n"
            "\t\t<truncated>0</truncated>\n\t\t<difficult>0</difficult>\n"
            f"\t\t<bndbox>\n\t\t\t<xmin>{left}</xmin>\n\t\t\t<ymin>{top}</ymin>\n\t\t\t<xmax>{right}</xmax>\n"
            f"\t\t\t<ymax>{bottom}</ymax>\n\t\t</bndbox>\n\t</object>\n"
        )

    return {
        f"Annotations/{_stem(image)}.xml": f"<annotation>\n\t<folder>images</folder>\n"
        f"\t<filename>{image[0].image}</filename>\n\t<source><database>Unknown</database></source>\n"
        f"\t<size><width>{WIDTH}</width><height>{HEIGHT}</height><depth>3</depth></size>\n"
        f"\t<segmented>0</segmented>\n{''.join(map(drawn, image))}</annotation>\n"
        for image in groups(clicks, "image")
    }


def yolo(clicks: Sequence[Click]) -> Files:
    numbers = _numbers(clicks)
    size = f"{_SIDE / WIDTH:.9f} {_SIDE / HEIGHT:.9f}"
    return {"data.yaml": f"train: images\nnames: {as_json(list(numbers))}\n"} | {
        f"labels/{_stem(image)}.txt": "".join(
            f"{numbers[one.text or 'none']} {one.x / WIDTH:.9f} {one.y / HEIGHT:.9f} {size}\n"
            for one in image
        )
        for image in groups(clicks, "image")
    }


def labelme_json(clicks: Sequence[Click]) -> Files:
    def document(image: Sequence[Click]) -> str:
        shapes = [
            {"label": one.text, "points": corners(one)[::2], "group_id": None, "description": "",
             "shape_type": "rectangle", "flags": {}, "mask": None}
            for one in image
        ]  # fmt: skip
        return as_json(
            {"version": "5.4.1", "flags": {}, "shapes": shapes, "imagePath": image[0].image,
             "imageData": None, "imageHeight": HEIGHT, "imageWidth": WIDTH}
        )  # fmt: skip

    return {f"{_stem(image)}.json": document(image) for image in groups(clicks, "image")}


def createml(clicks: Sequence[Click]) -> Files:
    images = [
        {"image": image[0].image, "annotations": [
            {"label": one.text, "coordinates": {"x": one.x, "y": one.y, "width": _SIDE, "height": _SIDE}}
            for one in image]}
        for image in groups(clicks, "image")
    ]  # fmt: skip
    return {"annotations.json": as_json(images)}


def panoptic(clicks: Sequence[Click]) -> Files:
    numbers, images = _numbers(clicks), list(enumerate(groups(clicks, "image")))
    document = {
        "images": [{"id": id, "file_name": image[0].image, **_SIZE} for id, image in images],
        "annotations": [
            {"image_id": id, "file_name": f"{_stem(image)}.png", "segments_info": [
                {"id": one.id, "category_id": numbers[one.text or "none"], "iscrowd": 0,
                 "bbox": list(_box(one).values()), "area": _SIDE**2} for one in image]}
            for id, image in images
        ],
        "categories": [{"id": id, "name": name, "isthing": 1} for name, id in numbers.items()],
    }  # fmt: skip
    return {"panoptic.json": as_json(document)}


def mturk(clicks: Sequence[Click]) -> Files:
    rows = (
        {"HITId": f"H{work[0].image}", "Title": "Draw boxes", "AssignmentId": f"3A{work[0].id:028}",
         "WorkerId": f"A{work[0].annotator:013}", "AssignmentStatus": "Approved",
         "SubmitTime": "Sat Jan 02 09:50:26 PST 2027", "Input.image_url": work[0].image,
         "Answer.annotatedResult.boundingBoxes": [_box(one) | {"label": one.text} for one in work],
         "Answer.annotatedResult.inputImageProperties.height": HEIGHT,
         "Answer.annotatedResult.inputImageProperties.width": WIDTH}
        for work in groups(clicks, "image", "annotator")
    )  # fmt: skip
    return {"batch.csv": as_csv(rows)}


def sagemaker(clicks: Sequence[Click]) -> Files:
    numbers = _numbers(clicks)

    def line(image: Sequence[Click]) -> str:
        ids = [numbers[one.text or "none"] for one in image]
        boxes = [{"class_id": id, **_box(one)} for id, one in zip(ids, image, strict=True)]
        about = {
            "objects": [{"confidence": 0.09}] * len(image), "type": "groundtruth/object-detection",
            "class-map": {id: one.text for id, one in zip(ids, image, strict=True)},
            "human-annotated": "yes", "creation-date": "2027-01-02T09:50:26.791233", "job-name": "job",
        }  # fmt: skip
        result = {"image_size": [{**_SIZE, "depth": 3}], "annotations": boxes}
        return as_json({"source-ref": f"s3://bucket/{image[0].image}", "job": result, "job-metadata": about})

    return {"output.manifest": "".join(f"{line(image)}\n" for image in groups(clicks, "image"))}
