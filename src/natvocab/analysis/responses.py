"""Each object's response set, which is its names with their counts, and how far they agree (MN 3, 5.1).

`names` counts them as typed (trimmed and lower-cased), spelling-corrected, or by entity. `where` keeps the
marks with COLUMN=VALUE. A name given to an object fewer than `min_count` times is left out, and so is an
object that has no name left.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Literal, get_args

import polars as pl

from natvocab.analysis.aggregates import deviation_of, exact_sum, mean_of, moments, ratio
from natvocab.analysis.inputs import as_tuple, check_counts
from natvocab.analysis.kinship import Domains
from natvocab.analysis.lookups import corrected, meanings_of, remembered
from natvocab.analysis.sources import (
    NO_GROUP,
    Annotations,
    AnyPart,
    Unbuilt,
    column_of,
    long_table,
    matching,
    objects_of,
    stored,
)
from natvocab.errors import InputError
from natvocab.parts import Parts, summed
from natvocab.result import Tables
from natvocab.result.codes import NO_NAME, as_typed
from natvocab.result.part import Part

NameForm = Literal["typed", "corrected", "entity"]
Where = Sequence[str]
ALL = "all"
DEFAULT_MIN_COUNT = 2

_DOMAIN = "domain"


def responses(
    source: Annotations,
    names: NameForm = "typed",
    min_count: int = 1,
    where: Where = (),
    by: str | None = None,
) -> Parts:
    """For each part, a row for each `name` that an object was given `min_count` times, most given first.

    `unit` numbers each pair of `object_row` and `group`. `key` is the name as it is counted, `share`
    is among the names that are left, and `is_top` marks all that tie for first place. From a result, `entity`
    is the name's row in the ontology.
    """
    check_counts(min_count=min_count)
    if names not in get_args(NameForm):
        raise InputError(f"Names cannot be counted as {names[:40]!r}.\nUse {', '.join(get_args(NameForm))}.")
    return _responses(source, names, min_count, as_tuple(where), by)


def top_responses(table: pl.DataFrame) -> pl.DataFrame:
    """One most given name for each object and group: of equals, the first in the alphabet."""
    return table.filter(pl.struct("object_row", "group").is_first_distinct())


@remembered
def references(source: Annotations, names: NameForm) -> Parts:
    """For each part, each `object_row` that has a reference name, with the columns that `with_keys` adds."""

    def given(part: AnyPart) -> pl.DataFrame:
        table = part.marks_with("reference").select(object_row=part.codes.object_row, name="reference")
        # An object's marks nearly always repeat one reference, so most can go before any string is hashed.
        table = table.drop_nulls().filter(pl.any_horizontal(pl.all().ne_missing(pl.all().shift())))
        table = table.group_by("object_row").agg(pl.min("name"))
        return table.with_columns(as_typed(table["name"]))

    return with_keys(source, map(given, source.parts()), names)


def with_keys(source: Annotations, tables: Iterable[pl.DataFrame], names: NameForm) -> Parts:
    """Add `key`, and from a result `entity`, to each part's references or predictions.

    They have `object_row` and `name`. A name means what it meant when annotators gave it to that object,
    if they did.
    """
    if isinstance(source, Unbuilt) and names == "typed":
        return stored(source, (table.with_columns(key="name") for table in tables))
    result = _built(source)

    def keyed(table: pl.DataFrame, counted: pl.DataFrame) -> pl.DataFrame:
        own = counted.select("object_row", "name", pl.col("entity").replace(-1, None))
        table = table.join(own, on=["object_row", "name"], how="left", maintain_order="left")
        entity = table["entity"].fill_null(-1).to_numpy(writable=True)
        entity[entity < 0] = meanings_of(result, table["name"].filter(entity < 0), respell=True)
        key = table["name"] if names == "typed" else corrected(result, table["name"])
        if names == "entity":
            key = result.ontology.column("entity", entity).fill_null(key)
        return table.with_columns(entity=entity, key=key)

    return stored(source, map(keyed, tables, _counted(result, "typed", (), None)))


def _built(source: Annotations) -> Tables:
    if isinstance(source, Unbuilt):
        raise InputError(
            "Only typed names can be counted without a build.\nGive the result of `natvocab.build`."
        )
    return source


@remembered
def _responses(
    source: Annotations, names: NameForm, min_count: int, where: tuple[str, ...], by: str | None
) -> Parts:
    count, unit = pl.col("count"), pl.struct("object_row", "group").rle_id()
    tables = (
        table.filter(count >= min_count)
        .with_columns(unit=unit)
        .with_columns(share=count / count.sum().over("unit"), is_top=count == count.first().over("unit"))
        for table in _counted(source, names, where, by)
    )
    return stored(source, tables)


@remembered
def _counted(source: Annotations, names: NameForm, where: tuple[str, ...], by: str | None) -> Parts:
    matches = matching(source, where)
    if names != "typed":
        _built(source)
    group = None if by is None else column_of(source, by)

    def counted(part: AnyPart) -> pl.DataFrame:
        codes = part.codes
        marks = pl.DataFrame({"object_row": codes.object_row, "key": codes.name})
        is_counted = pl.Series(codes.name != NO_NAME) & matches(part)
        if isinstance(part, Part):
            marks = marks.with_columns(entity=part.entity_rows)
            if names != "typed":
                key = (
                    part.phrases if names == "corrected" else part.meanings["entity"].fill_null(part.phrases)
                )
                marks = marks.with_columns(key=key)
                is_counted &= part.meanings["status"] != "no-answer"
        if group:
            marks = marks.with_columns(group=group(part))
        unit = ["object_row", "group"] if group else ["object_row"]
        entity = [pl.max("entity")] if "entity" in marks else []
        table = marks.filter(is_counted).group_by(*unit, "key").agg(*entity, count=pl.len().cast(pl.Int64))
        # Typed names are still numbers here, which sort as their strings do, and much faster.
        table = table.sort(*unit, -pl.col("count"), "key")
        name = key = codes.names.gather(table["key"]) if names == "typed" else table["key"]
        if names == "entity":
            name = _built(source).ontology.column("name", table["entity"].to_numpy()).fill_null(key)
        return table.with_columns(name=name, key=key, group="group" if group else pl.lit(ALL))

    return stored(source, map(counted, source.parts()))


def naming(
    source: Annotations,
    *,
    names: NameForm = "typed",
    min_count: int = DEFAULT_MIN_COUNT,
    where: Where = (),
    by: str | None = None,
    std: bool = False,
) -> pl.DataFrame:
    """MN Table 3: means over objects, for `all` and then each group. `std` adds standard deviations.

    A reference that ties for the top name counts as the top name. Entropy is Snodgrass's H, in bits.
    """
    share, is_reference = pl.col("share"), pl.col("key") == pl.col("reference")
    measures = ("names", "top_share", "entropy")
    averaged = (*measures, "top_is_reference", "reference_share")

    def sums(table: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
        objects = (
            table.join(given.select("object_row", reference="key"), on="object_row", how="left")
            .group_by("unit")
            .agg(
                pl.first("group"),
                names=pl.len(),
                top_share=share.max(),
                entropy=exact_sum(-share * share.log(2)),
                top_is_reference=(is_reference & pl.col("is_top")).cast(pl.Float64).max(),
                reference_share=(is_reference * share).max(),
            )
            .with_columns(pl.when(pl.col("reference_share").is_not_null()).then("top_is_reference"))
        )
        return objects.group_by("group").agg(*chain(*map(moments, averaged)), objects=pl.len())

    def summary(by: str | None) -> pl.DataFrame:
        each = map(sums, responses(source, names, min_count, where, by), references(source, names))
        return summed(each, "group").select(
            "group", "objects", *map(mean_of, averaged), *map(deviation_of, measures if std else ())
        )

    return _all_then_groups(summary, by, order="names")


def statistics(
    source: Annotations,
    *,
    names: NameForm = "typed",
    min_count: int = 1,
    where: Where = (),
    by: str | None = None,
) -> pl.DataFrame:
    """MN Table 1. `vocabulary` counts distinct names, and `several_names` is a share of the objects."""

    def sums(table: pl.DataFrame) -> pl.DataFrame:
        is_first = pl.col("unit").ne_missing(pl.col("unit").shift())
        return (
            table.with_columns(objects=is_first, varied=is_first & (pl.col("share") < 1))
            .group_by("group")
            .agg(pl.sum("objects", "varied", "count"), names=pl.len())
        )

    def summary(by: str | None) -> pl.DataFrame:
        tables, objects = responses(source, names, min_count, where, by), pl.col("objects")
        distinct = summed((table.select("group", "key").unique() for table in tables), "group", "key")
        return (
            summed(map(sums, tables), "group")
            .join(distinct.group_by("group").len("vocabulary"), on="group")
            .select(
                *("group", "objects", "vocabulary"),
                answers_per_object=ratio(pl.col("count"), objects),
                several_names=ratio(pl.col("varied"), objects),
                names_per_object=ratio(pl.col("names"), objects),
            )
        )

    return _all_then_groups(summary, by, order="objects")


@long_table
def response_sets(
    source: Annotations, *, names: NameForm = "typed", min_count: int = DEFAULT_MIN_COUNT, where: Where = ()
) -> Parts:
    """A row for each name of each object, most given first."""
    entity = [pl.col("key").alias("entity")] if names == "entity" else []

    def listed(part: AnyPart, table: pl.DataFrame) -> pl.DataFrame:
        return (
            objects_of(part, table["object_row"])
            .hstack(table.select("name", *entity, "count", pl.col("share").round(5), "is_top"))
            .sort("image", "object", maintain_order=True)
        )

    return stored(source, map(listed, source.parts(), responses(source, names, min_count, where)))


def top_names(
    source: Annotations,
    *,
    names: NameForm = "typed",
    min_count: int = 1,
    where: Where = (),
    by: str | None = None,
    top: int = 10,
) -> pl.DataFrame:
    """MN Fig. 3: in each group, the `top` names that are most often an object's most given one.

    Without `by`, groups are the `domain` column, or failing that the top name's domain in MN Table 2.
    """
    check_counts(top=top)
    if by is None and _DOMAIN in source.filled_columns:
        by = _DOMAIN
    if by is None:
        result = source.build() if isinstance(source, Unbuilt) else source
        tops, domains = map(top_responses, responses(result, names, min_count, where)), Domains(result)
        tables = (
            table.with_columns(group=domains.names(table["entity"]).fill_null(NO_GROUP)) for table in tops
        )
    else:
        tables = (top_responses(table) for table in responses(source, names, min_count, where, by))
    counts = (table.group_by("group", "key").agg(pl.first("name"), objects=pl.len()) for table in tables)
    in_group = pl.sum("objects").over("group")
    return (
        summed(counts, "group", "key", name=pl.first("name"))
        .with_columns(share=ratio(pl.col("objects"), in_group), group_objects=in_group)
        .sort("group_objects", "group", "objects", "key", descending=[True, False, True, False])
        .filter(pl.int_range(pl.len()).over("group") < top)
        .drop("key")
    )


def name_counts(
    source: Annotations, *, names: NameForm = "typed", min_count: int = 3, where: Where = ()
) -> pl.DataFrame:
    """MN Fig. 7: for each threshold up to `min_count`, the objects with at most and at least n names."""
    check_counts(min_count=min_count)

    def counted(table: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(
            table.filter(pl.col("count") >= threshold)
            .group_by("object_row")
            .agg(names=pl.len())
            .group_by("names")
            .agg(objects=pl.len())
            .select(pl.lit(threshold).alias("min_count"), pl.all())
            for threshold in range(1, min(min_count, table["count"].to_numpy().max(initial=1)) + 1)
        )

    table = summed(map(counted, responses(source, names, 1, where)), "min_count", "names")
    objects = pl.col("objects")
    return pl.concat(
        rows.with_columns(
            at_most=ratio(objects.cum_sum(), objects.sum()),
            at_least=ratio(objects.cum_sum(reverse=True), objects.sum()),
        )
        for rows in table.sort("min_count", "names").partition_by("min_count") or [table]
    )


def _all_then_groups(
    summary: Callable[[str | None], pl.DataFrame], by: str | None, *, order: str
) -> pl.DataFrame:
    whole = summary(None)
    if whole.is_empty():
        whole = whole.clear(1).with_columns(group=pl.lit(ALL), objects=pl.col("objects").fill_null(0))
    if by is None:
        return whole
    return pl.concat([whole, summary(by).sort(order, "group", descending=[True, False])])
