"""The vocabulary as a whole: how it came about, its shape and its long tail (NV 4.2)."""

from collections.abc import Sequence

import polars as pl

from natvocab.analysis.classes.reduction import default_size
from natvocab.errors import InputError
from natvocab.result import Result
from natvocab.settings import DEFAULT_ALPHA

_PAPER_LARGE = 600
_MOST_SIZES = 20
_STEPS = {
    "matching": "matching words",
    "disambiguation": "objects and context",
    "unrecognized": "discovered words",
    "ambiguous": "remaining ambiguity",
}


def funnel(result: Result) -> pl.DataFrame:
    """NV Table 1, a row a step."""
    return result.funnel.select(pl.col("step").replace(_STEPS).alias("after"), pl.exclude("step"))


def hierarchy(result: Result) -> pl.DataFrame:
    """The full natural vocabulary, as in vocabulary.csv."""
    return result.vocabulary


def doubtful_strings(result: Result) -> pl.DataFrame:
    """The strings of review.csv, the most worth deciding first."""
    return result.review.select("text", "points", "expected_errors", "status", "current_name", "candidates")


def class_frequency(
    result: Result, *, sizes: Sequence[int] = (), alpha: float = DEFAULT_ALPHA
) -> pl.DataFrame:
    """NV Fig. 4. A reduced class has all the points cast to it. `sizes` are the paper's by default."""
    if len(sizes) > _MOST_SIZES:
        raise InputError(f"There are {len(sizes):,} sizes.\nAsk for at most {_MOST_SIZES}.")
    tables = {"full": result.vocabulary}
    usual = [size for size in (default_size(result), _PAPER_LARGE) if size < len(result.vocabulary)]
    for size in sorted(set(sizes)) or usual:
        tables[f"best {size}"] = result.reduce(size, alpha).table.with_columns(points="cast_points")
    return pl.concat(
        table.sort("points", "entity", descending=[True, False]).select(
            pl.lit(name).alias("vocabulary"),
            pl.int_range(1, pl.len() + 1).alias("rank"),
            "entity",
            "name",
            "points",
        )
        for name, table in tables.items()
    )
