"""The VGG Image Annotator's JSON and CSV, versions 1 and 2."""

from collections.abc import Iterable, Mapping
from math import degrees
from typing import Any

import msgspec
import polars as pl

from natvocab.formats.platforms.outlines import Box, Point, around_ellipse, around_points
from natvocab.formats.platforms.work import NO_OUTLINE, Export, Shape, Work, records_of
from natvocab.submissions.addresses import without_secrets

_HEADERS = ("filename", "region_shape_attributes", "region_attributes")


class _Outline(msgspec.Struct, gc=False):
    name: str | None = None
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    cx: float | None = None
    cy: float | None = None
    r: float | None = None
    rx: float | None = None
    ry: float | None = None
    theta: float | None = None
    all_points_x: list[float] | None = None
    all_points_y: list[float] | None = None


class _Region(msgspec.Struct, gc=False):
    shape_attributes: _Outline
    region_attributes: dict[str, Any] | None = None


class _Image(msgspec.Struct, gc=False):
    filename: str
    regions: list[_Region | None] | dict[str, _Region | None]


_decode_image = msgspec.json.Decoder(_Image, strict=False).decode
_decode_outline = msgspec.json.Decoder(_Outline, strict=False).decode
_decode_fields = msgspec.json.Decoder(dict[str, Any]).decode


def read_json(records: Iterable[tuple[int, msgspec.Raw]]) -> Export:
    export = Export("VIA")

    def add(record: msgspec.Raw) -> None:
        image = _decode_image(record)
        work = _work_on(image.filename)
        for region in image.regions if isinstance(image.regions, list) else image.regions.values():
            if region is not None:
                _add_region(export, work, region.shape_attributes, region.region_attributes or {})
        export.works.append(work)

    export.add_each(records, add)
    return export


def read_csv(table: pl.DataFrame, rows: Iterable[int]) -> Export:
    export = Export("VIA")
    works: dict[str | None, Work] = {}

    def add(row: tuple[str | None, ...]) -> None:
        name, outline, fields = row
        place, texts = _decode_outline(outline or ""), _decode_fields(fields or "{}")
        work = works.get(name) or _work_on(name or "")
        _add_region(export, work, place, texts)
        if name not in works:  # only now, since `add_each` takes back what a bad row added
            export.works.append(works.setdefault(name, work))

    export.add_each(records_of(table, _HEADERS, rows), add)
    return export


def _work_on(name: str) -> Work:
    name = without_secrets(name.strip())
    return Work(image=name, uri=name, shapes=[])


def _add_region(export: Export, work: Work, outline: _Outline, fields: Mapping[str, Any]) -> None:
    if (place := _place(outline)) is None:
        # An image without regions has a row with an empty outline.
        export.left_out[NO_OUTLINE] += outline.name is not None
        return
    shape = Shape(None, fields, None, *place)
    shape.is_outlined = bool(outline.all_points_x)
    for field, value in fields.items():
        if value.__class__ is not str:
            _sort_out(export, shape, fields)
            export.fields.update(field for field, value in fields.items() if value and isinstance(value, str))
            break
        if value:
            export.fields.add(field)
    work.shapes.append(shape)


def _sort_out(export: Export, shape: Shape, fields: Mapping[str, Any]) -> None:
    """Keep the fields that hold text. Ticked boxes are a mapping, and the first one is the label."""
    shape.texts = {field: value for field, value in fields.items() if isinstance(value, str)}
    for field, value in fields.items():
        if isinstance(value, dict) and (ticked := [option for option in value if value[option]]):
            shape.name(field, ticked)
            shape.label = shape.label or ticked[0]
        elif isinstance(value, int | float | list):
            export.left_out["region attributes that are not text"] += 1


def _place(shape: _Outline) -> Box | Point | None:
    if shape.cx is not None and shape.cy is not None:
        if shape.rx is not None and shape.ry is not None:
            return around_ellipse(shape.cx, shape.cy, shape.rx, shape.ry, degrees(shape.theta or 0))
        return (
            (shape.cx, shape.cy) if shape.r is None else around_ellipse(shape.cx, shape.cy, shape.r, shape.r)
        )
    if shape.x is not None and shape.y is not None and shape.width is not None and shape.height is not None:
        return shape.x, shape.y, shape.x + shape.width, shape.y + shape.height
    return around_points(shape.all_points_x, shape.all_points_y or []) if shape.all_points_x else None
