"""Every mark with its final meaning: its own verdict, else its vertex's, unless a person pinned another."""

from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Bytes, Floats, Ints
from natvocab.disambiguate import Reason
from natvocab.marks import MARK_SCHEMA
from natvocab.normalize import NO_ENTITY
from natvocab.ontology import Ontology
from natvocab.result.overrides import NONE, Overrides

_LEADING = ("id", "image", "annotator", "text", "x", "y")
_UNRESOLVED = {
    Reason.NO_ANSWER: "no-answer",
    Reason.UNKNOWN_WORD: "unrecognized",
    Reason.OTHER_LANGUAGE: "other-language",
    Reason.AMBIGUOUS: "ambiguous",
    Reason.OVERRIDE: "excluded",
}


class Answers(NamedTuple):
    entity: Ints
    confidence: Floats
    reason: Bytes


def final_answers(
    marks: pl.DataFrame,
    verdicts: pl.DataFrame,
    meanings: pl.DataFrame,
    ontology: Ontology,
    overrides: Overrides | None,
) -> Answers:
    followed = verdicts.select("vertex").join(
        meanings.with_columns(entity=ontology.rows(meanings["entity"])),
        on="vertex",
        how="left",
        maintain_order="left",
    )
    own = verdicts.with_columns(entity=ontology.rows(verdicts["entity"]))
    entity, confidence, reason = (
        followed[column].zip_with(verdicts["follows"], own[column]).to_numpy(writable=True)
        for column in Answers._fields
    )
    if overrides is not None:
        pins = overrides.of(marks)
        pinned = pins.is_not_null().to_numpy()
        entity[pinned] = ontology.rows(pins.drop_nulls().replace(NONE, None))
        confidence[pinned], reason[pinned] = 1.0, Reason.OVERRIDE
    return Answers(entity, confidence, reason)


def entity_columns(entity: Ints, ontology: Ontology) -> list[pl.Series]:
    return [ontology.column(name, entity) for name in ("entity", "wordnet", "name")]


def points_table(
    marks: pl.DataFrame, verdicts: pl.DataFrame, answers: Answers, ontology: Ontology
) -> pl.DataFrame:
    """The columns of points.csv. Optional columns that no mark uses are left out."""
    statuses = pl.Series("status", [_UNRESOLVED.get(reason) for reason in Reason] + ["resolved"])
    optional = [name for name in MARK_SCHEMA if name not in (*_LEADING, "object")]
    rest = [*optional, *sorted(set(marks.columns) - set(MARK_SCHEMA))]
    return pl.DataFrame(
        [
            *marks.select(_LEADING),
            _object_names(marks, verdicts["object"]),
            *entity_columns(answers.entity, ontology),
            statuses.gather(np.where(answers.entity == NO_ENTITY, answers.reason, len(Reason))),
            pl.Series("confidence", answers.confidence),
            pl.Series("reason", [reason.label for reason in Reason]).gather(answers.reason),
            verdicts["phrase"],
            *(marks[name] for name in rest if marks[name].count()),
        ]
    )


def _object_names(marks: pl.DataFrame, numbers: pl.Series) -> pl.Series:
    """A given name, else o1, o2 and so on. Beside given ones, an object is named for its first mark."""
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
