"""The two steps of disambiguation, for either method."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from natvocab.disambiguate import corpus, paper, ranker
from natvocab.disambiguate.model import Model, shipped_model
from natvocab.disambiguate.tables import EVIDENCE_SCHEMA, MEANING_SCHEMA, Evidence, Sums, Tally
from natvocab.kernels import Ints, Longs
from natvocab.marks import Marks
from natvocab.normalize import NO_ENTITY, Readings
from natvocab.ontology import Ontology
from natvocab.settings import Settings


@dataclass(frozen=True)
class Weighing:
    """What a batch of images says by itself. `verdicts` has a row for each mark."""

    verdicts: pl.DataFrame
    _tallies: list[Tally]
    _image_starts: Longs
    _ontology: Ontology

    def evidence(self, *, by_image: bool = False) -> pl.DataFrame:
        """The batch's evidence, summed; `by_image` keeps images apart, by their number in the batch."""
        lengths = [len(tally.mark) for tally in self._tallies]
        mark = np.concatenate([tally.mark for tally in self._tallies])
        keys = {
            "vertex": self.verdicts["vertex"].to_numpy()[mark],
            "kind": np.repeat(np.array([tally.kind for tally in self._tallies], np.uint8), lengths),
            "target": np.concatenate([tally.target for tally in self._tallies], dtype=np.int64),
        }
        if by_image:
            keys = {
                "image": (np.searchsorted(self._image_starts, mark, "right") - 1).astype(np.int32),
                **keys,
            }
        weight = np.concatenate([tally.weight for tally in self._tallies], dtype=np.int64)
        summed = pl.DataFrame({**keys, "weight": weight}).group_by(*keys).sum().filter(pl.col("weight") > 0)
        is_number = np.isin(summed["kind"].to_numpy(), (Evidence.MATCH, Evidence.NEIGHBOUR))
        ids = self._ontology.column("entity", np.where(is_number, NO_ENTITY, summed["target"].to_numpy()))
        target = (
            pl.when(pl.Series(is_number)).then(pl.col("target").cast(pl.String)).otherwise(ids.fill_null(""))
        )
        return summed.with_columns(target=target)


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
    return Weighing(verdicts, tallies, marks.image_starts, ontology)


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
