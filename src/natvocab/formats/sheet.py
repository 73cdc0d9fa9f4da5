"""What every reader returns: cells under headers, and where each row came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl


@dataclass(frozen=True)
class Sheet:
    """A source's rows, or a block of them, before any meaning is given to them.

    `columns` hold strings or 64-bit floats, and `headers` may be empty or repeated. `rows` numbers the rows
    as the user's editor does. `unreadable` has the number and the cause for each row that gave no cells.
    """

    headers: Sequence[str]
    columns: Sequence[pl.Series]
    rows: pl.Series
    unreadable: Sequence[tuple[int, str]] = ()
    for_spreadsheets: bool = False  # a format in which `write_csv` would have guarded formulas
    title: str = ""  # in a workbook
    notes: Sequence[str] = ()  # for the user, each to follow the source's name

    def without_rows(self, all_match: Callable[[str, pl.Series], pl.Series]) -> "Sheet":
        """Drop the rows in which every cell passes `all_match(header, column)`."""
        matches = pl.repeat(True, len(self.rows), eager=True)
        for header, column in zip(self.headers, self.columns, strict=True):
            matches &= all_match(header, column)
            if not matches.any():
                return self
        kept = ~matches
        return replace(
            self, columns=[each.filter(kept) for each in self.columns], rows=self.rows.filter(kept)
        )

    def without_blank_rows(self) -> "Sheet":
        return self.without_rows(_is_blank)


def _is_blank(_header: str, column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    if not column.has_nulls() and (column >= "!").all() and (column < "\x7f").all():
        return pl.repeat(False, len(column), eager=True)  # no cell starts with a space, which is quicker seen
    return column.str.strip_chars_start().eq("").fill_null(True)


def numbered_from(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def as_text(column: pl.Series) -> pl.Series:
    """A column as a CSV file would spell it. Whole floats lose their ".0": they are ids with gaps."""
    if column.dtype == pl.String:
        return column
    return column.cast(pl.String).str.strip_suffix(".0")


def as_numbers(cells: pl.Series) -> pl.Series:
    """Null for an empty cell, and NaN for one that holds no number."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    typed = cells.str.strip_chars().str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])
    numbers = typed.cast(pl.Float64, strict=False).fill_null(float("nan"))
    return pl.select(pl.when(typed != "").then(numbers).alias(cells.name)).to_series()
