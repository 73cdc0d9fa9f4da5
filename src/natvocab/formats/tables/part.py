"""Marks, with where each came from and the rows that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from natvocab.formats.messages import row_error
from natvocab.formats.sheet import check_attributes, check_density
from natvocab.formats.tables.versions import WORK_SCHEMA
from natvocab.marks import MARK_SCHEMA

_PROBLEM_SCHEMA = pl.Schema({"file": pl.Int64(), "row": pl.Int64(), "cause": pl.String()})


@dataclass(frozen=True)
class Part:
    """`places` has each mark's `file` (a position among the sources), `row` and submission's `key`."""

    marks: pl.DataFrame
    places: pl.DataFrame
    rejected: pl.DataFrame
    works: pl.DataFrame = field(default_factory=WORK_SCHEMA.to_frame)
    notes: Sequence[str] = ()

    @classmethod
    def of_file(
        cls, file: int, marks: pl.DataFrame, places: pl.DataFrame, unreadable: Sequence[tuple[int, str]]
    ) -> Self:
        rejected = pl.DataFrame([(file, *one) for one in unreadable], schema=_PROBLEM_SCHEMA, orient="row")
        return cls(marks, places.with_columns(file=pl.lit(file, pl.Int64)), rejected)

    @classmethod
    def joined(cls, parts: Sequence["Part"]) -> Self:
        tables = [part.marks for part in parts]
        attributes = sorted({name for table in tables for name in table.columns} - set(MARK_SCHEMA))
        check_attributes("the inputs together", len(attributes))
        cells = sum(table.height * table.width for table in tables)
        check_density("the inputs together", sum(map(len, tables)), len(attributes), lambda: cells)
        marks = pl.concat(tables, how="diagonal")
        return cls(
            pl.DataFrame([marks[name] for name in (*MARK_SCHEMA, *attributes)]),
            pl.concat([part.places for part in parts]),
            pl.concat([part.rejected for part in parts]),
            pl.concat([part.works for part in parts]),
            [note for part in parts for note in part.notes],
        )

    def with_columns(self, *columns: pl.Series | pl.Expr) -> Self:
        return replace(self, marks=self.marks.with_columns(columns))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=[*self.notes, *notes])

    def keeping(self, kept: pl.Series) -> Self:
        return replace(self, marks=self.marks.filter(kept), places=self.places.filter(kept))

    def rejecting(self, found: pl.DataFrame) -> Self:
        """`found` has the `index` and `cause` of each bad mark."""
        if found.is_empty():
            return self
        rejected = self.places[found["index"]].select("file", "row", found["cause"])
        kept = self.keeping(all_but(found["index"], len(self.marks)))
        return replace(kept, rejected=pl.concat([self.rejected, rejected]))

    def refuse_bad_rows(self, names: Sequence[str], *, skippable: bool = True) -> None:
        if not (count := len(self.rejected)):
            return
        file, row, cause = self.rejected.sort("file", "row").row(0)
        if not skippable:
            cause += "\nNo row can be used."
        elif count == 1:
            cause += "\nTo go on without this row, pass --skip-bad."
        else:
            cause += f"\n{count:,} rows are bad. To go on without them and list them, pass --skip-bad."
        raise row_error(names[file], row, cause)


def all_but(indices: pl.Series, length: int) -> pl.Series:
    return pl.repeat(True, length, eager=True).scatter(indices.sort(), False)


def with_file_names(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return table.with_columns(file=pl.Series(names).gather(table["file"]))
