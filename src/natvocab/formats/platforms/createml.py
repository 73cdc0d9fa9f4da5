"""Create ML's object detection: for each image, boxes by their centres in pixels. It gives no sizes."""

from collections.abc import Iterable

import msgspec

from natvocab.formats.platforms.work import NO_TEXTS, Boxes, Export, Shape, works_on

CREATEML = "CreateML"

# Apple's documents spell the keys in several ways.
IMAGE_KEYS = ("image", "imagefilename", "imageFilename", "filename", "path")
BOX_KEYS = ("annotations", "annotation")


class _Box(msgspec.Struct, gc=False):
    x: float
    y: float
    width: float
    height: float


class _Annotation(msgspec.Struct, gc=False):
    label: str | int
    coordinates: _Box
    confidence: float | None = None


class _Image(msgspec.Struct, gc=False, rename={"camel": "imageFilename"}):
    image: str | None = None
    imagefilename: str | None = None
    camel: str | None = None
    filename: str | None = None
    path: str | None = None
    annotations: list[_Annotation] | None = None
    annotation: list[_Annotation] | None = None


_decode = msgspec.json.Decoder(_Image, strict=False).decode


def read_createml(records: Iterable[tuple[int, msgspec.Raw]]) -> Export:
    export = Export(CREATEML, units=None)
    export.add_each(records, lambda record: _add_image(export, _decode(record)))
    return export


def _add_image(export: Export, given: _Image) -> None:
    if not (name := given.image or given.imagefilename or given.camel or given.filename or given.path):
        raise ValueError("it names no image")
    shapes, boxes = [], Boxes([], [])
    for one in given.annotations or given.annotation or ():
        box = one.coordinates
        x, y, across, down = box.x, box.y, box.width / 2, box.height / 2
        edges = x - across, y - down, x + across, y + down
        if one.confidence is None:
            boxes.labels.append(str(one.label))
            boxes.edges += edges
        else:
            shapes.append(Shape(None, NO_TEXTS, str(one.label), *edges, score=one.confidence))
    export.works += works_on(shapes, boxes=(boxes,) * bool(boxes.labels), image=name, uri=name)
