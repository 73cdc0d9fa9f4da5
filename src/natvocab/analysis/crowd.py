"""The annotators: how exhaustive, how specific and how alike they are, and their words (NV 4.2)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import first_few, from_units, in_units, ratio, z_score
from natvocab.analysis.counting import ByAnnotator, NamedMarks, tally
from natvocab.analysis.inputs import check_counts
from natvocab.analysis.lookups import class_parents, point_classes, remembered, typed_names, with_ancestors
from natvocab.analysis.sources import column_of
from natvocab.arrays import Longs
from natvocab.parts import Parts, Sorter, summed
from natvocab.result import Tables
from natvocab.result.part import Part
from natvocab.result.review import discovered_table

_ENOUGH_ANSWERS = 10  # to judge whether an annotator spams
_ENOUGH_POINTS = 5  # under a class, to judge how specific an annotator is about it
# A class is general where both it and its kinds have at least this share of the points at or below it.
_LEAST_SHARE = 0.05


class Tallies(NamedTuple):
    """`by_annotator` has each `annotator`, in order, with the counts of ByAnnotator."""

    by_annotator: pl.DataFrame
    by_agreement: Longs  # an image's classes that 0, 1, ... 4 whole quarters of its annotators named, summed
    images: int
    objects: int


@remembered
def tallies(result: Tables) -> Tallies:
    by_agreement, sizes = [], []

    def counted(part: Part) -> pl.DataFrame:
        codes, named, parent = part.codes, point_classes(result, part), class_parents(result)
        counts = ByAnnotator(*np.zeros((len(ByAnnotator._fields), len(codes.annotators)), np.int64))
        marks = NamedMarks(*(column[codes.by_object] for column in (codes.annotator, named, codes.name)))
        by_agreement.append(
            tally(codes.image_starts, codes.object_starts, marks, parent, len(codes.names), counts)
        )
        sizes.append((len(codes.image_starts) - 1, codes.object_count))
        return pl.DataFrame({"annotator": codes.annotators, **counts._asdict()})

    table = summed(map(counted, result.parts()), "annotator").sort("annotator")
    return Tallies(table, np.sum(by_agreement, axis=0), *np.sum(sizes, axis=0).tolist())


def annotator_rows(result: Tables, part: Part) -> pl.Series:
    """Each of the part's `codes.annotators` as a row of the tallies."""
    return tallies(result).by_annotator["annotator"].search_sorted(part.codes.annotators)


def classes_per_image(result: Tables) -> pl.DataFrame:
    """NV Table 2: the mean number of classes that at least a share of an image's annotators named.

    The last row is the mean for one annotator alone.
    """
    counted = tallies(result)
    at_least = np.cumsum(counted.by_agreement[::-1])[::-1] / max(counted.images, 1)
    alone = int(counted.by_annotator["classes"].sum()) / max(int(counted.by_annotator["images"].sum()), 1)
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
    table = tallies(result).by_annotator.with_columns(**_favourites(result))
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
    most, favourite, own = np.zeros((3, len(tallies(result).by_annotator)), np.int64)
    for counts in _class_counts(result):
        annotator, named, points = (column.to_numpy() for column in counts)
        np.maximum.at(most, annotator, points)
        np.add.at(own, annotator, points)
        is_most = points == most[annotator]
        np.maximum.at(favourite, annotator[is_most], named[is_most] + np.int64(1))
    everyone = result.vocabulary["points"].to_numpy()
    of_class = np.append(0, everyone)[favourite]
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
def _class_counts(result: Tables) -> Parts:
    """Each `annotator` and `named` class that have `points`. An annotator's rows are in one table."""
    classes = max(len(result.vocabulary), 1)

    def counted(part: Part) -> pl.DataFrame:
        codes, named = part.codes, point_classes(result, part)
        # Narrow keys sort in half the time.
        kind: type[np.signedinteger] = np.int32 if classes * len(codes.annotators) < 2**31 else np.int64
        keys = codes.annotator.astype(kind) * classes + named
        pairs, points = np.unique(keys[named >= 0], return_counts=True)
        annotator, row = np.divmod(pairs, classes)
        rows = annotator_rows(result, part).gather(annotator)
        return pl.DataFrame({"annotator": rows, "named": row.astype(np.int32), "points": points})

    return Parts(_by_annotator(result, counted))


def _by_annotator(result: Tables, counted: Callable[[Part], pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Each part's `points`, summed by the other columns. All the rows of an `annotator` are in one table."""
    for table in Sorter("annotator", map(counted, result.parts())):
        yield table.group_by(pl.exclude("points")).sum() if result.part_count > 1 else table


def specialists(result: Tables, *, top: int = 12) -> pl.DataFrame:
    """The `top` general classes on which annotators differ most, with everyone who has a few points there.

    `specific` is the share of those points that name a kind, `score` its distance from the peers' share in
    standard errors, and `kinds` the kinds that the annotator names most.
    """
    check_counts(top=top)
    below = Parts(_points_below_general_classes(result, counts) for counts in _class_counts(result))
    is_kind = pl.col("named") != pl.col("general")
    points, hits = pl.col("points"), pl.col("hits")
    all_points, all_hits = pl.col("all_points"), pl.col("all_hits")
    sums = Parts(
        table.group_by("general", "annotator").agg(points.sum(), hits=(points * is_kind).sum())
        for table in below
    )
    everyone = summed(
        (table.group_by("general").agg(all_points=points.sum(), all_hits=hits.sum()) for table in sums),
        "general",
    )
    scored = Parts(
        table.filter(points >= _ENOUGH_POINTS)
        .join(everyone, on="general")
        .with_columns(
            specific=ratio(hits, points),
            peers_specific=ratio(all_hits - hits, all_points - points),
            score=z_score(hits, points, all_hits, all_points),
        )
        for table in sums
    )
    # By chance alone a squared score is 1 on average.
    excess, people = in_units(pl.col("score") ** 2 - 1), pl.col("people")
    chosen = (
        summed((table.group_by("general").agg(excess=excess, people=pl.len()) for table in scored), "general")
        .filter(people > 1)
        .sort(from_units(pl.col("excess")) / people.sqrt(), "general", descending=[True, False])
        .head(top)
        .with_row_index("place")
    )
    kinds = pl.concat(
        table.filter(is_kind, pl.col("general").is_in(chosen["general"].implode()))
        .sort("points", "named", descending=[True, False])
        .with_columns(kind=pl.lit(result.vocabulary["name"]).gather("named"))
        .group_by("general", "annotator")
        .agg(kinds=first_few(pl.col("kind")))
        for table in below
    )
    table = pl.concat(table.join(chosen, on="general") for table in scored)
    table = table.join(kinds, on=["general", "annotator"], how="left")
    table = table.sort("score", "place", "annotator", descending=[True, False, False])
    return table.select(
        *result.vocabulary.select("entity", "name")[table["general"]],
        tallies(result).by_annotator["annotator"].gather(table["annotator"]),
        *("points", "specific", "peers_specific", "score", "kinds"),
    )


def _points_below_general_classes(result: Tables, counts: pl.DataFrame) -> pl.DataFrame:
    own = (result.vocabulary["points"] / result.vocabulary["total_points"]).to_numpy()
    is_general = (own >= _LEAST_SHARE) & (own <= 1 - _LEAST_SHARE)
    rows, general = with_ancestors(class_parents(result), is_general, counts["named"].to_numpy())
    return counts[rows].with_columns(general=general)


def discovered_words(result: Tables, *, by: str | None = None) -> pl.DataFrame:
    """Words in no list that took a meaning from their objects' other names, in all or in each group."""
    if by is None:
        return result.discovered
    return discovered_table(result.parts(), column_of(result, by))


def word_choice(result: Tables, *, by: str, min_count: int = 2) -> pl.DataFrame:
    """Each word that a group prefers for a class, as India does specks for specs. The surest come first.

    `share` is of the group's points of that class. `score` is the difference in standard errors; it takes
    points as independent, so read it beside the number of `annotators` who typed the word.
    """
    check_counts(min_count=min_count)
    group, points = column_of(result, by), pl.col("points")
    words = typed_names(result).alias("word")

    def typed(part: Part) -> pl.DataFrame:
        codes, row = part.codes, point_classes(result, part)
        table = (
            pl.DataFrame({"row": row, "word": codes.name, "group": group(part), "annotator": codes.annotator})
            .filter(pl.col("row") >= 0, pl.col("word") >= 0)
            .group_by(pl.all())
            .agg(points=pl.len().cast(pl.Int64))
        )
        return table.with_columns(
            word=words.search_sorted(codes.names).gather(table["word"]),
            annotator=annotator_rows(result, part).gather(table["annotator"]),
        )

    use = ("row", "word", "group")
    each = (
        table.group_by(use).agg(points.sum(), annotators=pl.len()) for table in _by_annotator(result, typed)
    )
    counted = summed(each, *use)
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
        words.gather(table["word"]),
        *("points", "annotators", "share", "others_share", "score"),
    )
