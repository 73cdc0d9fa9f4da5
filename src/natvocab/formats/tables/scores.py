"""A table's column of scores."""

from collections.abc import Iterator

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.options import ReadOptions
from natvocab.formats.sheet import as_numbers, as_text
from natvocab.marks import SCORE
from natvocab.submissions.rules import Rule, quoted

LOW = "predictions under the least score"
_DOUBTFUL = 0.25  # detectors seldom show a guess under this
_STRAY_SHARE = 0.02

SCORE_RULE = Rule(
    ~pl.col(SCORE).map_batches(as_numbers, pl.Float64).is_between(0, 1),
    pl.format("the score is {}. Give a number from 0 to 1, or leave it empty.", quoted(pl.col(SCORE))),
)


def are_scores(column: pl.Series) -> bool:
    """Whether a table's column runs from 0 to 1, but for a few bad cells. Ratings and percentages do not."""
    cells = as_numbers(without_blanks(as_text(column))).drop_nulls()
    numbers = cells.filter(cells.is_finite())
    # Whole numbers are a rating that is nearly always 0 or 1.
    excused = _STRAY_SHARE * len(numbers) * numbers.is_between(0, 1, closed="none").any()
    return 2 * len(numbers) >= len(cells) and (~numbers.is_between(0, 1)).sum() <= excused


def without_blanks(column: pl.Series) -> pl.Series:
    """R, pandas and people write a word where a row has no score."""
    return column.set(column.str.contains(r"(?i)^\s*(n/?a|nan|null|none|-)\s*$").fill_null(False), None)


def passing_over(header: str, column: pl.Series, source: str, options: ReadOptions) -> list[str]:
    """What to say of a column that is headed like scores and holds none. An error if they were asked for."""
    cause = f"the column {header.strip()!r} does not run from 0 to 1"
    fix = "If it holds a model's scores in percent, divide them by 100."
    if options.wants_predictions or SCORE in options.columns:
        raise InputError(f"{source}: {cause}. {fix}")
    return [f"{cause}, so votes are not weighed by it. {fix}"] * bool(as_numbers(column).is_not_nan().any())


def scored_rows(cells: pl.Series, options: ReadOptions) -> tuple[pl.Series, list[str]]:
    """Which of a table's rows to keep, and what to say. Giving such a table is asking for its predictions."""
    scores = as_numbers(cells)
    is_low = scores.is_between(0, options.min_score or 0, closed="left").fill_null(False)
    notes = [f"left out {LOW}: {is_low.sum():,}."] * is_low.any()
    return ~is_low, [*notes, *score_notes(scores, options)]


def score_notes(scores: pl.Series, options: ReadOptions) -> Iterator[str]:
    if (scores < 1).any():
        doubtful = (scores < _DOUBTFUL).sum() * (options.min_score is None)
        hint = f" Marks under {_DOUBTFUL}: {doubtful:,}. To leave such out, pass --min-score S."
        yield "each vote is weighed by its score." + hint * bool(doubtful)
