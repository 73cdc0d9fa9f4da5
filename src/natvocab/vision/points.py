"""Labelled points with their features: what refinement and zero-shot learning work on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Flags, Ints, Longs
from natvocab.errors import InputError
from natvocab.marks import string_codes
from natvocab.vision.embedded import Embedded
from natvocab.vision.features import Features


class Points(NamedTuple):
    """`entity` is a row of the ontology. `image` codes mean nothing but same or different."""

    features: Features
    entity: Ints
    image: Ints

    def at(self, rows: Longs | Flags) -> "Points":
        return Points(self.features[rows], self.entity[rows], self.image[rows])


class Looked(NamedTuple):
    """The points whose images could be used, their rows of `marks`, and the images that could not."""

    points: Points
    marks: pl.DataFrame
    skipped: pl.DataFrame


def look_at(
    marks: pl.DataFrame, entity: Ints, wanted: Flags, embed: Callable[[pl.DataFrame], Embedded]
) -> Looked:
    """Embed the wanted marks. One without an `image_uri` takes that of another mark on its image."""
    uri = pl.col("image_uri")
    marks = marks.with_columns(uri.fill_null(uri.min().over("image"))).filter(wanted)
    embedded = embed(marks)
    points = Points(embedded.features, entity[wanted], string_codes(marks["image"]))
    return Looked(points.at(embedded.found), marks.filter(embedded.found), embedded.skipped)


def require_some(looked: Looked) -> Looked:
    """When every image is skipped, the fault is in the set-up and not in an image."""
    if looked.marks.is_empty() and len(looked.skipped):
        uri, cause = looked.skipped.select("image_uri", "cause").row(0)
        raise InputError("No image can be used.\n" + (f"{uri}: {cause}" if uri else cause))
    return looked


def rows_by_value(values: Ints | Longs) -> dict[int, Longs]:
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
