"""The annotators: how exhaustive, how specific and how alike they are, and their words (NV 4.2)."""

from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import exact_sum, first_few, ratio, z_score
from natvocab.analysis.counting import ByAnnotator, NamedMarks, tally
from natvocab.analysis.inputs import check_counts, column_of
from natvocab.analysis.lookups import class_parents, point_classes, remembered, with_ancestors
from natvocab.arrays import Ints, Longs
from natvocab.result import Tables
from natvocab.result.review import discovered_table

_ENOUGH_ANSWERS = 10  # to judge whether an annotator spams
_ENOUGH_POINTS = 5  # under a class, to judge how specific an annotator is about it
# A class is general where both it and its kinds have at least this share of the points at or below it.
_LEAST_SHARE = 0.05


class _Tallies(NamedTuple):
    by_annotator: ByAnnotator
    by_agreement: Longs  # an image's classes that 0, 1, ... 4 whole quarters of its annotators named, summed


@remembered
def _tallies(result: Tables) -> _Tallies:
    codes, named, parent = result.codes, point_classes(result), class_parents(result)
    counts = ByAnnotator(*np.zeros((len(ByAnnotator._fields), len(codes.annotators)), np.int64))
    marks = NamedMarks(*(column[codes.by_object] for column in (codes.annotator, named, codes.name)))
    by_agreement = tally(codes.image_starts, codes.object_starts, marks, parent, len(codes.names), counts)
    return _Tallies(counts, by_agreement)


def classes_per_image(result: Tables) -> pl.DataFrame:
    """NV Table 2: the mean number of classes that at least a share of an image's annotators named.

    The last row is the mean for one annotator alone.
    """
    counted = _tallies(result)
    at_least = np.cumsum(counted.by_agreement[::-1])[::-1] / max(len(result.codes.image_starts) - 1, 1)
    alone = counted.by_annotator.classes.sum() / max(counted.by_annotator.images.sum(), 1)
    return pl.DataFrame(
        {
            "agreement": ["any", "25%", "50%", "75%", "all", "one annotator"],
            "classes_per_image": np.append(at_least, alone).round(3),
        }
    )


def annotators(result: Tables) -> pl.DataFrame:
    """A row an annotator, likely spam first and then by number of answers.

    `exhaustiveness` is the share of the objects that peers marked in their images which they marked too.
    `agreement` is the share of their answers, on images with peers, that a peer backs on the same object
    with the same name or class, or a broader or narrower class. Both are null without peers.
    """
    table = pl.DataFrame(_tallies(result).by_annotator._asdict()).with_columns(
        annotator=result.codes.annotators, **_favourites(result)
    )
    reason = _spam_reason()
    return table.select(
        "annotator",
        "images",
        "answers",
        classes_per_image=(pl.col("classes") / pl.col("images")).round(2),
        exhaustiveness=ratio(pl.col("shared_objects"), pl.col("peers_objects")),
        agreement=ratio(pl.col("confirmed"), pl.col("comparable")),
        unresolved=ratio(pl.col("unresolved"), pl.col("answers")),
        likely_spam=reason.is_not_null(),
        reason=reason,
    ).sort("likely_spam", "answers", "annotator", descending=[True, True, False])


def _favourites(result: Tables) -> dict[str, Longs]:
    """The points of each annotator's commonest class, theirs and the others'; and the others' total."""
    annotator, named, points = _class_counts(result)
    most, of_class, own = np.zeros((3, len(result.codes.annotators)), np.int64)
    np.maximum.at(most, annotator, points)
    np.add.at(own, annotator, points)
    is_most, everyone = points == most[annotator], result.vocabulary["points"].to_numpy()
    of_class[annotator[is_most]] = everyone[named[is_most]]
    return {"favourite": most, "others_favourite": of_class - most, "others_points": everyone.sum() - own}


def _spam_reason() -> pl.Expr:
    """Each rule compares with the typical annotator, so that a hard task does not make everyone a spammer."""
    answers = pl.col("answers")
    # Someone who marks far more than their peers cannot be backed everywhere, and is not to blame for it.
    chances = pl.min_horizontal("comparable", "peers_objects")
    backed = pl.when(chances >= _ENOUGH_ANSWERS).then((pl.col("confirmed") / chances).clip(0, 1))
    unresolved = pl.when(answers >= _ENOUGH_ANSWERS).then(pl.col("unresolved") / answers)
    repeats = (pl.col("favourite") >= 0.8 * answers) & (
        pl.col("others_favourite") < 0.2 * pl.col("others_points")
    )
    is_trusted = (backed >= backed.median() / 2).fill_null(False)
    return (
        pl.when(is_trusted | (answers < _ENOUGH_ANSWERS))
        .then(None)
        .when(unresolved > unresolved.median() + 0.4)
        .then(pl.lit("mostly unrecognized words"))
        .when(repeats)
        .then(pl.lit("one answer for nearly everything"))
        .when(backed.is_not_null())
        .then(pl.lit("rarely backed by a peer"))
    )


@remembered
def _class_counts(result: Tables) -> tuple[Ints, Ints, Longs]:
    """Each annotator and class that have points, with how many."""
    classes, named = max(len(result.vocabulary), 1), point_classes(result)
    # Narrow keys sort in half the time.
    kind: type[np.signedinteger] = np.int32 if classes * len(result.codes.annotators) < 2**31 else np.int64
    keys = result.codes.annotator.astype(kind) * classes + named
    pairs, points = np.unique(keys[named >= 0], return_counts=True)
    annotator, row = np.divmod(pairs, classes)
    return annotator.astype(np.int32), row.astype(np.int32), points


def specialists(result: Tables, *, top: int = 12) -> pl.DataFrame:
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


def _points_below_general_classes(result: Tables) -> pl.DataFrame:
    own = (result.vocabulary["points"] / result.vocabulary["total_points"]).to_numpy()
    is_general = (own >= _LEAST_SHARE) & (own <= 1 - _LEAST_SHARE)
    annotator, named, points = _class_counts(result)
    rows, general = with_ancestors(class_parents(result), is_general, named)
    return pl.DataFrame(
        {"general": general, "annotator": annotator[rows], "named": named[rows], "points": points[rows]}
    )


def discovered_words(result: Tables, *, by: str | None = None) -> pl.DataFrame:
    """Words in no list that took a meaning from their objects' other names, in all or in each group."""
    if by is None:
        return result.discovered
    return discovered_table([result.whole], lambda part: column_of(part.marks, by))


def word_choice(result: Tables, *, by: str, min_count: int = 2) -> pl.DataFrame:
    """Each word that a group prefers for a class, as India does specks for specs. The surest come first.

    `share` is of the group's points of that class. `score` is the difference in standard errors; it takes
    points as independent, so read it beside the number of `annotators` who typed the word.
    """
    check_counts(min_count=min_count)
    codes, points = result.codes, pl.col("points")
    typed = pl.DataFrame(
        {
            "row": point_classes(result),
            "word": codes.name,
            "group": column_of(result.marks, by),
            "who": codes.annotator,
        }
    )
    counted = (
        typed.filter(pl.col("row") >= 0, pl.col("word") >= 0)
        .group_by("row", "word", "group")
        .agg(points=pl.len().cast(pl.Int64), annotators=pl.n_unique("who"))
    )
    sums = {"in_group": ["row", "group"], "of_word": ["row", "word"], "in_all": ["row"]}
    in_group, of_word, in_all = map(pl.col, sums)
    table = (
        counted.with_columns(points.sum().over(key).alias(name) for name, key in sums.items())
        .with_columns(
            share=ratio(points, in_group),
            others_share=ratio(of_word - points, in_all - in_group),
            score=z_score(points, in_group, of_word, in_all),
        )
        .filter(points >= min_count, pl.col("score") > 0)
        .sort("score", "row", "group", "word", descending=[True, False, False, False])
    )
    return table.select(
        *result.vocabulary.select("entity", "name")[table["row"]],
        "group",
        codes.names.gather(table["word"]).alias("word"),
        *("points", "annotators", "share", "others_share", "score"),
    )
