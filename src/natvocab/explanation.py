"""Why a string or a point has the meaning that it has."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.cluster import cluster
from natvocab.disambiguate import Evidence, Reason, model, ranker, weigh
from natvocab.disambiguate.context import prior_senses
from natvocab.embedded import build
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.marks import Marks, as_arrays
from natvocab.normalize import Match, Readings, normalize
from natvocab.ontology import Ontology
from natvocab.result import Result
from natvocab.settings import MAX_TEXT_LENGTH, Method, Tagger


@dataclass(frozen=True)
class Explanation:
    """`point` is the row of points.csv, and `others` the other strings on its object.

    `candidates` has `entity` (null for none), `name`, `gloss` and the evidence. By default that is `prior`,
    what `object` and `scene` add to its log, and the `probability` that they make; by the paper's method it
    is `kinship`, this image's part of Eq. 2. `elsewhere` counts the phrase's points that other images
    decided so, which is what a point without context follows.
    """

    point: dict[str, Any]
    match: str
    head: str
    modifiers: str
    plural: bool
    others: list[str]
    candidates: pl.DataFrame


def explain_text(
    text: str,
    *,
    method: Method = "default",
    tagger: Tagger = "lexicon",
    ontology: Source | Ontology | None = None,
    overrides: Source | None = None,
) -> Explanation:
    """What a string means with no context at all."""
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}.")
    alone = pl.DataFrame({"id": ["text"], "image": ["none"], "annotator": ["none"], "text": [text]})
    return explain_point(
        build(alone, method=method, tagger=tagger, ontology=ontology, overrides=overrides), "text"
    )


def explain_point(result: Result, point_id: str) -> Explanation:
    found = result.points.filter(pl.col("id") == point_id)
    if found.is_empty():
        raise InputError(f"No point has the id {point_id!r}.\nTake one from the id column of points.csv.")
    point = found.row(0, named=True)
    image = result.marks.filter(pl.col("image") == point["image"])
    mark = image["id"].to_list().index(point_id)
    marks, texts = as_arrays(image)
    readings = normalize(texts, result.ontology, result.settings)
    objects = cluster(marks, readings.candidates, result.ontology, result.settings)
    weigh_by = _by_kinship if result.settings.method == "paper" else _by_ranker
    entities, evidence = weigh_by(mark, marks, objects, readings, result)
    reading = marks.reading[mark]
    return Explanation(
        point=point,
        match=Match(readings.candidates.match[reading]).name.lower().replace("_", "-"),
        head=readings.head[reading],
        modifiers=readings.modifiers[reading],
        plural=bool(readings.candidates.plural[reading]),
        others=[
            texts[marks.reading[other]] for other in np.flatnonzero(objects == objects[mark]) if other != mark
        ],
        candidates=pl.DataFrame(
            {
                **{name: result.ontology.column(name, entities) for name in ("entity", "name", "gloss")},
                **evidence,
                "elsewhere": _elsewhere(result, point, result.ontology.column("entity", entities)),
            }
        ),
    )


def _elsewhere(result: Result, point: dict[str, Any], entities: pl.Series) -> list[int]:
    decided = result.points.filter(
        pl.col("phrase") == point["phrase"],
        pl.col("image") != point["image"],
        pl.col("reason").is_in([Reason.OBJECT.label, Reason.SCENE.label]),
    )
    counts = dict(decided["entity"].value_counts().iter_rows())
    return [counts.get(entity, 0) for entity in entities]


def _by_ranker(
    mark: int, marks: Marks, objects: Ints, readings: Readings, result: Result
) -> tuple[Ints, dict[str, Any]]:
    graph, candidates = result.ontology.graph, readings.candidates
    weights = model.shipped_model().weights
    _, trace = ranker.score(
        marks, objects, candidates, prior_senses(candidates, graph), graph, weights, traced=np.array([mark])
    )
    features = trace.features[0, : trace.offered[0]]
    parts = features * weights
    prior, posterior = np.exp(features[:, model.PRIOR]), np.exp(parts.sum(axis=1))
    return trace.options[0, : trace.offered[0]], {
        "prior": prior / prior.sum(),
        "object": parts[:, model.REPEATED : model.SCENE_KIND].sum(axis=1),
        "scene": parts[:, model.SCENE_KIND :].sum(axis=1),
        "probability": posterior / posterior.sum(),
    }


def _by_kinship(
    mark: int, marks: Marks, objects: Ints, readings: Readings, result: Result
) -> tuple[Ints, dict[str, Any]]:
    candidates, reading = readings.candidates, marks.reading[mark]
    entities = candidates.entity[candidates.starts[reading] : candidates.starts[reading + 1]]
    evidence = weigh(marks, objects, readings, result.ontology, result.settings).evidence()
    kinship = evidence.filter(
        pl.col("vertex") == candidates.vertex[reading], pl.col("kind") == Evidence.KINSHIP
    )
    weights = dict(kinship.select("target", "weight").iter_rows())
    return entities, {
        "kinship": [weights.get(entity, 0) for entity in result.ontology.column("entity", entities)]
    }
