"""Which of its candidates each mark means (NV 3.4, 3.5).

`weigh` looks at whole images, one at a time. It decides the marks that their own image settles, and
gives evidence that adds up over images. `resolve` turns the sums into a meaning for each vertex, which
the other marks follow.
"""

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.disambiguate import paper, ranker
from natvocab.disambiguate.model import Model, shipped_model
from natvocab.disambiguate.subject import subject_of
from natvocab.disambiguate.tables import (
    COLLECTION,
    EVIDENCE_SCHEMA,
    MEANING_SCHEMA,
    VERDICT_SCHEMA,
    Evidence,
    Reason,
    Sums,
    Weighing,
)
from natvocab.marks import Marks
from natvocab.normalize import NO_ENTITY, Readings
from natvocab.ontology import Ontology
from natvocab.settings import Settings

__all__ = [
    "COLLECTION",
    "EVIDENCE_SCHEMA",
    "MEANING_SCHEMA",
    "VERDICT_SCHEMA",
    "Evidence",
    "Reason",
    "Weighing",
    "resolve",
    "subject_of",
    "weigh",
]


def weigh(
    marks: Marks,
    objects: Ints,
    readings: Readings,
    ontology: Ontology,
    settings: Settings,
    *,
    model: Model | None = None,
) -> Weighing:
    """Judge each image by its own marks and the ontology. Any batch gives an image the same answers."""
    if settings.method == "paper":
        found, evidence = paper.weigh(marks, objects, readings, ontology)
    else:
        found, evidence = ranker.weigh(marks, objects, readings, ontology, model or shipped_model())
    verdicts = pl.DataFrame(
        {
            "object": objects,
            "phrase": pl.Series(readings.phrase, dtype=pl.String).gather(marks.reading),
            "match": readings.candidates.match[marks.reading],
            "vertex": readings.candidates.vertex[marks.reading],
            "follows": found.follows,
            "entity": ontology.column("entity", np.where(found.follows, NO_ENTITY, found.entity)),
            "confidence": found.confidence * ~found.follows,
            "reason": found.reason * ~found.follows,
        }
    )
    return Weighing(verdicts, evidence, marks, readings.candidates, ontology)


def resolve(
    evidence: pl.DataFrame, ontology: Ontology, settings: Settings, *, model: Model | None = None
) -> pl.DataFrame:
    """The meaning of every vertex in the summed evidence, by MEANING_SCHEMA."""
    ordered = evidence.select(EVIDENCE_SCHEMA.names()).cast(EVIDENCE_SCHEMA).sort("vertex", "kind", "target")
    vertices: dict[int, Sums] = {}
    kinds = tuple(Evidence)
    for vertex, kind, target, weight in zip(*(column.to_list() for column in ordered), strict=True):
        if vertex not in vertices:
            vertices[vertex] = [{} for _ in kinds]
        vertices[vertex][kind][target] = weight
    meanings = (
        paper.resolve(vertices, ontology)
        if settings.method == "paper"
        else ranker.resolve(vertices, ontology, model or shipped_model())
    )
    rows = [
        (vertex, entity or None, confidence, int(reason))
        for vertex, (entity, confidence, reason) in meanings.items()
    ]
    return pl.DataFrame(rows, schema=MEANING_SCHEMA, orient="row")
