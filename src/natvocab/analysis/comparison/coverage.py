"""What a predefined vocabulary covers, misses and blurs (NV 4.3, 4.5)."""

from functools import partial

import polars as pl

from natvocab.analysis.aggregates import first_few, ratio
from natvocab.analysis.classes.numbering import class_parents, class_rows
from natvocab.analysis.classes.reduction import frontier
from natvocab.analysis.comparison.listed import Predefined, for_each
from natvocab.analysis.inputs.class_lists import Sources
from natvocab.result import Result
from natvocab.settings import DEFAULT_ALPHA
from natvocab.vocabulary.forest import nearest_kept, subtree_sums

_POINTS = pl.col("points")
_SPECIFICITY = ratio((_POINTS * pl.col("is_exact")).sum(), _POINTS.sum())


def compare(
    result: Result, *, against: Sources, size: int | None = None, alpha: float = DEFAULT_ALPHA
) -> pl.DataFrame:
    """Each vocabulary's coverage and specificity (NV Eq. 5, 6), beside the best natural one's.

    That has as many classes, unless `size` says otherwise. `matched` counts the classes with an entity.
    """

    def beside_natural(listed: Predefined) -> pl.DataFrame:
        best = result.reduce(min(listed.size, len(result.vocabulary)) if size is None else size, alpha)
        return _scores(result, listed).with_columns(
            natural_classes=len(best.table),
            natural_coverage=round(best.coverage, 5),
            natural_specificity=round(best.specificity, 5),
        )

    return for_each(result, against, beside_natural)


def placement(
    result: Result, *, against: Sources, size: int | None = None, top: int | None = 40
) -> pl.DataFrame:
    """NV Fig. 6: a row for each vocabulary, then `top` natural ones along the frontier of each size."""
    columns = ("vocabulary", "kind", "classes", "coverage", "specificity")
    table = for_each(result, against, partial(_scores, result)).with_columns(kind=pl.lit("predefined"))
    sizes = table["classes"].clip(None, len(result.vocabulary)).unique().sort() if size is None else [size]
    natural = {
        "vocabulary": pl.format("natural {}", "size"),
        "kind": pl.lit("natural"),
        "classes": pl.col("size"),
    }
    curves = (frontier(result, size=classes, top=top).with_columns(**natural) for classes in sizes)
    return pl.concat(part.select(columns) for part in (table, *curves))


def missed(result: Result, *, against: Sources) -> pl.DataFrame:
    """The uncovered classes with no uncovered class above them, by the points that adding one would cover."""
    return for_each(result, against, partial(_missed, result))


def too_coarse(result: Result, *, against: Sources) -> pl.DataFrame:
    """The classes that stand for more specific ones, by the `finer_points` that lose their detail."""
    return for_each(result, against, partial(_too_coarse, result))


def mapping(result: Result, *, against: Sources) -> pl.DataFrame:
    """Each class with its entities. Correct it, and give it back as the vocabulary."""
    return for_each(result, against, partial(_mapping, result))


def _missed(result: Result, listed: Predefined) -> pl.DataFrame:
    parent, points = class_parents(result), result.vocabulary["points"].to_numpy()
    is_missed, is_root = listed.cast(result) < 0, parent < 0
    table = result.vocabulary.with_columns(
        points=subtree_sums(parent, points * is_missed), root=nearest_kept(parent, is_root)
    )
    kinds = table.filter(is_missed & ~is_root).group_by("root").agg(kinds=first_few(pl.col("name")))
    return (
        table.filter(is_missed & is_root)
        .join(kinds, on="root", how="left")
        .select("entity", "name", "points", ratio(_POINTS, pl.lit(int(points.sum()))).alias("share"), "kinds")
        .sort("points", "entity", descending=[True, False])
    )


def _too_coarse(result: Result, listed: Predefined) -> pl.DataFrame:
    is_finer = ~pl.col("is_exact")
    return (
        _covered(result, listed)
        .join(listed.owners().select("number", "label", cast="entity"), on="cast", maintain_order="left")
        .group_by("number", pl.col("label").alias("class"))
        .agg(
            _POINTS.sum(),
            finer_points=(_POINTS * is_finer).sum(),
            specificity=_SPECIFICITY,
            kinds=first_few(pl.col("name").filter(is_finer), 5),
        )
        .filter(pl.col("finer_points") > 0)
        .sort("finer_points", "number", descending=[True, False])
        .drop("number")
    )


def _mapping(result: Result, listed: Predefined) -> pl.DataFrame:
    rows = listed.members["entity"].fill_null(-1).to_numpy()
    return (
        listed.members.with_columns(
            result.ontology.column(name, rows) for name in ("entity", "name", "gloss")
        )
        .group_by("number", maintain_order=True)
        .agg(
            name=pl.first("label"),
            entity=pl.col("entity").str.join(" "),
            read_as=pl.col("name").str.join(" | "),
            gloss=pl.col("gloss").str.join(" | "),
        )
        .select("name", pl.col("entity", "read_as", "gloss").replace("", None))
    )


def _covered(result: Result, listed: Predefined) -> pl.DataFrame:
    cast = listed.cast(result)
    return result.vocabulary.with_columns(cast=cast, is_exact=cast == class_rows(result)).filter(cast >= 0)


def _scores(result: Result, listed: Predefined) -> pl.DataFrame:
    return _covered(result, listed).select(
        classes=listed.size,
        matched=listed.members.drop_nulls("entity")["number"].n_unique(),
        coverage=ratio(_POINTS.sum(), pl.lit(result.vocabulary["points"].sum())),
        specificity=_SPECIFICITY,
    )
