"""The marks' strings as integers, worked out once for the objects and for every analysis."""

from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Ints, Longs, starts_of
from natvocab.marks import string_codes

NO_NAME = -1


class Codes(NamedTuple):
    """`annotator`, `name` and `object_row` have a row a mark. `by_object` lists each object's marks."""

    image_starts: Longs
    annotator: Ints
    annotators: pl.Series
    name: Ints  # a row of `names`, or NO_NAME for an empty text
    names: pl.Series  # the distinct texts, by `as_typed`, sorted
    object_row: Longs  # a row of the objects table
    by_object: Longs
    object_starts: Longs

    @property
    def object_count(self) -> int:
        return len(self.object_starts) - 1


def as_typed(texts: pl.Series) -> pl.Series:
    """The form in which typed names are counted and compared."""
    return texts.str.strip_chars().str.to_lowercase()


def encode(marks: pl.DataFrame, numbers: Ints) -> Codes:
    """An image's marks are together, and `numbers` has each mark's object, from 0 within its image."""
    sizes = marks["image"].rle().struct.field("len").to_numpy()
    image_starts = starts_of(sizes)
    objects = np.maximum.reduceat(numbers, image_starts[:-1]) + 1 if len(sizes) else sizes
    object_row = np.repeat(starts_of(objects)[:-1], sizes) + numbers
    annotators, typed = (pl.Enum(marks[column].unique().sort()) for column in ("annotator", "text"))
    lowered = as_typed(typed.categories).replace("", None)
    return Codes(
        image_starts,
        marks["annotator"].cast(annotators).to_physical().cast(pl.Int32).to_numpy(writable=True),
        annotators.categories,
        string_codes(lowered)[marks["text"].cast(typed).to_physical().to_numpy()],
        lowered.drop_nulls().unique().sort(),
        object_row,
        # A stable sort keeps each object's marks in canonical order, so that float sums never vary.
        np.argsort(object_row, kind="stable"),
        starts_of(np.bincount(object_row)),
    )


def object_numbers(marks: pl.DataFrame) -> Ints:
    """Number each image's objects in the order of their first marks. An image's marks are together."""
    keys = pl.DataFrame({"image": marks["image"].rle_id(), "object": string_codes(marks["object"])})
    first_marks = (
        keys.with_row_index().select(pl.first("index").over("image", "object")).to_series().to_numpy()
    )
    count = np.cumsum(first_marks == np.arange(len(marks)))
    sizes = np.bincount(keys["image"].to_numpy())
    return np.asarray(count[first_marks] - np.repeat(count[starts_of(sizes)[:-1]], sizes), np.int32)
