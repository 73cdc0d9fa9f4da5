"""How far people agree on an object's name (MN 3, 5.1).

`names` counts them as typed (trimmed and lower-cased), spelling-corrected, or by entity. `where` keeps the
marks with COLUMN=VALUE. A name given to an object fewer than `min_count` times is left out, and so is an
object that has no name left.
"""

from collections.abc import Callable

import polars as pl

from natvocab.analysis.aggregates import deviation, exact_sum, mean, ratio
from natvocab.analysis.inputs.options import NO_GROUP, check_counts
from natvocab.analysis.kinship.domains import Domains
from natvocab.analysis.names.responses import (
    ALL,
    DEFAULT_MIN_COUNT,
    Named,
    Names,
    Unbuilt,
    Where,
    objects_of,
    references,
    responses,
    top_responses,
)

_DOMAIN = "domain"


def naming(
    source: Named,
    *,
    names: Names = "typed",
    min_count: int = DEFAULT_MIN_COUNT,
    where: Where = (),
    by: str | None = None,
    std: bool = False,
) -> pl.DataFrame:
    """MN Table 3: means over objects, for `all` and then each group. `std` adds standard deviations.

    A reference that ties for the top name counts as the top name. Entropy is Snodgrass's H, in bits.
    """
    share, is_reference = pl.col("share"), pl.col("key") == pl.col("reference")
    given = references(source, names).select("thing", reference="key")
    measures = ("names", "top_share", "entropy")

    def summary(by: str | None) -> pl.DataFrame:
        objects = (
            responses(source, names, min_count, where, by)
            .join(given, on="thing", how="left")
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
    source: Named, *, names: Names = "typed", min_count: int = 1, where: Where = (), by: str | None = None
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
    source: Named, *, names: Names = "typed", min_count: int = DEFAULT_MIN_COUNT, where: Where = ()
) -> pl.DataFrame:
    """A row for each name of each object, most given first."""
    table = responses(source, names, min_count, where)
    entity = [pl.col("key").alias("entity")] if names == "entity" else []
    return (
        objects_of(source, table["thing"])
        .hstack(table.select("name", *entity, "count", pl.col("share").round(5), "is_top"))
        .sort("image", "object", maintain_order=True)
    )


def top_names(
    source: Named,
    *,
    names: Names = "typed",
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
    source: Named, *, names: Names = "typed", min_count: int = 3, where: Where = ()
) -> pl.DataFrame:
    """MN Fig. 7: for each threshold up to `min_count`, the objects with at most and at least n names."""
    check_counts(min_count=min_count)
    table, objects = responses(source, names, 1, where), pl.col("objects")
    return pl.concat(
        table.filter(pl.col("count") >= threshold)
        .group_by("thing")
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
