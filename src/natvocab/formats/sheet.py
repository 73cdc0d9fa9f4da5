"""What every reader returns: cells under headers, and where each row came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl


@dataclass(frozen=True)
class Sheet:
    """A source's rows before any meaning is given to them.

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


def numbered_from(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def as_text(column: pl.Series) -> pl.Series:
    """A column as a CSV file would spell it. Whole floats lose their ".0": they are ids with gaps."""
    if column.dtype == pl.String:
        return column
    return column.cast(pl.String).str.strip_suffix(".0")
