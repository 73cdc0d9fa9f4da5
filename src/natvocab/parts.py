"""Tables too large for memory, as a row of parts. What fits in one part never touches the disk."""

import io
import os
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from natvocab.errors import InputError, NatvocabError

_VARIABLE = "NATVOCAB_PART_POINTS"
_PIECES = 256  # of a part, as `Sorter` reads them back
_SHORTEST_PIECE = 16
_SHORT = 10_000  # rows. Parquet is the smaller and quicker, but takes milliseconds to start.


def part_points() -> int:
    """How many rows are worked on at once. Memory follows it, and no result depends on it."""
    given = os.environ.get(_VARIABLE) or "1000000"
    if not given.isdecimal() or not int(given):
        raise InputError(f"{_VARIABLE} is {given[:40]!r}.\nUse a whole number of points, such as 250000.")
    return int(given)


@contextmanager
def writing_working_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NatvocabError(
            f"{tempfile.gettempdir()}: the working files cannot be written: {error.strerror or error}.\n"
            "They take about the input's size as CSV. Free some space, or set TMPDIR to another folder."
        ) from error


def write_all(file: IO[bytes], data: bytes | memoryview) -> None:
    """A file with no buffer may take only some bytes at a time."""
    left = memoryview(data)
    while left:
        left = left[file.write(left) :]


class _Stored(NamedTuple):
    start: int
    size: int
    names: list[str]


class Parts:
    """A list of tables. Once it has several, with more rows than a part, they lie in a temporary file.

    The file has no name, so nobody else can read it, and it goes with the process however that ends.
    `columns` has those of any table, and `filled` those that have a value somewhere.
    """

    def __init__(self, tables: Iterable[pl.DataFrame] = (), *, on_disk: bool = False) -> None:
        self.heights: list[int] = []
        self.columns: dict[str, pl.DataType] = {}
        self.filled: set[str] = set()
        self._on_disk = on_disk
        self._tables: list[pl.DataFrame | _Stored] = []
        self._file: IO[bytes] | None = None
        self._lock = threading.RLock()
        for table in tables:
            self.append(table)
            del table  # before the next one is made

    def __len__(self) -> int:
        return len(self._tables)

    def __getitem__(self, index: int) -> pl.DataFrame:
        return self.read(index)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.read, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)

    def append(self, table: pl.DataFrame) -> int:
        """Gives the table's index."""
        with self._lock:
            if not self._on_disk and self._tables and sum(self.heights) + len(table) > part_points():
                self._tables, self._on_disk = [self._stored(one) for one in self], True
            self._tables.append(self._stored(table) if self._on_disk else table)
            self.heights.append(len(table))
            self.columns |= table.schema
            self.filled.update(one.name for one in table if one.null_count() < len(table))
            return len(self) - 1

    def whole(self) -> pl.DataFrame:
        return joined(list(self))

    def aligned(self) -> "Parts":
        """With every column in every table, and null where it was absent."""
        names = (one.columns if isinstance(one, pl.DataFrame) else one.names for one in self._tables)
        if all(own == list(self.columns) for own in names):
            return self
        return Parts(joined([pl.DataFrame(schema=self.columns), table]) for table in self)

    def read(self, index: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """One table, or some of its columns, which is quicker."""
        table = self._tables[index]
        if isinstance(table, pl.DataFrame):
            return table if columns is None else pl.DataFrame([table[name] for name in columns])
        assert self._file
        with self._lock:
            self._file.seek(table.start)
            content = self._file.read(table.size)
        names = table.names if columns is None else list(columns)
        places = [str(table.names.index(name)) for name in names]
        if self.heights[index] > _SHORT:
            found = pl.read_parquet(content, columns=places).rechunk()
        else:
            found = pl.read_ipc_stream(content)
            found = pl.DataFrame([found.get_column(place) for place in places])
        found.columns = names
        return found

    def _stored(self, table: pl.DataFrame) -> _Stored:
        # Columns go by their places, since Polars would read a user's header like ^a$ as a pattern.
        numbered, content = table.clone(), io.BytesIO()
        numbered.columns = [str(place) for place in range(table.width)]
        if len(table) > _SHORT:
            numbered.write_parquet(content, compression="lz4", statistics=False, row_group_size=2**30)
        else:
            numbered.write_ipc_stream(content, compression="lz4")
        with writing_working_files(), self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start = self._file.seek(0, os.SEEK_END)
            write_all(self._file, content.getbuffer())
        return _Stored(start, content.tell(), table.columns)


class Sorter:
    """Takes tables in any order, and gives their rows back in parts that follow each other by `key`.

    The rows of one key are in one part, in the order they came in. Within a part the keys have no order.
    Columns that only some tables have may be null or absent in a part. Null keys come first.
    No column may be nested: Polars would write all of its strings with every slice.
    """

    def __init__(self, key: str, tables: Iterable[pl.DataFrame] = ()) -> None:
        self._key = key
        self._waiting: list[pl.DataFrame] = []
        self._pieces = Parts()
        self._firsts: list[pl.Series] = []  # of each sorted run, the first key of each piece
        for table in tables:
            self.add(table)
            del table

    def add(self, table: pl.DataFrame) -> None:
        assert not any(kind.is_nested() for kind in table.dtypes)
        if self._waiting and len(table) + sum(map(len, self._waiting)) > part_points():
            self._sort_waiting()
        self._waiting.append(table)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """At least one part, if any table was added."""
        if not self._firsts and sum(map(len, self._waiting)) <= part_points():
            if self._waiting:
                yield joined(self._waiting)
            return
        self._sort_waiting()
        firsts = pl.concat(self._firsts)
        runs = np.repeat(np.arange(len(self._firsts)), [len(one) for one in self._firsts])
        order = firsts.arg_sort().to_list()
        read: dict[int, dict[int, pl.DataFrame]] = defaultdict(dict)
        fresh = 0
        for place, piece in enumerate(order, 1):
            read[runs[piece]][piece] = self._pieces[piece]
            fresh += self._pieces.heights[piece]
            is_last = place == len(order)
            if is_last or fresh + self._pieces.heights[order[place]] > part_points():
                # No piece that is still unread has a key below the next one's first.
                if whole := self._below(None if is_last else firsts.slice(order[place], 1), read):
                    yield _taken(whole)
                fresh = 0

    def _below(self, bound: pl.Series | None, read: dict[int, dict[int, pl.DataFrame]]) -> list[pl.DataFrame]:
        """Take the rows with keys below the bound out of what has been read."""
        taken = []
        for _, pieces in sorted(read.items()):
            for number, piece in sorted(pieces.items()):
                keys = piece[self._key]
                if bound is None or (None not in (keys[-1], bound[0]) and keys[-1] < bound[0]):
                    cut = len(piece)
                else:
                    cut = keys.search_sorted(bound, "left")[0]
                if cut:
                    taken.append(piece.head(cut))
                if cut < len(piece):
                    pieces[number] = piece.slice(cut)
                else:
                    del pieces[number]
        return taken

    def _sort_waiting(self) -> None:
        if not self._waiting:
            return
        table = in_order_of(_taken(self._waiting), self._key)
        length = max(part_points() // _PIECES, min(_SHORTEST_PIECE, part_points()))
        self._firsts.append(compacted(table[self._key].gather_every(length).to_frame()).to_series())
        for piece in table.iter_slices(length):
            self._pieces.append(piece)


def in_order_of(table: pl.DataFrame, key: str) -> pl.DataFrame:
    """Sorted by one column, with equal rows as they were."""
    if table[key].is_sorted():
        return table
    keys = table[key].alias("key").to_frame()
    return table[keys.select(pl.arg_sort_by("key", maintain_order=True)).to_series()]


def joined(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Several tables as one, with the columns of all."""
    return tables[0] if len(tables) == 1 else pl.concat(tables, how="diagonal", rechunk=True)


def _taken(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Joined, and the list emptied, so that nothing holds the rows twice."""
    whole = joined(tables)
    tables.clear()
    return whole


class Sum:
    """Tables added up by `keys`, in no order. Memory follows the distinct keys, not the number of tables.

    Other columns are summed, so they must be integers for the result to be exact. `totals` has other ways
    to combine some, such as `pl.min("first")`; rows reach them in the order of the tables.
    """

    def __init__(self, *keys: str, **totals: pl.Expr) -> None:
        self._keys, self._totals = keys, totals
        self._held: list[pl.DataFrame] = []

    def add(self, table: pl.DataFrame) -> None:
        """The table has each key at most once."""
        self._held.append(compacted(table) if self._held else table)
        # Adding only once as much again has come keeps the time linear.
        if sum(map(len, self._held[1:])) >= len(self._held[0]):
            self._held = [self.total()]

    def total(self) -> pl.DataFrame:
        if len(self._held) == 1:
            return self._held[0]
        table, keys = pl.concat(self._held, how="vertical_relaxed"), self._keys
        how = [self._totals.get(name, pl.sum(name)).alias(name) for name in table.columns if name not in keys]
        sums = table.group_by(keys).agg(how) if keys else table.select(how)
        return compacted(sums.select(table.columns))


def summed(tables: Iterable[pl.DataFrame], *keys: str, **totals: pl.Expr) -> pl.DataFrame:
    """The `Sum` of each part's table."""
    found = Sum(*keys, **totals)
    for table in tables:
        found.add(table)
    return found.total()


def compacted(table: pl.DataFrame) -> pl.DataFrame:
    """A copy that shares no memory. Rows taken from a table keep all of its strings alive."""
    content = io.BytesIO()
    table.write_ipc_stream(content)
    return pl.read_ipc_stream(content.getvalue())
