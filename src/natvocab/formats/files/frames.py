"""Typed tables: Parquet files, and Polars and pandas data frames."""

import json
from collections.abc import Callable, Iterator
from itertools import count, repeat
from typing import Any, Protocol, runtime_checkable

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.streams import File, size_of
from natvocab.formats.sheet import Sheet, numbered_from
from natvocab.formats.table import Table
from natvocab.parts import part_points
from natvocab.progress import reported

# A few bytes of Parquet can stand for a billion equal rows.
_PARQUET_CELLS, _CELLS_PER_BYTE = 20_000_000, 50


@runtime_checkable
class PandasFrame(Protocol):
    """Enough of a pandas data frame to recognise and read one without importing pandas."""

    @property
    def index(self) -> Any: ...
    def items(self) -> Any: ...
    def reset_index(self, *args: Any, **kwargs: Any) -> Any: ...
    def itertuples(self) -> Any: ...


def read_parquet(file: File, source: str) -> Table:
    try:
        return _read_slices(parquet_slices(file, source), source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(
            f"{source}: the Parquet file is cut off or damaged. Copy or export it again."
        ) from None


def parquet_slices(file: File, source: str) -> Iterator[pl.DataFrame]:
    def scan() -> pl.LazyFrame:  # anew for each slice, or what Polars has mapped of the file would add up
        file.seek(0)
        return pl.scan_parquet(file)

    rows = scan().select(pl.len()).collect().item()
    if (cells := rows * len(scan().collect_schema())) > _PARQUET_CELLS + _CELLS_PER_BYTE * size_of(file):
        raise InputError(
            f"{source}: it unpacks to {cells:,} cells, far more than annotations of its size do. "
            "If you trust it, save it as CSV."
        )
    return _slices(rows, lambda start, length: scan().slice(start, length).collect())


def read_polars(frame: pl.DataFrame | pl.LazyFrame, source: str) -> Table:
    table = frame.lazy().collect()
    return _read_slices(_slices(len(table), table.slice), source)


def _slices(rows: int, take: Callable[[int, int], pl.DataFrame]) -> Iterator[pl.DataFrame]:
    starts = range(0, max(rows, 1), part_points())
    return (take(start, starts.step) for start in reported(starts, len(starts)))


def _read_slices(slices: Iterator[pl.DataFrame], source: str) -> Table:
    firsts = count(1, part_points())
    return Table.of(map(as_sheet, slices, firsts, repeat(source)))


def as_sheet(table: pl.DataFrame, first_row: int, source: str) -> Sheet:
    columns = [_plain(column, source) for column in table]
    return Sheet(table.columns, columns, numbered_from(first_row, table.height))


def read_pandas(frame: PandasFrame, source: str) -> Sheet:
    """Go through NumPy, as Polars refuses mixed types. A named index counts as columns."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    headers, columns = [], []
    for header, values in frame.items():
        if str(values.dtype) in ("float32", "float64", "int32", "int64"):
            column = pl.Series(str(header), values.to_numpy(), nan_to_null=True)
        else:
            cells = values.astype(object).to_numpy(dtype=object, na_value=None, copy=True).tolist()
            try:
                column = pl.Series([cell_text(cell) for cell in cells], dtype=pl.String)
            except UnicodeError:
                raise _not_text(str(header), source) from None
        headers.append(str(header))
        columns.append(_plain(column, source))
    return Sheet(headers, columns, numbered_from(1, len(frame.index)))


def cell_text(value: object) -> str | None:
    """A Python value as a CSV file would spell it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).removesuffix(".0")


def _plain(column: pl.Series, source: str) -> pl.Series:
    if column.dtype in (pl.String, pl.Float64):
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration):
        return pl.Series([cell_text(cell) for cell in column.to_list()], dtype=pl.String)
    try:
        text = column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise _not_text(column.name, source) from None
    # By way of its digits, a 32-bit 0.1 stays 0.1.
    return text.cast(pl.Float64) if column.dtype.is_float() else text


def _not_text(header: str, source: str) -> InputError:
    return InputError(f"{source}: the column {header!r} holds neither numbers nor UTF-8 text. Remove it.")
