"""CSV and TSV, as programs write them and as people save them.

Polars reads a regular file. It pads short rows and cannot say where a file goes wrong, so any other file
goes through the standard library's reader, row by row.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from natvocab.arrays import Bytes, Longs
from natvocab.errors import InputError
from natvocab.formats.files.headers import HEAD_ROWS, Wanted
from natvocab.formats.files.unread import refuse_table
from natvocab.formats.messages import row_error
from natvocab.formats.sheet import Sheet, numbered_from
from natvocab.marks import BOX
from natvocab.submissions.addresses import is_picture
from natvocab.submissions.rules import check_density

_SEPARATORS = ",;\t|"
_BLOCK = 1 << 18
_FEW_COLUMNS = 30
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


def read_delimited(data: bytes, source: str, wanted: Wanted) -> Sheet:
    header = _find_header(data, wanted)
    if header.is_implied:
        data = header.separator.join(header.cells).encode() + b"\n" + data
    elif wanted.renamed == {} and not wanted.header_score(header.cells)[0]:
        refuse_table(data, source)
    if any("\0" in cell for cell in header.cells):
        raise InputError(f"{source}: this is not a table or an export. Save it as CSV, in UTF-8.")
    if len(header.cells) > _FEW_COLUMNS:  # short rows are padded
        lines = max(data.count(b"\n"), data.count(b"\r"))
        check_density(source, lines, len(header.cells), lambda: data.count(header.separator.encode()))
    sheet = _read_regular(data[header.offset :], header) or _read_by_row(data, header, source, wanted)
    # Files that were joined end to end repeat their header.
    return sheet.without_rows(lambda name, column: column.eq_missing(name or None))


def read_lines(data: bytes, source: str, wanted: Wanted) -> Sheet:
    """A .txt file has a name a line, unless it has known headers or a tab in every line."""
    lines = pl.Series(re.split(r"\r\n?|\n", data.decode())).replace("", None)
    header = _find_header(data, wanted)
    is_table = len(header.cells) > 1 and wanted.header_score(header.cells)[0]
    if is_table or lines.str.strip_chars().str.contains("\t|^$").all():
        return read_delimited(data, source, wanted)
    return Sheet([wanted.header_of("text")], [lines], numbered_from(1, len(lines)))


@dataclass(frozen=True)
class Cells:
    """A file's bytes: those `above` the header, and then four `pieces` a row, the third being its cell."""

    above: bytes
    pieces: list[bytes]
    first_row: int
    separator: str
    has_quoting: bool

    def spelled(self, text: str, in_quotes: bool) -> bytes:
        if not self.has_quoting:
            return re.sub(r"[\t\r\n]", " ", text).encode()
        if in_quotes or re.search(rf'[{self.separator}"\r\n]', text):
            return ('"' + text.replace('"', '""') + '"').encode()
        return text.encode()


def split_at_column(data: bytes, wanted: Wanted, column: int) -> Cells:
    """For changing one column's cells, where reading and writing the table would respell the others."""
    header = _find_header(data, wanted)
    body = data[header.offset :]
    may_be_typed = header.separator == "\t" and b'"' in body
    has_quoting = not may_be_typed or not _quotes_are_typed(
        io.StringIO(body.decode(), newline="").readlines(), header
    )
    separator, padding = re.escape(header.separator), " *+" * header.padded
    cell = r'(?:"(?:[^"]++|"")*+")?+' * has_quoting + rf"[^{separator}\r\n]*+"
    before = rf"(?:{padding}{cell}{separator}){{0,{column}}}+{padding}"
    after = rf"(?:{separator}{padding}{cell})*+(?:\r\n?|\n|\Z)"
    row = rf"(?!\Z)({before})({cell})({after})"
    return Cells(
        data[: header.offset],
        re.split(row.encode(), body),
        header.row + header.is_implied,
        header.separator,
        has_quoting,
    )


def _find_header(data: bytes, wanted: Wanted) -> _Header:
    """The early row and the separator that give the most known headers, or else the most cells."""
    lines = data[:_BLOCK].splitlines(keepends=True)[:HEAD_ROWS]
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


def _read_regular(data: bytes, header: _Header) -> Sheet | None:
    if header.padded:
        return None
    try:
        table = pl.read_csv(data, separator=header.separator, has_header=False, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    if table.width != len(header.cells) or table.height < 2:
        return None
    raw = np.frombuffer(data, np.uint8)
    has_quotes = b'"' in data
    if has_quotes and not _quotes_enclose_cells(raw, header.separator):
        return None
    # A short row leaves its last cell null.
    if table.to_series(-1).has_nulls() and _has_short_rows(raw, header):
        return None
    if header.separator == "\t" and has_quotes and len(_positions(raw[:-1], "\n")) >= table.height:
        return None  # a cell spans lines, or so it seems: see _quotes_are_typed
    columns = table.slice(1).rechunk().get_columns()
    return Sheet(
        header.cells, columns, numbered_from(header.row + 1, table.height - 1), for_spreadsheets=True
    )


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


def _read_by_row(data: bytes, header: _Header, source: str, wanted: Wanted) -> Sheet:
    above = len(data[: header.offset].splitlines())
    body = io.StringIO(data.decode(), newline="").readlines()[above:]
    reader = csv.reader(
        body,
        delimiter=header.separator,
        skipinitialspace=header.padded,
        quoting=csv.QUOTE_NONE if _quotes_are_typed(body, header) else csv.QUOTE_MINIMAL,
        strict=True,
    )
    records = _numbered(reader, header.row, source)
    _, headers = next(records, (0, list[str]()))
    width = len(headers)
    named = max((place + 1 for place, name in enumerate(headers) if name.strip()), default=0)
    may_be_short = wanted.short_rows or wanted.platform_of(headers) == "MTurk"  # which leaves off empty cells
    cells: list[str] = []
    rows, unreadable = [], []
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
    columns = [pl.Series(cells[place::width], dtype=pl.String).replace("", None) for place in range(width)]
    return Sheet(headers, columns, pl.Series(rows, dtype=pl.Int64), unreadable, for_spreadsheets=True)


def _quotes_are_typed(lines: list[str], header: _Header) -> bool:
    """Many programs write TSV without quoting. Each line is then a full row, and quotes need not pair up."""
    tabs = len(header.cells) - 1
    if header.separator != "\t" or any(line.count("\t") != tabs for line in lines if line.strip()):
        return False
    try:
        return sum(1 for _ in csv.reader(lines, delimiter="\t", strict=True)) < len(lines)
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
