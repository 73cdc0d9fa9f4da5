"""Each object's response set, which is its names with their counts, and how far they agree (MN 3, 5.1).

`names` counts them as typed (trimmed and lower-cased), spelling-corrected, or by entity. `where` keeps the
marks with COLUMN=VALUE. A name given to an object fewer than `min_count` times is left out, and so is an
object that has no name left.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, get_args

import polars as pl

from natvocab.analysis.aggregates import deviation, exact_sum, mean, ratio
from natvocab.analysis.inputs import NO_GROUP, as_tuple, check_counts, column_of, matching
from natvocab.analysis.kinship import Domains
from natvocab.analysis.lookups import corrected, meanings_of, remembered
from natvocab.errors import InputError
from natvocab.result import Tables
from natvocab.result.codes import NO_NAME, Codes, as_typed, encode, object_numbers

NameForm = Literal["typed", "corrected", "entity"]
Where = Sequence[str]
ALL = "all"
DEFAULT_MIN_COUNT = 2

_DOMAIN = "domain"


class Unbuilt:
    """Marks that all have an `object`, which is enough to count typed names. `build` is for all else."""

    def __init__(self, marks: pl.DataFrame, build: Callable[[], Tables]) -> None:
        self.marks = marks.sort("image")
        self.build = build

    @cached_property
    def codes(self) -> Codes:
        return encode(self.marks, object_numbers(self.marks))


Annotations = Tables | Unbuilt


def responses(
    source: Annotations,
    names: NameForm = "typed",
    min_count: int = 1,
    where: Where = (),
    by: str | None = None,
) -> pl.DataFrame:
    """A row for each `name` that an object was given at least `min_count` times, most given first.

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


def objects_of(source: Annotations, object_rows: pl.Series) -> pl.DataFrame:
    """The `image` and `object` at these rows of the objects table."""
    marks = source.marks if isinstance(source, Unbuilt) else source.points
    first_marks = pl.Series(source.codes.by_object[source.codes.object_starts[object_rows.to_numpy()]])
    return marks.select("image", "object")[first_marks]


@remembered
def references(source: Annotations, names: NameForm) -> pl.DataFrame:
    """Each `object_row` that has a reference name, with the columns that `with_keys` adds."""
    given = source.marks.select(object_row=source.codes.object_row, name="reference").drop_nulls()
    # An object's marks nearly always repeat one reference, so most can go before any string is hashed.
    given = given.filter(pl.any_horizontal(pl.all().ne_missing(pl.all().shift())))
    table = given.group_by("object_row").agg(pl.min("name"))
    return with_keys(source, table.with_columns(as_typed(table["name"])), names)


def with_keys(source: Annotations, table: pl.DataFrame, names: NameForm) -> pl.DataFrame:
    """Add `key`, and from a result `entity`, to references or predictions: `object_row` and `name`.

    A name means what it meant when annotators gave it to that object, if they did.
    """
    if isinstance(source, Unbuilt) and names == "typed":
        return table.with_columns(key="name")
    result = _built(source)
    own = _counted(result, "typed", (), None).select("object_row", "name", pl.col("entity").replace(-1, None))
    table = table.join(own, on=["object_row", "name"], how="left", maintain_order="left")
    table = table.with_columns(
        pl.col("entity").fill_null(pl.Series(meanings_of(result, table["name"], respell=True)))
    )
    key = table["name"] if names == "typed" else corrected(result, table["name"])
    if names == "entity":
        key = result.ontology.column("entity", table["entity"].to_numpy()).fill_null(key)
    return table.with_columns(key=key)


def _built(source: Annotations) -> Tables:
    if isinstance(source, Unbuilt):
        raise InputError(
            "Only typed names can be counted without a build.\nGive the result of `natvocab.build`."
        )
    return source


@remembered
def _responses(
    source: Annotations, names: NameForm, min_count: int, where: tuple[str, ...], by: str | None
) -> pl.DataFrame:
    table = _counted(source, names, where, by).filter(pl.col("count") >= min_count)
    count, unit = pl.col("count"), pl.struct("object_row", "group").rle_id()
    return table.with_columns(unit=unit).with_columns(
        share=count / count.sum().over("unit"), is_top=count == count.first().over("unit")
    )


@remembered
def _counted(source: Annotations, names: NameForm, where: tuple[str, ...], by: str | None) -> pl.DataFrame:
    codes = source.codes
    marks = pl.DataFrame({"object_row": codes.object_row, "key": codes.name})
    is_counted = pl.Series(codes.name != NO_NAME) & matching(source.marks, where)
    if isinstance(source, Tables):
        marks = marks.with_columns(entity=source.entity_rows)
    if names != "typed":
        points = _built(source).points
        key = points["phrase"] if names == "corrected" else points["entity"].fill_null(points["phrase"])
        marks, is_counted = marks.with_columns(key=key), is_counted & (points["status"] != "no-answer")
    if by is not None:
        marks = marks.with_columns(group=column_of(source.marks, by))
    unit = ["object_row"] if by is None else ["object_row", "group"]
    entity = [pl.max("entity")] if "entity" in marks else []
    table = marks.filter(is_counted).group_by(*unit, "key").agg(*entity, count=pl.len().cast(pl.Int64))
    # Typed names are still numbers here, which sort as their strings do, and much faster.
    table = table.sort(*unit, -pl.col("count"), "key")
    name = key = codes.names.gather(table["key"]) if names == "typed" else table["key"]
    if names == "entity":
        name = _built(source).ontology.column("name", table["entity"].to_numpy()).fill_null(key)
    return table.with_columns(name=name, key=key, group=pl.lit(ALL) if by is None else "group")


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
    given = references(source, names).select("object_row", reference="key")
    measures = ("names", "top_share", "entropy")

    def summary(by: str | None) -> pl.DataFrame:
        objects = (
            responses(source, names, min_count, where, by)
            .join(given, on="object_row", how="left")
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
        return objects.group_by("group").agg(
            pl.len().alias("objects"),
            *(mean(pl.col(name)).alias(name) for name in (*measures, "top_is_reference", "reference_share")),
            *(deviation(pl.col(name).cast(pl.Float64)).alias(f"{name}_std") for name in measures if std),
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

    def summary(by: str | None) -> pl.DataFrame:
        objects = pl.n_unique("unit")
        return (
            responses(source, names, min_count, where, by)
            .with_columns(is_varied=pl.col("share") < 1)
            .group_by("group")
            .agg(
                objects=objects,
                vocabulary=pl.n_unique("key"),
                answers_per_object=ratio(pl.sum("count"), objects),
                several_names=ratio(pl.col("unit").filter("is_varied").n_unique(), objects),
                names_per_object=ratio(pl.len(), objects),
            )
        )

    return _all_then_groups(summary, by, order="objects")


def response_sets(
    source: Annotations, *, names: NameForm = "typed", min_count: int = DEFAULT_MIN_COUNT, where: Where = ()
) -> pl.DataFrame:
    """A row for each name of each object, most given first."""
    table = responses(source, names, min_count, where)
    entity = [pl.col("key").alias("entity")] if names == "entity" else []
    return (
        objects_of(source, table["object_row"])
        .hstack(table.select("name", *entity, "count", pl.col("share").round(5), "is_top"))
        .sort("image", "object", maintain_order=True)
    )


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
    if by is None and _DOMAIN in source.marks and source.marks[_DOMAIN].count():
        by = _DOMAIN
    if by is None:
        result = source.build() if isinstance(source, Unbuilt) else source
        table = top_responses(responses(result, names, min_count, where))
        table = table.with_columns(group=Domains(result).names(table["entity"]).fill_null(NO_GROUP))
    else:
        table = top_responses(responses(source, names, min_count, where, by))
    in_group = pl.sum("objects").over("group")
    return (
        table.group_by("group", "key")
        .agg(pl.first("name"), objects=pl.len())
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
    table, objects = responses(source, names, 1, where), pl.col("objects")
    return pl.concat(
        table.filter(pl.col("count") >= threshold)
        .group_by("object_row")
        .agg(names=pl.len())
        .group_by("names")
        .agg(objects=pl.len())
        .sort("names")
        .select(
            pl.lit(threshold).alias("min_count"),
            "names",
            "objects",
            at_most=ratio(objects.cum_sum(), objects.sum()),
            at_least=ratio(objects.cum_sum(reverse=True), objects.sum()),
        )
        for threshold in range(1, min(min_count, table["count"].to_numpy().max(initial=1)) + 1)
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
