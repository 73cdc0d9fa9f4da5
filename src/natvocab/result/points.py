"""Each point's final meaning, which is an override, else its own verdict, else its vertex's meaning."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Bytes, Floats, Ints, Longs
from natvocab.disambiguate import Reason
from natvocab.marks import MARK_SCHEMA
from natvocab.normalize import NO_ENTITY
from natvocab.ontology import Ontology
from natvocab.result.overrides import NONE

_LEADING = ("id", "image", "annotator", "text", "x", "y")
_UNRESOLVED = {
    Reason.NO_ANSWER: "no-answer",
    Reason.UNKNOWN_WORD: "unrecognized",
    Reason.CODE: "code",
    Reason.OTHER_LANGUAGE: "other-language",
    Reason.AMBIGUOUS: "ambiguous",
    Reason.OVERRIDE: "excluded",
}

# Each step of the funnel, with the reasons that it gives. Overrides stand for NV's manual annotation.
_STEPS = {
    "matching": [Reason.ONLY_SENSE],
    "disambiguation": [
        Reason.OBJECT,
        Reason.SCENE,
        Reason.SLIP,
        Reason.CORPUS,
        Reason.SUBJECT,
        Reason.CO_OCCURRENCE,
    ],
    "unrecognized": [Reason.DISCOVERED],
    "ambiguous": [Reason.USUAL_SENSE, Reason.MOST_GENERAL, Reason.EXACT_NAME, Reason.OVERRIDE],
}
_UNRECOGNIZED = [Reason.DISCOVERED, Reason.UNKNOWN_WORD, Reason.CODE, Reason.OTHER_LANGUAGE]


class PointMeanings(NamedTuple):
    entity: Ints
    confidence: Floats
    reason: Bytes


def final_meanings(
    verdicts: pl.DataFrame,
    meanings: pl.DataFrame,
    ontology: Ontology,
    pins: pl.Series | None,
) -> PointMeanings:
    """`pins` has the entity that an override gives each mark, "none", or null."""
    followed = verdicts.select("vertex").join(
        meanings.with_columns(entity=ontology.rows(meanings["entity"])),
        on="vertex",
        how="left",
        maintain_order="left",
    )
    own = verdicts.with_columns(entity=ontology.rows(verdicts["entity"]))
    entity, confidence, reason = (
        followed[column].zip_with(verdicts["follows"], own[column]).to_numpy(writable=True)
        for column in PointMeanings._fields
    )
    if pins is not None:
        pinned = pins.is_not_null().to_numpy()
        entity[pinned] = ontology.rows(pins.drop_nulls().replace(NONE, None))
        confidence[pinned], reason[pinned] = 1.0, Reason.OVERRIDE
    return PointMeanings(entity, confidence, reason)


def entity_columns(entity: Ints, ontology: Ontology) -> list[pl.Series]:
    return [ontology.column(name, entity) for name in ("entity", "wordnet", "name")]


def statuses(final: PointMeanings) -> pl.Series:
    return _status(final.entity, final.reason)


def _status(entity: Ints, reason: Bytes) -> pl.Series:
    names = pl.Series("status", [_UNRESOLVED.get(reason) for reason in Reason] + ["resolved"])
    return names.gather(np.where(entity == NO_ENTITY, reason, len(Reason)))


def point_columns(filled: Collection[str]) -> list[str]:
    """The marks' columns in points.csv. Of the optional ones it has those that the corpus has `filled`."""
    optional = [name for name in MARK_SCHEMA if name in filled and name not in (*_LEADING, "object")]
    return [*_LEADING, *optional, *sorted(set(filled) - set(MARK_SCHEMA))]


def points_table(
    marks: pl.DataFrame, objects: pl.Series, phrases: pl.Series, final: PointMeanings, ontology: Ontology
) -> pl.DataFrame:
    """The columns of points.csv, from marks with `point_columns`."""
    columns = marks.get_columns()
    return pl.DataFrame(
        [
            *columns[: len(_LEADING)],
            objects,
            *entity_columns(final.entity, ontology),
            statuses(final),
            pl.Series("confidence", final.confidence),
            pl.Series("reason", [reason.label for reason in Reason]).gather(final.reason),
            phrases,
            *columns[len(_LEADING) :],
        ]
    )


def object_names(marks_with: Callable[..., pl.DataFrame], numbers: pl.Series) -> pl.Series:
    """The given name, else o1, o2 and so on. In an image that has given names, with-ID of the first mark."""
    given = marks_with("object").to_series()
    if not given.has_nulls():
        return given
    numbered = pl.Series(
        "object", [f"o{number + 1}" for number in range(numbers.to_numpy().max() + 1)]
    ).gather(numbers)
    if not given.count():
        return numbered
    beside_given = pl.col("object").count().over("image") > 0
    found = (
        pl.when(beside_given).then("with-" + pl.col("id").first().over("image", numbers)).otherwise(numbered)
    )
    return marks_with("id", "image", "object").select(pl.coalesce("object", found)).to_series()


def counts_of(final: PointMeanings, weights: Longs | None) -> pl.DataFrame:
    """The `points` of each `entity`, as a row, and `reason`."""
    points = {"entity": final.entity, "reason": final.reason, "points": 1 if weights is None else weights}
    return pl.DataFrame(points).group_by("entity", "reason").agg(pl.col("points").cast(pl.Int64).sum())


def status_counts(counts: pl.DataFrame) -> dict[str, int]:
    by_status = counts.group_by(_status(counts["entity"].to_numpy(), counts["reason"].to_numpy()))
    return dict(by_status.agg(pl.sum("points")).sort("status").iter_rows())


def funnel_table(counts: pl.DataFrame) -> pl.DataFrame:
    """NV Table 1: how many answers have one meaning after each step, from `counts_of`.

    Shares run from 0 to 1. They leave out non-answers, and points that an override pins to no entity.
    """
    entity, reason = pl.col("entity"), pl.col("reason")
    counts = counts.filter(reason != Reason.NO_ANSWER, (reason != Reason.OVERRIDE) | (entity != NO_ENTITY))
    total = max(int(counts["points"].sum()), 1)
    rows, done = [], []
    for step, reasons in _STEPS.items():
        done += [int(reason) for reason in reasons]
        settled = counts.filter(reason.is_in(done))
        count = int(settled["points"].sum())
        lost = int(
            counts.filter(reason.is_in([int(r) for r in _UNRECOGNIZED if r not in done]))["points"].sum()
        )
        rows.append(
            {
                "step": step,
                "unambiguous": round(count / total, 5),
                "ambiguous": round((int(counts["points"].sum()) - count - lost) / total, 5),
                "unrecognized": round(lost / total, 5),
                "points": count,
                "classes": settled["entity"].n_unique(),
            }
        )
    return pl.DataFrame(rows)
