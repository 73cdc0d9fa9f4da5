"""Which class each of a dataset's labels went to."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.arrays import Longs

_KEYS = ("text", "cast_name")
TALLIED = (*_KEYS, "cast_relation", "cast_confidence")


def tally(casts: pl.DataFrame, counts: NDArray[Any], weights: Longs | None) -> pl.DataFrame:
    """Rows of TALLIED with their `points`, and the `annotations` that those stand for. Tallies add up."""
    annotations = counts.astype(np.int64) if weights is None else counts * weights
    used = casts.select(TALLIED).with_columns(annotations=annotations).filter(pl.col("annotations") > 0)
    return used.group_by(TALLIED).agg(pl.sum("annotations"), points=pl.len().cast(pl.Int64))


def mapping_table(tallied: pl.DataFrame) -> pl.DataFrame:
    """For each text and class, its points' commonest relation and median confidence."""
    points, confidence = pl.col("points"), pl.col("cast_confidence")
    relations = tallied.group_by(*_KEYS, "cast_relation").agg(points.sum(), pl.sum("annotations"))
    commonest = pl.col("cast_relation").filter(points == points.max()).min()
    reached, half = 2 * points.cum_sum().over(_KEYS), points.sum().over(_KEYS)
    ordered = tallied.drop_nulls("cast_confidence").sort(confidence)
    middle = ordered.filter(reached >= half, reached - 2 * points <= half)
    medians = middle.group_by(_KEYS).agg(confidence.median().round(3))
    return (
        relations.group_by(_KEYS)
        .agg(commonest, pl.sum("annotations"))
        .join(medians, on=_KEYS, how="left", nulls_equal=True)
        .select(*TALLIED, "annotations")
        .sort("annotations", *_KEYS, descending=[True, False, False])
    )
