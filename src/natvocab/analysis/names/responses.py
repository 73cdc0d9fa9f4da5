"""Each object's response set: its names and how often each was given (MN 5.1)."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, get_args

import polars as pl

from natvocab.analysis.inputs.options import as_tuple, check_counts, column_of, matching
from natvocab.analysis.inputs.senses import as_typed, corrected, meanings_of
from natvocab.analysis.memory import remembered
from natvocab.errors import InputError
from natvocab.result import Result
from natvocab.result.codes import NO_NAME, Codes, encode, object_numbers

Names = Literal["typed", "corrected", "entity"]
Where = Sequence[str]
ALL = "all"
DEFAULT_MIN_COUNT = 2


class Unbuilt:
    """Marks as they were read. Where each names its object, counting typed names never calls `build`."""

    def __init__(self, marks: pl.DataFrame, build: Callable[[], Result]) -> None:
        self.marks = marks.sort("image")
        self.build = build

    @cached_property
    def codes(self) -> Codes:
        return encode(self.marks, object_numbers(self.marks))


Named = Result | Unbuilt


def responses(
    source: Named,
    names: Names = "typed",
    min_count: int = 1,
    where: Where = (),
    by: str | None = None,
) -> pl.DataFrame:
    """A row for each `name` given at least `min_count` times to a `thing` in a `group`, most given first.

    `key` tells names apart, `share` is among the names that are left, and `is_top` marks every most given
    one. From a result, `entity` is the name's row in the ontology.
    """
    check_counts(min_count=min_count)
    if names not in get_args(Names):
        raise InputError(f"Names cannot be counted as {names[:40]!r}.\nUse {', '.join(get_args(Names))}.")
    return _responses(source, names, min_count, as_tuple(where), by)


def top_responses(table: pl.DataFrame) -> pl.DataFrame:
    """One most given name for each object and group: of equals, the first in the alphabet."""
    return table.filter(pl.struct("thing", "group").is_first_distinct())


def objects_of(source: Named, things: pl.Series) -> pl.DataFrame:
    """The `image` and `object` of each thing."""
    marks = source.marks if isinstance(source, Unbuilt) else source.points
    first_marks = pl.Series(source.codes.by_object[source.codes.object_starts[things.to_numpy()]])
    return marks.select("image", "object")[first_marks]


@remembered
def references(source: Named, names: Names) -> pl.DataFrame:
    """Each `thing` that has a reference name, with the columns that `described` adds."""
    given = pl.DataFrame({"thing": source.codes.thing, "name": source.marks["reference"]}).drop_nulls()
    # An object's marks nearly always repeat one reference, so most can go before any string is hashed.
    given = given.filter(pl.any_horizontal(pl.all().ne_missing(pl.all().shift())))
    table = given.group_by("thing").agg(pl.min("name"))
    return described(source, table.with_columns(as_typed(table["name"])), names)


def described(source: Named, table: pl.DataFrame, names: Names) -> pl.DataFrame:
    """Add `key`, and from a result `entity`, to a table of `thing` and a typed `name` from elsewhere.

    A name means what it meant when annotators gave it to that object, if they did.
    """
    if isinstance(source, Unbuilt) and names == "typed":
        return table.with_columns(key="name")
    result = _built(source)
    own = _counted(result, "typed", (), None).select("thing", "name", pl.col("entity").replace(-1, None))
    table = table.join(own, on=["thing", "name"], how="left", maintain_order="left")
    table = table.with_columns(
        pl.col("entity").fill_null(pl.Series(meanings_of(result, table["name"], respell=True)))
    )
    key = table["name"] if names == "typed" else corrected(result, table["name"])
    if names == "entity":
        key = result.ontology.column("entity", table["entity"].to_numpy()).fill_null(key)
    return table.with_columns(key=key)


def _built(source: Named) -> Result:
    if isinstance(source, Unbuilt):
        raise InputError(
            "Only typed names can be counted without a build.\nGive the result of `natvocab.build`."
        )
    return source


@remembered
def _responses(
    source: Named, names: Names, min_count: int, where: tuple[str, ...], by: str | None
) -> pl.DataFrame:
    table = _counted(source, names, where, by).filter(pl.col("count") >= min_count)
    count, unit = pl.col("count"), pl.struct("thing", "group").rle_id()
    return table.with_columns(unit=unit).with_columns(
        share=count / count.sum().over("unit"), is_top=count == count.first().over("unit")
    )


@remembered
def _counted(source: Named, names: Names, where: tuple[str, ...], by: str | None) -> pl.DataFrame:
    codes = source.codes
    marks = pl.DataFrame({"thing": codes.thing, "key": codes.name})
    is_counted = pl.Series(codes.name != NO_NAME) & matching(source.marks, where)
    if isinstance(source, Result):
        marks = marks.with_columns(entity=source.entity_rows)
    if names != "typed":
        points = _built(source).points
        key = points["phrase"] if names == "corrected" else points["entity"].fill_null(points["phrase"])
        marks, is_counted = marks.with_columns(key=key), is_counted & (points["status"] != "no-answer")
    if by is not None:
        marks = marks.with_columns(group=column_of(source.marks, by))
    unit = ["thing"] if by is None else ["thing", "group"]
    entity = [pl.max("entity")] if "entity" in marks else []
    table = marks.filter(is_counted).group_by(*unit, "key").agg(*entity, count=pl.len().cast(pl.Int64))
    # Typed names are still numbers here, which sort as their strings do, and much faster.
    table = table.sort(*unit, -pl.col("count"), "key")
    name = key = codes.names.gather(table["key"]) if names == "typed" else table["key"]
    if names == "entity":
        name = _built(source).ontology.column("name", table["entity"].to_numpy()).fill_null(key)
    return table.with_columns(name=name, key=key, group=pl.lit(ALL) if by is None else "group")
