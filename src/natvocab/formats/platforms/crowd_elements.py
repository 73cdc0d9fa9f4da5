"""What Amazon's Crowd HTML Elements answer, in MTurk and in SageMaker Ground Truth, in pixels."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from natvocab.formats.platforms.outlines import around_points
from natvocab.formats.platforms.work import NO_OUTLINE, NO_TEXTS, WHOLE_IMAGE, Boxes, Shape

MASKS = "masks that are pictures"
SHAPE_LISTS = ("boundingBoxes", "keypoints", "polygons", "polylines", "lines")


class _Vertex(msgspec.Struct, gc=False):
    x: float
    y: float


class Drawn(msgspec.Struct, gc=False):
    """A box, a keypoint, or a polygon or line."""

    label: str | int | None = None
    left: float | None = None
    top: float = 0
    width: float = 0
    height: float = 0
    x: float | None = None
    y: float = 0
    w: float = 0
    vertices: list[_Vertex] | None = None


class _Box(msgspec.Struct, gc=False):
    label: str
    left: float
    top: float
    width: float
    height: float


class Size(msgspec.Struct, gc=False):
    width: float | None = None
    height: float | None = None


class Answer(msgspec.Struct, gc=False, rename="camel"):
    """One element's answer."""

    bounding_boxes: list[Drawn] | None = None
    keypoints: list[Drawn] | None = None
    polygons: list[Drawn] | None = None
    polylines: list[Drawn] | None = None
    lines: list[Drawn] | None = None
    input_image_properties: Size | None = None
    labeled_image: msgspec.Raw = msgspec.Raw()


Form = dict[str, msgspec.Raw]  # each element's answer, by the element's name

decode_drawn = msgspec.json.Decoder(list[Drawn], strict=False).decode
_decode_boxes = msgspec.json.Decoder(list[_Box]).decode
_decode_answer = msgspec.json.Decoder(Answer, strict=False).decode


def is_object(raw: msgspec.Raw) -> bool:
    return memoryview(raw)[0] == ord("{")


def read_form(form: Form, left_out: Counter[str]) -> tuple[list[Shape], Size]:
    shapes, size = [], Size()
    for raw in form.values():
        answer = _decode_answer(raw) if is_object(raw) else Answer()
        lists = (answer.bounding_boxes, answer.keypoints, answer.polygons, answer.polylines, answer.lines)
        for drawn in filter(None, lists):
            shapes += shapes_of(drawn, left_out, are_outlines=drawn is answer.polygons)
        if all(one is None for one in lists):
            left_out[MASKS if len(answer.labeled_image) else WHOLE_IMAGE] += 1
        size = answer.input_image_properties or size
    return shapes, size


def plain_boxes(drawn: str) -> Boxes | None:
    """None unless each in a JSON list is a box with a label."""
    try:
        boxes = _decode_boxes(drawn)
    except msgspec.ValidationError:
        return None
    edges = [edge for one in boxes for edge in (one.left, one.top, one.width, one.height)]
    return Boxes([one.label for one in boxes], edges, by_size=True) if boxes else None


def shapes_of(drawn: Iterable[Drawn], left_out: Counter[str], *, are_outlines: bool) -> list[Shape]:
    shapes = []
    for one in drawn:
        label = None if one.label is None else str(one.label)
        if (left := one.left) is not None:
            shapes.append(Shape(None, NO_TEXTS, label, left, one.top, left + one.width, one.top + one.height))
        elif one.x is not None and not one.width and not one.w:
            shapes.append(Shape(None, NO_TEXTS, label, one.x, one.y))
        elif one.vertices:
            box = around_points([vertex.x for vertex in one.vertices], [vertex.y for vertex in one.vertices])
            shapes.append(Shape(None, NO_TEXTS, label, *box, is_outlined=are_outlines))
        else:
            left_out[NO_OUTLINE] += 1
    return shapes
