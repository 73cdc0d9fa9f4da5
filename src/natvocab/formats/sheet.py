"""What every reader returns: cells under headers, and where each row came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from natvocab.errors import InputError

PROBLEM_SCHEMA = pl.Schema({"row": pl.Int64(), "cause": pl.String()})


class NotUtf8(InputError):
    """A reader met bytes that are not UTF-8."""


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


def trimmed(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().replace("", None)


def quoted(cells: pl.Expr) -> pl.Expr:
    """Cells made short and harmless enough for a message in a terminal."""
    short = cells.cast(pl.String).str.replace(r"(?s)^(.{40}).+", "${1}…")
    return pl.format("'{}'", short.str.replace_all(r"[\p{Cc}\p{Cf}]", "\ufffd"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{('es' if noun.endswith('s') else 's') * (count != 1)}"


def row_error(source: str, row: int, cause: str) -> InputError:
    return InputError(f"{source}, row {row}: {cause}")


def decoded(data: bytes, source: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise not_utf8(source, line=error.object.count(b"\n", 0, error.start) + 1) from None


def not_utf8(source: str, *, line: int) -> NotUtf8:
    return NotUtf8(
        f'{source}, line {line}: the text is not UTF-8. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
    )
