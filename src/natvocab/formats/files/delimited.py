"""CSV and TSV, as programs write them and as people save them.

Polars reads a regular file. It pads short rows and cannot say where a file goes wrong, so any other file
goes through the standard library's reader, row by row.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from natvocab.arrays import Bytes, Longs
from natvocab.errors import InputError
from natvocab.formats.files.headers import HEAD_ROWS, Wanted
from natvocab.formats.files.streams import (
    CHUNK,
    File,
    block_bytes,
    blocks_of,
    bytes_of,
    chunks_of,
    last_line_end,
)
from natvocab.formats.files.unread import refuse_table
from natvocab.formats.messages import row_error
from natvocab.formats.sheet import Sheet, numbered_from
from natvocab.formats.table import Table
from natvocab.marks import BOX
from natvocab.submissions.addresses import is_picture
from natvocab.submissions.rules import check_density

_SEPARATORS = ",;\t|"
_BLOCK = 1 << 18
_FEW_COLUMNS = 30
_LONGEST_ROW = 2**25  # in bytes. A quote that is open for longer is a stray one.
_CELL_BYTES = 16  # a block read row by row has a cell for so many of a regular one's bytes
_RETINANET = ["image", *BOX, "text"]


@dataclass(frozen=True)
class _Header:
    cells: list[str]
    row: int
    offset: int  # in bytes
    separator: str
    is_implied: bool = False  # the file has none, and starts with its first row

    @property
    def padded(self) -> bool:
        """Whether the file has a space after each separator, which is then not part of the cell."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    @property
    def line(self) -> bytes:
        """A header of the same width."""
        return self.separator.join("h" * len(self.cells)).encode() + b"\n"


class _IrregularError(Exception):
    pass


def read_delimited(file: File, source: str, wanted: Wanted) -> Table:
    header = _find_header(file, wanted)
    if not header.is_implied and wanted.renamed == {} and not wanted.header_score(header.cells)[0]:
        refuse_table(bytes_of(file, 0, _BLOCK), source)
    if any("\0" in cell for cell in header.cells):
        raise InputError(f"{source}: this is not a table or an export. Save it as CSV, in UTF-8.")

    def count(character: str) -> int:
        return sum(chunk.count(character.encode()) for chunk in chunks_of(file))

    if len(header.cells) > _FEW_COLUMNS:  # short rows are padded
        lines = max(count("\n"), count("\r"))
        check_density(source, lines, len(header.cells), lambda: count(header.separator))
    with suppress(_IrregularError):
        return Table.of(map(_without_headers, _regular_sheets(file, header)))
    return Table.of(map(_without_headers, _sheets_by_row(file, header, source, wanted)))


def _without_headers(sheet: Sheet) -> Sheet:
    """Files that were joined end to end repeat their header."""
    return sheet.without_rows(lambda name, column: column.eq_missing(name or None))


def read_lines(file: File, source: str, wanted: Wanted) -> Table:
    """A .txt file has a name a line, unless it has known headers or a tab in every line."""
    header = _find_header(file, wanted)
    is_table = len(header.cells) > 1 and wanted.header_score(header.cells)[0]
    if is_table or all(
        one.columns[0].str.strip_chars().str.contains("\t|^$").all() for one in _names(file, "")
    ):
        return read_delimited(file, source, wanted)
    return Table.of(_names(file, wanted.header_of("text")))


def _names(file: File, header: str) -> Iterator[Sheet]:
    first = 1
    for block in blocks_of(file, size=CHUNK):
        lines = pl.Series(block.splitlines(), dtype=pl.Binary).cast(pl.String).replace("", None)
        yield Sheet([header], [lines], numbered_from(first, len(lines)))
        first += len(lines)


@dataclass(frozen=True)
class Dialect:
    """How a file spells its rows, from the one numbered `first_row`, which is at `offset`."""

    offset: int
    first_row: int
    separator: str
    padded: bool
    has_quoting: bool


def dialect_of(file: File, wanted: Wanted) -> Dialect:
    header = _find_header(file, wanted)
    may_be_typed = header.separator == "\t" and any(b'"' in one for one in chunks_of(file, header.offset))
    has_quoting = not may_be_typed or not _quotes_are_typed(file, header)
    return Dialect(
        header.offset, header.row + header.is_implied, header.separator, header.padded, has_quoting
    )


def _find_header(file: File, wanted: Wanted) -> _Header:
    """The early row and the separator that give the most known headers, or else the most cells."""
    lines = bytes_of(file, 0, _BLOCK).splitlines(keepends=True)[:HEAD_ROWS]
    best, best_score = _Header([], 1, 0, ","), (0, 0)
    for separator in _SEPARATORS:
        # The block may end inside a character.
        reader = csv.reader((line.decode(errors="replace") for line in lines), delimiter=separator)
        offset = 0
        with suppress(csv.Error):
            for row, cells in enumerate(reader, 1):
                if row == 1 and wanted.renamed is not None and _is_retinanet(cells):
                    return _Header(_RETINANET, 0, 0, separator, is_implied=True)
                score = wanted.header_score(cells)
                if score > best_score:
                    best, best_score = _Header(cells, row, offset, separator), score
                if score[0] > len(wanted.required):
                    return best
                offset = sum(map(len, lines[: reader.line_num]))
    return best


def _is_retinanet(cells: list[str]) -> bool:
    """RetinaNet's CSV has no header. An image with nothing in it has a row of empty cells."""
    if len(cells) != len(_RETINANET) or not is_picture(cells[0]):
        return False
    are_numbers = [bool(re.fullmatch(r"\s*-?[\d.]+", cell)) for cell in cells[1:]]
    return are_numbers == [True] * 4 + [False] or not any(cells[1:])


def _regular_sheets(file: File, header: _Header) -> Iterator[Sheet]:
    """Raises _IrregularError at the first block that Polars would misread. All then go by row."""
    if header.padded:
        raise _IrregularError
    first, has_header = header.row + 1, not header.is_implied
    for block in blocks_of(file, header.offset, end=last_row_end):
        columns = _regular_columns(block if has_header else header.line + block, header)
        height, has_header = len(columns[0]), False
        yield Sheet(header.cells, columns, numbered_from(first, height), for_spreadsheets=True)
        first += height
        del columns  # before the next are read
    if first == header.row + 1:
        raise _IrregularError


def last_row_end(data: bytes) -> int:
    """After the last line break that is outside quotes."""
    end = last_line_end(data)
    if b'"' in data and data.count(b'"', 0, end) % 2:
        raw = np.frombuffer(data, np.uint8)
        ends = _positions(raw, "\n")
        end = int(ends[np.searchsorted(_positions(raw, '"'), ends) % 2 == 0].max(initial=-1)) + 1
    return end or len(data) * (len(data) > _LONGEST_ROW)


def _regular_columns(data: bytes, header: _Header) -> list[pl.Series]:
    """Of the rows under the first."""
    try:
        table = pl.read_csv(data, separator=header.separator, has_header=False, infer_schema=False)
    except pl.exceptions.PolarsError:
        raise _IrregularError from None
    raw, has_quotes = np.frombuffer(data, np.uint8), b'"' in data
    if (
        table.width != len(header.cells)
        or (has_quotes and not _quotes_enclose_cells(raw, header.separator))
        # A short row leaves its last cell null.
        or (table.to_series(-1).has_nulls() and _has_short_rows(raw, header))
        # A cell spans lines, or so it seems: see _quotes_are_typed.
        or (header.separator == "\t" and has_quotes and len(_positions(raw[:-1], "\n")) >= table.height)
    ):
        raise _IrregularError
    return table.slice(1).rechunk().get_columns()


def _positions(raw: Bytes, character: str) -> Longs:
    """In blocks, so that the comparison's result stays in the processor's cache."""
    blocks = range(0, len(raw), _BLOCK)
    return np.concatenate([np.flatnonzero(raw[at : at + _BLOCK] == ord(character)) + at for at in blocks])


def _quotes_enclose_cells(raw: Bytes, separator: str) -> bool:
    """Whether each pair of quotes stands between cell borders, or beside another pair (a doubled quote)."""
    borders, is_open = f'{separator}"\r\n'.encode(), 0
    for at in range(0, len(raw), _BLOCK):
        quotes = np.flatnonzero(raw[at : at + _BLOCK] == ord('"'))
        for neighbours in (quotes[is_open::2] + (at - 1), quotes[1 - is_open :: 2] + (at + 1)):
            if raw.take(neighbours, mode="clip").tobytes().translate(None, borders):
                return False
        is_open ^= len(quotes) % 2
    return not is_open


def _has_short_rows(raw: Bytes, header: _Header) -> bool:
    quotes = _positions(raw, '"')
    separators, ends = (_positions(raw, character) for character in (header.separator, "\n"))
    separators, ends = (found[np.searchsorted(quotes, found) % 2 == 0] for found in (separators, ends))
    starts, ends = np.append(0, ends + 1), np.append(ends, len(raw))
    cells = np.diff(np.searchsorted(separators, ends), prepend=0) + 1
    blank = ends - starts <= (raw[ends - 1] == ord("\r"))
    return bool(((cells != len(header.cells)) & ~blank).any())


def _lines(file: File, header: _Header) -> Iterator[str]:
    """From the header on."""
    if header.is_implied:
        yield header.separator.join(header.cells) + "\n"
    for block in blocks_of(file, header.offset, size=CHUNK):
        yield from io.StringIO(block.decode(), newline="")


def _sheets_by_row(file: File, header: _Header, source: str, wanted: Wanted) -> Iterator[Sheet]:
    reader = csv.reader(
        _lines(file, header),
        delimiter=header.separator,
        skipinitialspace=header.padded,
        quoting=csv.QUOTE_NONE if _quotes_are_typed(file, header) else csv.QUOTE_MINIMAL,
        strict=True,
    )
    records = _numbered(reader, header.row, source)
    _, headers = next(records, (0, list[str]()))
    width = len(headers)
    named = max((place + 1 for place, name in enumerate(headers) if name.strip()), default=0)
    may_be_short = wanted.short_rows or wanted.platform_of(headers) == "MTurk"  # which leaves off empty cells
    cells: list[str] = []
    rows, unreadable, most = list[int](), list[tuple[int, str]](), block_bytes() // _CELL_BYTES

    def taken() -> Sheet:
        columns = [
            pl.Series(cells[place::width], dtype=pl.String).replace("", None) for place in range(width)
        ]
        sheet = Sheet(headers, columns, pl.Series(rows, dtype=pl.Int64), for_spreadsheets=True)
        cells.clear()
        rows.clear()
        return sheet

    for row, record in records:
        if len(record) != width:
            if not "".join(record).strip():
                continue
            if (len(record) < named and not may_be_short) or "".join(record[width:]).strip():
                unreadable.append((row, _ragged(len(record), named, header.separator)))
                continue
            record = (record + [""] * width)[:width]
        cells += record
        rows.append(row)
        if len(cells) >= most:
            yield taken()
    yield replace(taken(), unreadable=unreadable)


def _quotes_are_typed(file: File, header: _Header) -> bool:
    """Many programs write TSV without quoting. Each line is then a full row, and quotes need not pair up."""
    tabs = len(header.cells) - 1
    if header.separator != "\t" or any(
        one.count("\t") != tabs for one in _lines(file, header) if one.strip()
    ):
        return False
    reader = csv.reader(_lines(file, header), delimiter="\t", strict=True)
    try:
        return sum(1 for _ in reader) < reader.line_num
    except csv.Error:
        return True


def _numbered(records: Iterable[list[str]], first: int, source: str) -> Iterator[tuple[int, list[str]]]:
    row = first
    try:
        for record in records:
            yield row, record
            row += 1
    except csv.Error as error:
        cause = (
            f"a cell runs past {csv.field_size_limit():,} characters. Close its quote, or shorten it."
            if "limit" in str(error)
            else "a quote opens a cell but does not close it where the cell should end. "
            'Close it, and double any quote inside the cell, as in "5"" nail".'
        )
        # No later row can be trusted, so this is not a row to skip.
        raise row_error(source, row, cause) from None


def _ragged(cells: int, headers: int, separator: str) -> str:
    fix = (
        "Add the missing cells, even if empty, and check that the file is not cut off."
        if cells < headers
        else f"Put double quotes around any cell that holds {separator!r}."
    )
    return f"the header has {headers} cells, but this row has {cells}. {fix}"
