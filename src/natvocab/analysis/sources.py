"""What analyses read, some images at a time, and where their tables wait between passes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, wraps
from typing import ParamSpec

import polars as pl

from natvocab.errors import InputError
from natvocab.parts import Parts, joined, part_points
from natvocab.progress import reported
from natvocab.result import Tables
from natvocab.result.codes import Codes, encode, object_numbers
from natvocab.result.part import Part

P = ParamSpec("P")

NO_GROUP = "(none)"


class UnbuiltPart:
    """As much of a `Part` as marks alone give."""

    def __init__(self, marks: Parts, index: int) -> None:
        self._marks, self._index = marks, index

    def marks_with(self, *columns: str) -> pl.DataFrame:
        return self._marks.read(self._index, columns)

    @property
    def object_names(self) -> pl.Series:
        return self.marks_with("object").to_series()

    @cached_property
    def codes(self) -> Codes:
        marks = self.marks_with("image", "object", "annotator", "text")
        return encode(marks, object_numbers(marks))


class Unbuilt:
    """Marks that all have an `object`, which is enough to count typed names. `build` is for all else."""

    def __init__(self, marks: Parts, build: Callable[[], Tables]) -> None:
        self._marks = Parts(table.sort("image") for table in marks)
        self.build = build
        self.mark_count = sum(marks.heights)
        self.filled_columns = [name for name in marks.columns if name in marks.filled]
        self._first = UnbuiltPart(self._marks, 0)

    def parts(self) -> Iterator[UnbuiltPart]:
        if (count := len(self._marks)) == 1:
            return iter([self._first])
        return reported((UnbuiltPart(self._marks, index) for index in range(count)), count)


Annotations = Tables | Unbuilt
AnyPart = Part | UnbuiltPart


def stored(source: Annotations, tables: Iterable[pl.DataFrame]) -> Parts:
    """On disk if the source is, since even a few rows of a part keep all of its strings alive."""
    return Parts(tables, on_disk=source.mark_count > part_points())


def long_table(function: Callable[P, Parts]) -> Callable[P, pl.DataFrame]:
    """For an analysis with a row a point or an object. Commands and the report take it `in_parts`."""

    @wraps(function)
    def whole(*arguments: P.args, **options: P.kwargs) -> pl.DataFrame:
        return joined(list(function(*arguments, **options)))

    vars(whole)["in_parts"] = function
    return whole


def objects_of(part: AnyPart, object_rows: pl.Series) -> pl.DataFrame:
    """The `image` and `object` at these rows of the part's objects."""
    first_marks = pl.Series(part.codes.by_object[part.codes.object_starts[object_rows.to_numpy()]])
    return part.marks_with("image").with_columns(object=part.object_names)[first_marks]


def column_of(source: Annotations, name: str) -> Callable[[AnyPart], pl.Series]:
    """Gives a column of a part's marks as text, to group or filter by. Its name may be in any case."""
    used = source.filled_columns
    if isinstance(source, Tables) and not source.mark_count:
        used = source.marks.columns
    found = [name] if name in used else [column for column in used if column.lower() == name.strip().lower()]
    if not found:
        raise InputError(f"The annotations have no column {name[:40]!r}.\nUse one of {', '.join(used)}.")
    # Renamed, since Polars would read a header like ^a$ as a pattern.
    return lambda part: (
        part.marks_with(found[0]).to_series().alias("group").cast(pl.String).fill_null(NO_GROUP)
    )


def matching(source: Annotations, where: Sequence[str]) -> Callable[[AnyPart], pl.Series]:
    """Gives which marks of a part meet each COLUMN=VALUE. Conditions on one column are alternatives."""
    values: dict[str, list[str]] = {}
    for condition in where:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(
                f"--where is {condition[:40]!r}.\nWrite a column, =, and a value, such as domain=food."
            )
        values.setdefault(column, []).append(value)
    tests = [(column_of(source, column), wanted) for column, wanted in values.items()]

    def matches(part: AnyPart) -> pl.Series:
        found = pl.repeat(True, len(part.codes.name), eager=True)
        for cells, wanted in tests:
            found &= cells(part).is_in(wanted)
        return found

    if values and not any(matches(part).any() for part in source.parts()):
        raise InputError(f"No mark has {' and '.join(where)[:100]}.\nCheck the value's spelling and case.")
    return matches
