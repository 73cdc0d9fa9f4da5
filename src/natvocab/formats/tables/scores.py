"""A table's column of scores."""

from collections.abc import Iterable, Iterator

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.options import ReadOptions
from natvocab.formats.sheet import as_numbers, as_text
from natvocab.formats.table import Column
from natvocab.marks import SCORE
from natvocab.submissions.rules import Rule, quoted

LOW = "predictions under the least score"
_DOUBTFUL = 0.25  # detectors seldom show a guess under this
_STRAY_SHARE = 0.02

SCORE_RULE = Rule(
    ~pl.col(SCORE).map_batches(as_numbers, pl.Float64).is_between(0, 1),
    pl.format("the score is {}. Give a number from 0 to 1, or leave it empty.", quoted(pl.col(SCORE))),
)


def are_scores(column: Column) -> bool:
    """Whether a table's column runs from 0 to 1, but for a few bad cells. Ratings and percentages do not."""
    filled = finite = outside = between = 0
    for block in column:
        cells = as_numbers(without_blanks(as_text(block))).drop_nulls()
        numbers = cells.filter(cells.is_finite())
        filled, finite = filled + len(cells), finite + len(numbers)
        outside += int((~numbers.is_between(0, 1)).sum())
        between += int(numbers.is_between(0, 1, closed="none").sum())
    # Whole numbers are a rating that is nearly always 0 or 1.
    return 2 * finite >= filled and outside <= _STRAY_SHARE * finite * bool(between)


def without_blanks(column: pl.Series) -> pl.Series:
    """R, pandas and people write a word where a row has no score."""
    return column.set(column.str.contains(r"(?i)^\s*(n/?a|nan|null|none|-)\s*$").fill_null(False), None)


def passing_over(header: str, column: Column, source: str, options: ReadOptions) -> list[str]:
    """What to say of a column that is headed like scores and holds none. An error if they were asked for."""
    cause = f"the column {header.strip()!r} does not run from 0 to 1"
    fix = "If it holds a model's scores in percent, divide them by 100."
    if options.wants_predictions or SCORE in options.columns:
        raise InputError(f"{source}: {cause}. {fix}")
    has_numbers = any(as_numbers(cells).is_not_nan().any() for cells in column)
    return [f"{cause}, so votes are not weighed by it. {fix}"] * has_numbers


def are_low(scores: pl.Series, options: ReadOptions) -> pl.Series:
    """Which of a table's rows to leave out. Giving such a table is asking for its other predictions."""
    return scores.is_between(0, options.min_score or 0, closed="left").fill_null(False)


def low_score_notes(scores: Iterable[pl.Series], options: ReadOptions) -> list[str]:
    count = sum(are_low(one, options).sum() for one in scores) if options.min_score else 0
    return [f"left out {LOW}: {count:,}."] * bool(count)


def score_notes(scores: Iterable[pl.Series], options: ReadOptions) -> Iterator[str]:
    counts = [((one < 1).sum(), (one < _DOUBTFUL).sum()) for one in scores]
    if any(unsure for unsure, _ in counts):
        doubtful = sum(count for _, count in counts) * (options.min_score is None)
        hint = f" Marks under {_DOUBTFUL}: {doubtful:,}. To leave such out, pass --min-score S."
        yield "each vote is weighed by its score." + hint * bool(doubtful)
