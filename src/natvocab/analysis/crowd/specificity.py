"""Who names kinds where others name the general class (NV Fig. 5)."""

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import exact_sum, first_few, ratio, z_score
from natvocab.analysis.classes.numbering import class_parents, point_classes, with_ancestors
from natvocab.analysis.inputs.options import check_counts
from natvocab.analysis.memory import remembered
from natvocab.arrays import Ints, Longs
from natvocab.result import Result

_ENOUGH_POINTS = 5
# A class is general where both it and its kinds have at least this share of the points at or below it.
_LEAST_SHARE = 0.05


@remembered
def class_counts(result: Result) -> tuple[Ints, Ints, Longs]:
    """Each annotator and class that have points, with how many."""
    classes, named = max(len(result.vocabulary), 1), point_classes(result)
    # Narrow keys sort in half the time.
    kind: type[np.signedinteger] = np.int32 if classes * len(result.codes.annotators) < 2**31 else np.int64
    keys = result.codes.annotator.astype(kind) * classes + named
    pairs, points = np.unique(keys[named >= 0], return_counts=True)
    annotator, row = np.divmod(pairs, classes)
    return annotator.astype(np.int32), row.astype(np.int32), points


def specialists(result: Result, *, top: int = 12) -> pl.DataFrame:
    """The `top` general classes on which annotators differ most, with everyone who has a few points there.

    `specific` is the share of those points that name a kind, `score` its distance from the peers' share in
    standard errors, and `kinds` the kinds that the annotator names most.
    """
    check_counts(top=top)
    below = _points_below_general_classes(result)
    is_kind = pl.col("named") != pl.col("general")
    points, hits = pl.col("points"), pl.col("hits")
    all_points, all_hits = pl.col("all_points"), pl.col("all_hits")
    table = (
        below.group_by("general", "annotator")
        .agg(points.sum(), hits=(points * is_kind).sum())
        .with_columns(all_points=points.sum().over("general"), all_hits=hits.sum().over("general"))
        .filter(points >= _ENOUGH_POINTS)
        .filter(pl.len().over("general") > 1)
        .with_columns(
            specific=ratio(hits, points),
            peers_specific=ratio(all_hits - hits, all_points - points),
            score=z_score(hits, points, all_hits, all_points),
        )
    )
    # By chance alone a squared score is 1 on average.
    spread = table.group_by("general").agg(excess=exact_sum(pl.col("score") ** 2 - 1) / pl.len().sqrt())
    chosen = spread.sort("excess", "general", descending=[True, False]).head(top).with_row_index("place")
    kinds = (
        below.filter(is_kind, pl.col("general").is_in(chosen["general"].implode()))
        .sort("points", "named", descending=[True, False])
        .with_columns(kind=pl.lit(result.vocabulary["name"]).gather("named"))
        .group_by("general", "annotator")
        .agg(kinds=first_few(pl.col("kind")))
    )
    table = table.join(chosen, on="general").join(kinds, on=["general", "annotator"], how="left")
    table = table.sort("score", "place", "annotator", descending=[True, False, False])
    return table.select(
        *result.vocabulary.select("entity", "name")[table["general"]],
        result.codes.annotators.gather(table["annotator"]).alias("annotator"),
        *("points", "specific", "peers_specific", "score", "kinds"),
    )


def _points_below_general_classes(result: Result) -> pl.DataFrame:
    own = (result.vocabulary["points"] / result.vocabulary["total_points"]).to_numpy()
    is_general = (own >= _LEAST_SHARE) & (own <= 1 - _LEAST_SHARE)
    annotator, named, points = class_counts(result)
    rows, general = with_ancestors(class_parents(result), is_general, named)
    return pl.DataFrame(
        {"general": general, "annotator": annotator[rows], "named": named[rows], "points": points[rows]}
    )
