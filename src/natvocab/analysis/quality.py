"""How exhaustive each annotator is, how far peers back them, and who is likely to be spamming."""

import numpy as np
import polars as pl

from natvocab.analysis.common import ratio
from natvocab.analysis.specificity import class_counts
from natvocab.analysis.tallies import tallies
from natvocab.result import Result

ENOUGH_ANSWERS = 10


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


def _favourites(result: Result) -> dict[str, pl.Series]:
    """The points of the class that each annotator names most, and its share of everyone else's."""
    annotator, named, points = class_counts(result)
    best = np.zeros(len(result.codes.annotators), np.int64)
    np.maximum.at(best, annotator, points << 31 | named)
    everyone = np.append(result.vocabulary["points"].to_numpy(), 0)
    others = everyone.sum() - np.bincount(annotator, points, len(best))
    with np.errstate(invalid="ignore", divide="ignore"):
        elsewhere = (everyone[best & (2**31 - 1)] - (best >> 31)) / others
    return {"favourite": pl.Series(best >> 31), "favourite_elsewhere": pl.Series(elsewhere).fill_nan(None)}


def _spam_reason() -> pl.Expr:
    """Each rule compares with the typical annotator, so that a hard task does not make everyone a spammer."""
    answers = pl.col("answers")
    # Someone who marks far more than their peers cannot be backed everywhere, and is not to blame for it.
    chances = pl.min_horizontal("comparable", "peers_objects")
    backed = pl.when(chances >= ENOUGH_ANSWERS).then((pl.col("confirmed") / chances).clip(0, 1))
    unresolved = pl.when(answers >= ENOUGH_ANSWERS).then(pl.col("unresolved") / answers)
    repeats = (pl.col("favourite") >= 0.8 * answers) & (pl.col("favourite_elsewhere") < 0.2)
    is_trusted = (backed >= backed.median() / 2).fill_null(False)
    return (
        pl.when(is_trusted | (answers < ENOUGH_ANSWERS))
        .then(None)
        .when(unresolved > unresolved.median() + 0.4)
        .then(pl.lit("mostly unrecognized words"))
        .when(repeats)
        .then(pl.lit("one answer for nearly everything"))
        .when(backed.is_not_null())
        .then(pl.lit("rarely backed by a peer"))
    )
