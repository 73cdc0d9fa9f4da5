"""A source's rows in blocks, so that a question about a whole column needs the memory of one block."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import polars as pl

from natvocab.formats.sheet import Sheet, as_text
from natvocab.parts import Parts, Sorter

T = TypeVar("T")

_SAMPLE = 50
_ROW = "row"


class Blocks(Generic[T]):
    """Something for each block of rows, made when it is asked for. The last one is kept."""

    def __init__(self, heights: Sequence[int], make: Callable[[int], T]) -> None:
        self.heights, self._make = heights, make
        self.kept: dict[int, T] = {}

    def __getitem__(self, at: int) -> T:
        if at not in self.kept:
            self.kept.clear()
            self.kept[at] = self._make(at)
        return self.kept[at]

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self.heights)))


def mapped(function: Callable[..., T], *given: Blocks[Any]) -> Blocks[T]:
    return Blocks(given[0].heights, lambda at: function(*(one[at] for one in given)))


def side_by_side(columns: "Mapping[str, Column]") -> Blocks[pl.DataFrame]:
    return mapped(lambda *cells: pl.DataFrame(dict(zip(columns, cells, strict=True))), *columns.values())


def by_image(tables: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The distinct rows of some tables, with each image's in one part."""
    return (part.unique() for part in Sorter("image", (table.unique() for table in tables)))


class Column(Blocks[pl.Series]):
    """No answer depends on where the blocks end."""

    def map(self, function: Callable[..., pl.Series], *others: Blocks[Any]) -> "Column":
        return Column(self.heights, lambda at: function(self[at], *(one[at] for one in others)))

    def spread(self, function: Callable[[pl.Series], pl.DataFrame], width: int) -> list["Column"]:
        """A column for each of those that the function makes."""
        tables = mapped(function, self)
        return [Column(self.heights, partial(_series, tables, place)) for place in range(width)]

    @cached_property
    def filled(self) -> Sequence[int]:
        """How many cells of each block are not null."""
        return [cells.count() for cells in self]

    def count(self) -> int:
        return sum(self.filled)

    def null_count(self) -> int:
        return sum(self.heights) - self.count()

    def n_unique(self) -> int:
        return sum(map(len, by_image(cells.to_frame("image") for cells in self)))

    @cached_property
    def sample(self) -> list[str]:
        """A few filled cells from all over, to see what kind of thing the column holds."""
        step, first, cells = self.count() // _SAMPLE + 1, 0, list[str]()
        for at, count in enumerate(self.filled):
            if first < count:
                cells += as_text(self[at].drop_nulls().gather_every(step, first)).str.strip_chars().to_list()
            first = (first - count) % step
        return [cell[:1000] for cell in cells if cell]


@dataclass(frozen=True)
class Table:
    """A Sheet of any length. There is at least one block."""

    headers: Sequence[str]
    columns: Sequence[Column]
    rows: Column
    load: Callable[[int], object]  # a block whose columns are all about to be read, which is quicker
    unreadable: Sequence[tuple[int, str]] = ()
    for_spreadsheets: bool = False
    title: str = ""
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, sheets: Iterable[Sheet]) -> "Table":
        """Of one sheet or more, less their blank rows. A later one may have further columns."""
        stored, filled, unreadable = Parts(), list[list[int]](), list[tuple[int, str]]()
        for sheet in map(Sheet.without_blank_rows, sheets):
            unreadable += sheet.unreadable
            if len(sheet.rows) or not stored:
                cells = {str(place): column for place, column in enumerate(sheet.columns)}
                stored.append(pl.DataFrame({_ROW: sheet.rows, **cells}))
                filled.append([column.count() for column in sheet.columns])
                del cells
            last = replace(sheet, columns=[], rows=pl.Series())
            del sheet  # before the next one is read
        loading = Blocks(stored.heights, stored.read)

        def read(name: str, at: int) -> pl.Series:
            if name != _ROW and int(name) >= len(filled[at]):
                return pl.repeat(None, stored.heights[at], dtype=pl.String, eager=True)
            return (loading[at] if at in loading.kept else stored.read(at, [name]))[name]

        columns = [Column(stored.heights, partial(read, str(place))) for place in range(len(last.headers))]
        for place, column in enumerate(columns):
            column.filled = [counts[place] if place < len(counts) else 0 for counts in filled]
        rows = Column(stored.heights, partial(read, _ROW))
        return cls(
            last.headers,
            columns,
            rows,
            loading.__getitem__,
            unreadable,
            last.for_spreadsheets,
            last.title,
            last.notes,
        )

    def __len__(self) -> int:
        return sum(self.rows.heights)

    def sheets(self) -> Iterator[Sheet]:
        """Each block. The first has the unreadable rows of all."""
        for at in range(len(self.rows.heights)):
            self.load(at)
            columns, unreadable = [column[at] for column in self.columns], () if at else self.unreadable
            yield Sheet(
                self.headers,
                columns,
                self.rows[at],
                unreadable,
                self.for_spreadsheets,
                self.title,
                self.notes,
            )

    def whole(self) -> Sheet:
        first, *others = sheets = list(self.sheets())
        if not others:
            return first
        columns = [
            pl.concat(some, rechunk=True) for some in zip(*(one.columns for one in sheets), strict=True)
        ]
        return replace(first, columns=columns, rows=pl.concat([one.rows for one in sheets], rechunk=True))


def _series(tables: Blocks[pl.DataFrame], place: int, at: int) -> pl.Series:
    return tables[at].to_series(place)
