"""The two steps of disambiguation, for either method."""

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.disambiguate import corpus, paper, ranker
from natvocab.disambiguate.model import Model, shipped_model
from natvocab.disambiguate.tables import EVIDENCE_SCHEMA, MEANING_SCHEMA, Evidence, Sums
from natvocab.disambiguate.weighing import Weighing
from natvocab.marks import Marks
from natvocab.normalize import NO_ENTITY, Readings
from natvocab.ontology import Ontology
from natvocab.settings import Settings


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
        decisions, tallies = paper.weigh(marks, objects, readings, ontology)
    else:
        decisions, tallies = ranker.weigh(marks, objects, readings, ontology, model or shipped_model())
    verdicts = pl.DataFrame(
        {
            "object": objects,
            "phrase": pl.Series(readings.phrase, dtype=pl.String).gather(marks.reading),
            "match": readings.candidates.match[marks.reading],
            "vertex": readings.candidates.vertex[marks.reading],
            "follows": decisions.follows,
            "entity": ontology.column("entity", np.where(decisions.follows, NO_ENTITY, decisions.entity)),
            "confidence": decisions.confidence * ~decisions.follows,
            "reason": decisions.reason * ~decisions.follows,
        }
    )
    return Weighing(verdicts, tallies, marks, readings.candidates, ontology)


def resolve(
    evidence: pl.DataFrame, ontology: Ontology, settings: Settings, *, model: Model | None = None
) -> pl.DataFrame:
    """The meaning of every vertex in the summed evidence, by MEANING_SCHEMA."""
    ordered = evidence.select(EVIDENCE_SCHEMA.names()).cast(EVIDENCE_SCHEMA).sort("vertex", "kind", "target")
    vertices: dict[int, Sums] = {}
    for vertex, kind, target, weight in zip(*(column.to_list() for column in ordered), strict=True):
        if vertex not in vertices:
            vertices[vertex] = [{} for _ in Evidence]
        vertices[vertex][kind][target] = weight
    meanings = (
        paper.resolve(vertices, ontology)
        if settings.method == "paper"
        else corpus.resolve(vertices, model or shipped_model())
    )
    rows = [
        (vertex, entity or None, confidence, int(reason))
        for vertex, (entity, confidence, reason) in meanings.items()
    ]
    return pl.DataFrame(rows, schema=MEANING_SCHEMA, orient="row")
