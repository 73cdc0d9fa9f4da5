"""From a platform's shapes to a table of marks."""

import os.path
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from natvocab.formats.options import SIZE, ReadOptions
from natvocab.formats.platforms.addresses import is_url
from natvocab.formats.platforms.texts import LABEL, column_of, text_columns
from natvocab.formats.platforms.work import Clicks, Export, Shape, Work
from natvocab.formats.sheet import as_text
from natvocab.formats.tables.geometry import DECIMALS, settle_geometry
from natvocab.formats.tables.image_sizes import with_sizes
from natvocab.formats.tables.part import all_but
from natvocab.formats.tables.rules import COORDINATES, POINT, Rule, breaches, geometry_rules, mark_columns
from natvocab.marks import BOX

# A mark on an image of unknown size keeps its place in these attributes.
PIXELS = ("pixel_x", "pixel_y")
OTHER_NAMES = "other_names"

_NO_CLICKS = Clicks("", [], [], [])
_SIDES = ("width", "height")


@dataclass(frozen=True)
class Marked:
    """`marks` has MARK_SCHEMA and attributes, and `owners` has each one's row in `works`."""

    marks: pl.DataFrame
    owners: pl.Series
    works: pl.DataFrame  # the image and annotator of each of the export's works
    left_out: Counter[str]


def marks_table(
    export: Export, fields: Sequence[str], folder: Path | None = None, options: ReadOptions | None = None
) -> Marked:
    """Images are looked for in `folder`, if there is one. An annotator that the platform omits is null."""
    works = export.works
    shapes = list(chain.from_iterable([work.shapes for work in works]))
    clicks = [work.clicks or _NO_CLICKS for work in works]
    counts = [len(work.shapes) for work in works] + [len(one.xs) for one in clicks]
    owners = pl.Series(np.repeat(np.tile(np.arange(len(works)), 2), counts), dtype=pl.Int64)
    drawn = pl.concat([_shapes_table(shapes, fields), _clicks_table(clicks, fields)], how="diagonal")
    described = _works_table(works, folder, options or ReadOptions())
    filled = [column.name for column in described if column.count() or column.name in _SIDES]
    table = described[filled][owners].hstack(drawn)
    table = _in_fractions(table, export.in_percent)
    if len(outside := breaches(table, _on_the_image(has_boxes=BOX[0] in table))["index"]):
        kept = all_but(outside, len(table))
        table, owners = table.filter(kept), owners.filter(kept)

    attributes = [name for name in (*SIZE, "file_name", LABEL, OTHER_NAMES, *PIXELS) if name in table]
    marks = table.select(*mark_columns(table), *(name for name in attributes if table[name].count()))
    left_out = export.left_out + Counter({"shapes that lie outside their image": len(outside)})
    return Marked(settle_geometry(marks), owners, described["image", "annotator"], left_out)


@cache
def _on_the_image(*, has_boxes: bool) -> list[Rule]:
    return geometry_rules(COORDINATES if has_boxes else POINT, outside="")


def _works_table(works: Sequence[Work], folder: Path | None, options: ReadOptions) -> pl.DataFrame:
    uris = {uri: _reachable(uri, folder) for uri in {work.uri for work in works}}
    table = pl.DataFrame(
        [
            pl.Series("image", [work.image for work in works], pl.String).str.strip_chars(),
            pl.Series("annotator", [work.annotator for work in works], pl.String),
            pl.Series("image_uri", [uris[work.uri] for work in works], pl.String),
            pl.Series("file_name", [work.file_name for work in works], pl.String),
            pl.Series("width", [work.width for work in works], pl.Float64),
            pl.Series("height", [work.height for work in works], pl.Float64),
        ]
    )
    sides = pl.col(_SIDES)
    table = table.with_columns(pl.when(pl.all_horizontal(sides.is_finite() & (sides > 0))).then(sides))
    if folder is not None and table["width"].has_nulls():
        table = table.with_columns(sides.fill_null(sides.max().over("image")))
        table = with_sizes(table, options.allowing(folder))
    return table.with_columns(as_text(table[name.removeprefix("image_")]).alias(name) for name in SIZE)


def _reachable(uri: str | None, folder: Path | None) -> str | None:
    if not uri or is_url(uri):
        return uri or None
    for place in () if folder is None else (f"{folder}/{uri}", f"{folder}/images/{uri}"):
        if os.path.isfile(place):  # noqa: PTH113  (Path.is_file raises for a name that is too long)
            return os.path.normpath(place)
    return None


def _shapes_table(shapes: Sequence[Shape], fields: Sequence[str]) -> pl.DataFrame:
    text, others = text_columns(shapes, fields)
    right = column_of([shape.right for shape in shapes], pl.Float64())
    columns = {
        "id": column_of([shape.id for shape in shapes], pl.String()),
        "text": text,
        OTHER_NAMES: others,
        "left": column_of([shape.left for shape in shapes], pl.Float64()),
        "top": column_of([shape.top for shape in shapes], pl.Float64()),
        "right": right,
        "bottom": column_of([shape.bottom for shape in shapes], pl.Float64()) if right.count() else right,
    }
    if list(fields) != [LABEL]:
        columns[LABEL] = column_of([shape.label or None for shape in shapes], pl.String())
    return pl.DataFrame(columns)


def _clicks_table(clicks: Sequence[Clicks], fields: Sequence[str]) -> pl.DataFrame:
    names = (one.names if one.field in fields else [""] * len(one.xs) for one in clicks)
    return pl.DataFrame(
        {
            "text": list(chain.from_iterable(names)),
            "left": list(chain.from_iterable(one.xs for one in clicks)),
            "top": list(chain.from_iterable(one.ys for one in clicks)),
        },
        {"text": pl.String, "left": pl.Float64, "top": pl.Float64},
    )


def _in_fractions(table: pl.DataFrame, in_percent: bool) -> pl.DataFrame:
    width, height = (pl.lit(100.0),) * 2 if in_percent else (pl.col("width"), pl.col("height"))
    left, top, right, bottom = (pl.col(name) for name in ("left", "top", "right", "bottom"))
    is_box = right.is_not_null()
    edges = zip(BOX, (left, top, right, bottom), (width, height) * 2, strict=True)
    corners = edges if table["right"].count() else ()
    table = table.with_columns(
        pl.when(~is_box).then(left / width).round(DECIMALS).alias("x"),
        pl.when(~is_box).then(top / height).round(DECIMALS).alias("y"),
        *(pl.when(is_box).then(edge / side).round(DECIMALS).alias(name) for name, edge, side in corners),
    )
    if in_percent or not table["width"].has_nulls():
        return table
    # Without a place, an image's marks would all count as names for one object.
    unplaced = width.is_null()
    centres = [(low + high.fill_null(low)) / 2 for low, high in ((left, right), (top, bottom))]
    x, y = (as_text(table.select(pl.when(unplaced).then(centre.round(2))).to_series()) for centre in centres)
    return table.with_columns(x.alias(PIXELS[0]), y.alias(PIXELS[1]), object="at " + x + " " + y)
