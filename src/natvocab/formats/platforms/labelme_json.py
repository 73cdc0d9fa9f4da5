"""The JSON of the labelme program and its forks: a file an image. `labelme.py` reads MIT's LabelMe."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import dist

import msgspec

from natvocab.formats.picture_headers import displayed_size
from natvocab.formats.platforms.outlines import around_ellipse, around_points
from natvocab.formats.platforms.work import NO_OUTLINE, NO_TEXTS, WHOLE_IMAGE, Boxes, Export, Shape, works_on
from natvocab.submissions.addresses import file_name

LABELME = "labelme JSON"

_USUAL_START = re.compile(rb'\{\s*"version": ?"[^"]*",\s*"flags": ?\{\},\s*"shapes": ?\[')
_OUTLINES = (None, "polygon", "mask")


class _Shape(msgspec.Struct, gc=False):
    label: str | int | None
    points: list[tuple[float, float]]
    shape_type: str | None = None  # a polygon, in old files
    group_id: int | str | None = None
    description: str | None = None
    score: float | None = None  # X-AnyLabeling's


class _File(msgspec.Struct, gc=False, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None
    image_data: msgspec.Raw = msgspec.Raw(b"null")
    flags: Mapping[str, object] | None = None


_decode = msgspec.json.Decoder(_File, strict=False).decode


def read_usual(data: bytes) -> Export | None:
    """A file that starts as the program writes it needs no look at its other keys."""
    return read_labelme(data) if _USUAL_START.match(data) else None


def read_labelme(data: bytes) -> Export:
    export = Export(LABELME, has_fixed_labels=False)
    export.add_each([(1, data)], lambda data: _add_image(export, _decode(data)))
    return export


def _add_image(export: Export, file: _File) -> None:
    shapes: list[Shape] = []
    groups: dict[object, Shape] = {}
    rectangles, polygons = Boxes([], []), Boxes([], [], are_outlined=True)
    for given in file.shapes:
        if given.group_id is None and given.score is None and not given.description and given.label:
            if given.shape_type == "rectangle" and len(points := given.points) == 2:
                rectangles.labels.append(str(given.label))
                rectangles.edges += points[0] + points[1]
                continue
            if given.shape_type == "polygon" and len(given.points) > 1:
                polygons.labels.append(str(given.label))
                polygons.edges += around_points(*zip(*given.points, strict=True))
                continue
        if not given.points:
            export.left_out[NO_OUTLINE] += 1
        for shape in _shapes(given):
            if given.description:
                export.add_attributes(shape, {"description": given.description})
            # The pieces of one object, such as a sofa on both sides of a person, share a label and a group.
            is_piece = given.group_id is not None and shape.right is not None
            whole = groups.setdefault((given.label, given.group_id), shape) if is_piece else shape
            if whole is shape:
                shapes.append(shape)
            else:
                _extend(whole, shape)
    if file.flags and (chosen := sum(map(bool, file.flags.values()))):
        export.left_out[WHOLE_IMAGE] += chosen
    width, height = (file.image_width, file.image_height) if file.image_width else _embedded_size(file)
    path = (file.image_path or "").replace("\\", "/")
    export.works += works_on(
        shapes,
        boxes=tuple(one for one in (rectangles, polygons) if one.labels),
        image=file_name(path),
        uri=path,
        width=width,
        height=height,
        is_empty=not file.shapes,
    )


def _embedded_size(file: _File) -> tuple[float | None, float | None]:
    """Old versions write no size, but the picture itself."""
    with suppress(msgspec.DecodeError):
        return displayed_size(io.BytesIO(msgspec.json.decode(file.image_data, type=bytes)))
    return None, None


def _shapes(given: _Shape) -> Iterator[Shape]:
    label, points, kind = "" if given.label is None else str(given.label), given.points, given.shape_type
    if kind in ("point", "points") or len(points) <= 1:
        for x, y in points:
            yield Shape(None, NO_TEXTS, label, x, y, score=given.score)
        return
    if kind == "circle":  # its centre, and a point on its rim
        box = around_ellipse(*points[0], dist(*points[:2]), dist(*points[:2]))
    else:
        box = around_points(*zip(*points, strict=True))
    yield Shape(None, NO_TEXTS, label, *box, is_outlined=kind in _OUTLINES, score=given.score)


def _extend(whole: Shape, piece: Shape) -> None:
    xs = [whole.left, piece.left, whole.right or 0, piece.right or 0]
    ys = [whole.top, piece.top, whole.bottom or 0, piece.bottom or 0]
    whole.left, whole.top, whole.right, whole.bottom = around_points(xs, ys)
