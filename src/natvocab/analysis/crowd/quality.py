"""How exhaustive each annotator is, how far peers back them, and who is likely to be spamming."""

import numpy as np
import polars as pl

from natvocab.analysis.aggregates import ratio
from natvocab.analysis.crowd.specificity import class_counts
from natvocab.analysis.crowd.tallies import tallies
from natvocab.arrays import Longs
from natvocab.result import Result

_ENOUGH_ANSWERS = 10


def annotators(result: Result) -> pl.DataFrame:
    """A row an annotator, likely spam first and then by number of answers.

    `exhaustiveness` is the share of the objects that peers marked in their images which they marked too.
    `agreement` is the share of their answers, on images with peers, that a peer backs on the same object
    with the same name or class, or a broader or narrower class. Both are null without peers.
    """
    table = pl.DataFrame(tallies(result).by_annotator._asdict()).with_columns(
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


def _favourites(result: Result) -> dict[str, Longs]:
    """The points of the class that each annotator names most; everyone else's of it, and in all."""
    annotator, named, points = class_counts(result)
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
