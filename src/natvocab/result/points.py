"""Each point's final meaning, which is an override, else its own verdict, else its vertex's meaning."""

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
    marks: pl.DataFrame,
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


def points_table(
    marks: pl.DataFrame, verdicts: pl.DataFrame, final: PointMeanings, ontology: Ontology
) -> pl.DataFrame:
    """The columns of points.csv. Optional columns that no mark uses are left out."""
    statuses = pl.Series("status", [_UNRESOLVED.get(reason) for reason in Reason] + ["resolved"])
    optional = [name for name in MARK_SCHEMA if name not in (*_LEADING, "object")]
    rest = [*optional, *sorted(set(marks.columns) - set(MARK_SCHEMA))]
    return pl.DataFrame(
        [
            *marks.select(_LEADING),
            _object_names(marks, verdicts["object"]),
            *entity_columns(final.entity, ontology),
            statuses.gather(np.where(final.entity == NO_ENTITY, final.reason, len(Reason))),
            pl.Series("confidence", final.confidence),
            pl.Series("reason", [reason.label for reason in Reason]).gather(final.reason),
            verdicts["phrase"],
            *(marks[name] for name in rest if marks[name].count()),
        ]
    )


def _object_names(marks: pl.DataFrame, numbers: pl.Series) -> pl.Series:
    """The given name, else o1, o2 and so on. In an image that has given names, with-ID of the first mark."""
    given = marks["object"]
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
    return marks.select(pl.coalesce("object", found)).to_series()


def funnel_table(final: PointMeanings, weights: Longs | None) -> pl.DataFrame:
    """NV Table 1: how many answers have one meaning after each step.

    Shares run from 0 to 1. They leave out non-answers, and points that an override pins to no entity.
    """
    entity, reason = pl.col("entity"), pl.col("reason")
    points = pl.DataFrame(
        {"entity": final.entity, "reason": final.reason, "len": 1 if weights is None else weights}
    )
    counts = points.group_by("entity", "reason").sum()
    counts = counts.filter(reason != Reason.NO_ANSWER, (reason != Reason.OVERRIDE) | (entity != NO_ENTITY))
    total = max(int(counts["len"].sum()), 1)
    rows, done = [], []
    for step, reasons in _STEPS.items():
        done += [int(reason) for reason in reasons]
        settled = counts.filter(reason.is_in(done))
        count = int(settled["len"].sum())
        lost = int(counts.filter(reason.is_in([int(r) for r in _UNRECOGNIZED if r not in done]))["len"].sum())
        rows.append(
            {
                "step": step,
                "unambiguous": round(count / total, 5),
                "ambiguous": round((int(counts["len"].sum()) - count - lost) / total, 5),
                "unrecognized": round(lost / total, 5),
                "points": count,
                "classes": settled["entity"].n_unique(),
            }
        )
    return pl.DataFrame(rows)
