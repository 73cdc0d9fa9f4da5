"""The same clicks, written as each platform would export them. For timing and testing the readers.

A format that has boxes but no points gets a small box around each click.
"""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from benchmarks.inputs import datasets
from benchmarks.inputs.clicks import HEIGHT, REACH, WIDTH, Click, as_csv, as_json, corners, groups

_TIME = "2027-01-02T09:50:26.791233Z"
_SIZE = {"original_width": WIDTH, "original_height": HEIGHT}


def _percent(click: Click) -> dict[str, float]:
    return {"x": click.x / WIDTH * 100, "y": click.y / HEIGHT * 100, "width": 0.5405405405405406}


def label_studio_result(clicks: Iterable[Click]) -> list[dict[str, Any]]:
    return [
        {**_SIZE, "image_rotation": 0, "value": _percent(click) | more, "id": f"r{click.id:09}",
         "from_name": control, "to_name": "image", "type": kind, "origin": "manual"}
        for click in clicks
        for control, kind, more in (("point", "keypoint", {}), ("name", "textarea", {"text": [click.text]}))
    ]  # fmt: skip


def _label_studio(clicks: Sequence[Click]) -> str:
    def task(image: list[Click]) -> str:
        annotations = [
            {"id": work[0].id, "completed_by": work[0].annotator, "result": label_studio_result(work),
             "was_cancelled": False, "created_at": _TIME, "updated_at": _TIME, "task": image[0].id}
            for work in groups(image, "annotator")
        ]  # fmt: skip
        return as_json({"id": image[0].id, "annotations": annotations, "data": {"image": image[0].image}})

    return f"[{','.join(map(task, groups(clicks, 'image')))}]"


def _short_rows(clicks: Sequence[Click]) -> Iterator[dict[str, Any]]:
    tasks = {image[0].image: image[0].id for image in groups(clicks, "image")}
    for work in groups(clicks, "image", "annotator"):
        names = [click.text for click in work]
        yield {
            "image": work[0].image, "id": tasks[work[0].image],
            "point": [_percent(click) | _SIZE for click in work],
            "name": names if len(names) > 1 else names[0], "annotator": work[0].annotator,
            "annotation_id": work[0].id, "created_at": _TIME, "updated_at": _TIME, "lead_time": 13.083,
        }  # fmt: skip


def _cvat(clicks: Sequence[Click]) -> str:
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>',
        "  <meta><task><labels><label><name>thing</name><attributes><attribute><name>name</name>"
        "<input_type>text</input_type></attribute></attributes></label></labels></task></meta>",
    ]
    for number, image in enumerate(groups(clicks, "image")):
        lines.append(f'  <image id="{number}" name="{image[0].image}" width="{WIDTH}" height="{HEIGHT}">')
        lines += (
            f'    <points label="thing" source="manual" occluded="0" points="{one.x},{one.y}" z_order="0">\n'
            f'      <attribute name="name">{escape(one.text)}</attribute>\n    </points>'
            for one in image
        )
        lines.append("  </image>")
    return "\n".join([*lines, "</annotations>\n"])


def _zooniverse(clicks: Sequence[Click]) -> str:
    size = {"clientWidth": 400, "clientHeight": 300, "naturalWidth": WIDTH, "naturalHeight": HEIGHT}
    metadata = {"source": "api", "started_at": _TIME, "finished_at": _TIME, "subject_dimensions": [size]}

    def row(work: list[Click]) -> dict[str, Any]:
        marks = [
            {
                "x": one.x,
                "y": one.y,
                "tool": 0,
                "frame": 0,
                "details": [{"value": one.text}],
                "tool_label": "Thing",
            }
            for one in work
        ]
        return {
            "classification_id": work[0].id, "user_name": f"user-{work[0].annotator}",
            "user_id": work[0].annotator, "workflow_id": 1, "created_at": "2027-01-02 09:50:26 UTC",
            "metadata": metadata,
            "annotations": [{"task": "T0", "task_label": "Name things", "value": marks}],
            "subject_data": {work[0].image: {"retired": None}}, "subject_ids": work[0].image,
        }  # fmt: skip

    return as_csv(map(row, groups(clicks, "image", "annotator")))


def _via_region(click: Click) -> dict[str, Any]:
    return {
        "shape_attributes": {"name": "point", "cx": click.x, "cy": click.y},
        "region_attributes": {"name": click.text},
    }


def _via_json(clicks: Sequence[Click]) -> str:
    return as_json(
        {
            f"{image[0].image}-1": {
                "filename": image[0].image,
                "size": -1,
                "regions": list(map(_via_region, image)),
            }
            for image in groups(clicks, "image")
        }
    )


def _via_csv(clicks: Sequence[Click]) -> str:
    return as_csv(
        {"filename": one.image, "file_size": -1, "file_attributes": {}, "region_count": len(image),
         "region_id": number, "region_shape_attributes": _via_region(one)["shape_attributes"],
         "region_attributes": {"name": one.text}}
        for image in groups(clicks, "image")
        for number, one in enumerate(image)
    )  # fmt: skip


def _labelme(image: Sequence[Click]) -> str:
    objects = (
        f"<object><name>{escape(one.text)}</name><deleted>0</deleted><verified>0</verified>"
        f"<date>02-Jan-2027 09:50:26</date><id>{one.id}</id>"
        f"<polygon><username>user-{one.annotator}</username>"
        + "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in corners(one))
        + "</polygon></object>"
        for one in image
    )
    return (
        f"<annotation><filename>{image[0].image}</filename>{''.join(objects)}"
        f"<imagesize><nrows>{HEIGHT}</nrows><ncols>{WIDTH}</ncols></imagesize></annotation>"
    )


def _coco(clicks: Sequence[Click]) -> str:
    images = {name: number for number, name in enumerate(dict.fromkeys(one.image for one in clicks), 1)}
    names = {name: number for number, name in enumerate(dict.fromkeys(one.text for one in clicks), 1)}
    return as_json(
        {
            "images": [{"id": id, "file_name": name, "width": WIDTH, "height": HEIGHT}
                       for name, id in images.items()],
            "annotations": [
                {"id": one.id, "image_id": images[one.image], "category_id": names[one.text], "iscrowd": 0,
                 "segmentation": [[side for corner in corners(one) for side in corner]],
                 "area": 4 * REACH**2, "bbox": [*corners(one)[0], 2 * REACH, 2 * REACH]}
                for one in clicks
            ],
            "categories": [{"id": id, "name": name} for name, id in names.items()],
        }
    )  # fmt: skip


def _visual_genome(clicks: Sequence[Click]) -> dict[str, str]:
    def described(one: Click) -> dict[str, Any]:
        (x, y), side = corners(one)[0], 2 * REACH
        return {
            "synsets": ["entity.n.01"],
            "h": side,
            "object_id": one.id,
            "names": [one.text],
            "w": side,
            "y": y,
            "x": x,
        }

    images = list(enumerate(groups(clicks, "image"), 1))
    return {
        "objects.json": as_json(
            [{"image_id": id, "objects": list(map(described, image))} for id, image in images]
        ),
        "image_data.json": as_json([{"image_id": id, "width": WIDTH, "height": HEIGHT} for id, _ in images]),
    }


def _manynames(clicks: Sequence[Click]) -> str:
    rows = (
        {"vg_object_id": id, "vg_image_id": id, "vg_obj_name": image[0].text, "domain": "home",
         "responses": repr(dict(Counter(one.text for one in image)))}
        for id, image in enumerate(groups(clicks, "image"), 1)
    )  # fmt: skip
    return as_csv(rows, "\t")


def _xlsx(clicks: Sequence[Click]) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, Click._fields)
        for row, click in enumerate(clicks, 1):
            sheet.write_row(row, 0, click._replace(x=round(click.x / WIDTH, 7), y=round(click.y / HEIGHT, 7)))
    return file.getvalue()


# Each format's files by name. The first is the one to read, or else the whole folder.
FORMATS: dict[str, Callable[[Sequence[Click]], dict[str, Any]]] = {
    "label-studio-json": lambda clicks: {"export.json": _label_studio(clicks)},
    "label-studio-json-min": lambda clicks: {"export.json": as_json(list(_short_rows(clicks)))},
    "label-studio-csv": lambda clicks: {"export.csv": as_csv(_short_rows(clicks))},
    "cvat": lambda clicks: {"annotations.xml": _cvat(clicks)},
    "zooniverse": lambda clicks: {"classifications.csv": _zooniverse(clicks)},
    "via-json": lambda clicks: {"via.json": _via_json(clicks)},
    "via-csv": lambda clicks: {"via.csv": _via_csv(clicks)},
    "labelme": lambda clicks: {f"{image[0].id}.xml": _labelme(image) for image in groups(clicks, "image")},
    "coco": lambda clicks: {"instances.json": _coco(clicks)},
    "visual-genome": _visual_genome,
    "manynames": lambda clicks: {"manynames.tsv": _manynames(clicks)},
    "xlsx": lambda clicks: {"marks.xlsx": _xlsx(clicks)},
    "voc": datasets.voc,
    "yolo": datasets.yolo,
    "labelme-json": datasets.labelme_json,
    "createml": datasets.createml,
    "coco-panoptic": datasets.panoptic,
    "mturk": datasets.mturk,
    "sagemaker": datasets.sagemaker,
}
FOLDERS = ("labelme", "voc", "yolo", "labelme-json")


def write_export(name: str, clicks: Sequence[Click], folder: Path) -> Path:
    """Write one format's files, and return the path to read."""
    folder.mkdir(parents=True, exist_ok=True)
    files = FORMATS[name](clicks)
    for file, content in files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder if name in FOLDERS else folder / next(iter(files))
