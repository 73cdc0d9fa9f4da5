"""Tables as CSV that is safe to open in a spreadsheet."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO

import polars as pl

from natvocab.formats.files.delimited import last_row_end
from natvocab.formats.files.streams import blocks_of
from natvocab.formats.formulas import guarded, unguarded


def write_csv(table: pl.DataFrame, to: str | os.PathLike[str] | IO[bytes], *, header: bool = True) -> None:
    """Write UTF-8 CSV in which no cell or header runs as a formula."""
    headers = guarded(pl.Series(table.columns, dtype=pl.String))
    # Under another name, as an attribute's own could pass for a pattern.
    columns = {name: _inert(column.alias("cells")) for name, column in zip(headers, table, strict=True)}
    with Path(to).open("wb") if isinstance(to, str | os.PathLike) else nullcontext(to) as file:
        pl.DataFrame(columns).write_csv(file, include_header=header)


def own_tables(file: IO[bytes]) -> Iterator[pl.DataFrame]:
    """What `write_csv` wrote, as text, some rows at a time."""
    header = None
    for block in blocks_of(file, end=last_row_end):
        cells = pl.read_csv((header or b"") + block, infer_schema=False)
        header = header or cells.clear().write_csv().encode()
        # Renamed, since Polars would read a header like ^a$ as a pattern.
        columns = (unguarded(column.alias("cells")) for column in cells)
        yield pl.DataFrame(dict(zip(unguarded(pl.Series(cells.columns)), columns, strict=True)))
    if header is None:
        raise pl.exceptions.NoDataError("it is empty")


def _inert(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Enum) and guarded(column.dtype.categories).equals(column.dtype.categories):
        return column
    return guarded(column.cast(pl.String)) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else column
