"""One column's cells among the bytes of a CSV or TSV file. Writing it anew would respell the others."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Bytes, Longs, starts_of
from natvocab.formats.files.delimited import Dialect
from natvocab.formats.files.streams import CHUNK, File, blocks_of
from natvocab.kernels import kernel

_QUOTE, _SPACE, _CR, _LF = b'" \r\n'
_END = b"\xff"  # which UTF-8 never has
_BLOCK = 8 * CHUNK


class Cells(NamedTuple):
    """Whole rows, with where the cell of each starts and ends."""

    data: bytes
    starts: Longs
    ends: Longs

    def texts(self) -> pl.Series:
        """As they are spelled, with any quotes."""
        end = np.full(len(self.starts), len(self.data))
        cells = _in_turn(self.data + _END, (self.starts, self.ends), (end, end + 1))
        return pl.Series(cells.split(_END)[:-1], dtype=pl.Binary).cast(pl.String)

    def replaced(self, rows: Longs, choices: Longs, spellings: Sequence[bytes]) -> bytes:
        """With a choice of `spellings` in each of these rows. Those come in pairs: plain, and in quotes."""
        starts, ends = self.starts[rows], self.ends[rows]
        chosen = 2 * choices + (np.frombuffer(self.data + _END, np.uint8)[starts] == _QUOTE)
        places = len(self.data) + starts_of(np.array(list(map(len, spellings))))
        kept = (np.append(0, ends), np.append(starts, len(self.data)))
        new = (np.append(places[chosen], 0), np.append(places[chosen + 1], 0))
        return _in_turn(b"".join([self.data, *spellings]), kept, new)


def cells_of(file: File, dialect: Dialect, column: int) -> Iterator[Cells]:
    """From the header on."""

    def found(data: bytes, *, is_whole: bool) -> tuple[Longs, Longs, int]:
        raw, separator = np.frombuffer(data, np.uint8), ord(dialect.separator)
        starts, ends = np.empty((2, data.count(b"\n") + data.count(b"\r") + 1), np.int64)
        rows, end = _find(raw, column, separator, dialect.has_quoting, dialect.padded, is_whole, starts, ends)
        return starts[:rows], ends[:rows], end

    for data in blocks_of(file, dialect.offset, size=_BLOCK, end=lambda data: found(data, is_whole=False)[2]):
        yield Cells(data, *found(data, is_whole=True)[:2])


def spelled(text: str, dialect: Dialect, *, in_quotes: bool) -> bytes:
    if not dialect.has_quoting:
        return re.sub(r"[\t\r\n]", " ", text).encode()
    if in_quotes or re.search(rf'[{dialect.separator}"\r\n]', text):
        return ('"' + text.replace('"', '""') + '"').encode()
    return text.encode()


def _in_turn(data: bytes, first: tuple[Longs, Longs], second: tuple[Longs, Longs]) -> bytes:
    """A span of the first starts and ends, then one of the second, and so on."""
    starts, ends = (np.column_stack(pair).ravel() for pair in zip(first, second, strict=True))
    joined = np.empty((ends - starts).sum(), np.uint8)
    _copy(np.frombuffer(data, np.uint8), starts, ends, joined)
    return joined.tobytes()


@kernel
def _copy(raw: Bytes, starts: Longs, ends: Longs, joined: Bytes) -> None:
    size = 0
    for span in range(len(starts)):
        for at in range(starts[span], ends[span]):
            joined[size] = raw[at]
            size += 1


@kernel
def _find(
    raw: Bytes,
    column: int,
    separator: int,
    has_quoting: bool,
    padded: bool,
    is_whole: bool,
    starts: Longs,
    ends: Longs,
) -> tuple[int, int]:
    """Gives the count of rows and their end. A row that is too short gives its last cell.

    Unless the bytes are whole, the row that reaches their end may go on, and is left out.
    """
    size, rows, done = len(raw), 0, 0
    while done < size:
        at, place = done, 0
        while True:
            while padded and at < size and raw[at] == _SPACE:
                at += 1
            start = at
            if has_quoting and at < size and raw[at] == _QUOTE:
                at += 1
                while at < size and (raw[at] != _QUOTE or (at + 1 < size and raw[at + 1] == _QUOTE)):
                    at += 1 + (raw[at] == _QUOTE)
                if at == size and is_whole:  # never closed, so only a character
                    at = start
            while at < size and raw[at] != separator and raw[at] != _CR and raw[at] != _LF:
                at += 1
            if place <= column:
                starts[rows], ends[rows] = start, at
            if at == size or raw[at] != separator:
                break
            at, place = at + 1, place + 1
        at += 1 + (at + 1 < size and raw[at] == _CR and raw[at + 1] == _LF)
        if at >= size and not is_whole:
            break
        rows, done = rows + 1, at
    return rows, min(done, size)
