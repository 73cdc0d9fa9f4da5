"""What a predefined vocabulary covers, misses and blurs (NV 4.3, 4.5)."""

import polars as pl

from natvocab.analysis.aggregates import first_few, ratio
from natvocab.analysis.classes.numbering import class_parents, class_rows
from natvocab.analysis.classes.reduction import frontier
from natvocab.analysis.comparison.listed import Predefined, predefined
from natvocab.analysis.inputs.class_lists import Sources
from natvocab.result import Result
from natvocab.settings import DEFAULT_ALPHA
from natvocab.vocabulary.forest import nearest_kept, subtree_sums

_POINTS = pl.col("points")


def compare(
    result: Result, *, against: Sources, size: int | None = None, alpha: float = DEFAULT_ALPHA
) -> pl.DataFrame:
    """Each vocabulary's coverage and specificity (NV Eq. 5, 6), beside the best natural one's.

    That has as many classes, unless `size` says otherwise. `matched` counts the classes with an entity.
    """
    rows = []
    for listed in predefined(result, against):
        best = result.reduce(_natural_size(result, listed, size), alpha)
        rows.append(
            _scores(result, listed).with_columns(
                natural_classes=len(best.table),
                natural_coverage=round(best.coverage, 5),
                natural_specificity=round(best.specificity, 5),
            )
        )
    return pl.concat(rows)


def placement(
    result: Result, *, against: Sources, size: int | None = None, top: int | None = 40
) -> pl.DataFrame:
    """NV Fig. 6: a row for each vocabulary, then `top` natural ones along the frontier of each size."""
    lists = list(predefined(result, against))
    tables = [_scores(result, listed).with_columns(kind=pl.lit("predefined")) for listed in lists]
    for classes in sorted({_natural_size(result, listed, size) for listed in lists}):
        labels = {
            "vocabulary": pl.lit(f"natural {classes}"),
            "kind": pl.lit("natural"),
            "classes": pl.lit(classes),
        }
        tables.append(frontier(result, size=classes, top=top).with_columns(**labels))
    return pl.concat(
        table.select("vocabulary", "kind", "classes", "coverage", "specificity") for table in tables
    )


def missed(result: Result, *, against: Sources) -> pl.DataFrame:
    """The uncovered classes with no uncovered class above them, by the points that adding one would cover."""
    parent, points = class_parents(result), result.vocabulary["points"].to_numpy()
    tables = []
    for listed in predefined(result, against):
        is_missed = listed.cast(result) < 0
        table = _classes(result).with_columns(
            vocabulary=pl.lit(listed.name),
            points=subtree_sums(parent, points * is_missed),
            root=nearest_kept(parent, parent < 0),
        )
        examples = (
            table.filter(is_missed & (parent >= 0)).group_by("root").agg(kinds=first_few(pl.col("name")))
        )
        table = table.filter(is_missed & (parent < 0)).join(examples, on="root", how="left")
        share = ratio(_POINTS, pl.lit(int(points.sum())))
        table = table.select("vocabulary", "entity", "name", "points", share.alias("share"), "kinds")
        tables.append(table.sort("points", "entity", descending=[True, False]))
    return pl.concat(tables)


def too_coarse(result: Result, *, against: Sources) -> pl.DataFrame:
    """The classes that stand for more specific ones, by the `finer_points` that lose their detail."""
    tables = []
    for listed in predefined(result, against):
        is_finer = ~pl.col("is_exact")
        table = (
            _covered(result, listed)
            .join(listed.owners().select("number", "label", cast="entity"), on="cast", maintain_order="left")
            .group_by("number", "label")
            .agg(
                _POINTS.sum(),
                finer_points=(_POINTS * is_finer).sum(),
                kinds=first_few(pl.col("name").filter(is_finer), 5),
            )
            .filter(pl.col("finer_points") > 0)
            .sort("finer_points", "number", descending=[True, False])
        )
        specificity = ratio(_POINTS - pl.col("finer_points"), _POINTS).alias("specificity")
        names = pl.lit(listed.name).alias("vocabulary"), pl.col("label").alias("class")
        tables.append(table.select(*names, "points", "finer_points", specificity, "kinds"))
    return pl.concat(tables)


def mapping(result: Result, *, against: Sources) -> pl.DataFrame:
    """Each class with its entities. Correct it, and give it back as the vocabulary."""
    tables = []
    for listed in predefined(result, against):
        rows = listed.members["entity"].fill_null(-1).to_numpy()
        described = listed.members.with_columns(
            result.ontology.column(name, rows) for name in ("entity", "name", "gloss")
        )
        table = described.group_by("number", maintain_order=True).agg(
            pl.first("label").alias("name"),
            pl.col("entity").str.join(" "),
            pl.col("name").str.join(" | ").alias("read_as"),
            pl.col("gloss").str.join(" | "),
        )
        tables.append(
            table.select(
                pl.lit(listed.name).alias("vocabulary"),
                "name",
                pl.col("entity", "read_as", "gloss").replace("", None),
            )
        )
    return pl.concat(tables)


def _natural_size(result: Result, listed: Predefined, size: int | None) -> int:
    return min(listed.size, len(result.vocabulary)) if size is None else size


def _classes(result: Result) -> pl.DataFrame:
    return result.vocabulary.select("entity", "name", "points")


def _covered(result: Result, listed: Predefined) -> pl.DataFrame:
    cast = listed.cast(result)
    return _classes(result).with_columns(cast=cast, is_exact=cast == class_rows(result)).filter(cast >= 0)


def _scores(result: Result, listed: Predefined) -> pl.DataFrame:
    return _covered(result, listed).select(
        vocabulary=pl.lit(listed.name),
        classes=listed.size,
        matched=listed.members.drop_nulls("entity")["number"].n_unique(),
        coverage=ratio(_POINTS.sum(), pl.lit(result.vocabulary["points"].sum())),
        specificity=ratio((_POINTS * pl.col("is_exact")).sum(), _POINTS.sum()),
    )
