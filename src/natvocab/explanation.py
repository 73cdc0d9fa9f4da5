"""Why a string or a point has the meaning that it has."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.disambiguate import Evidence, Reason, model, ranker
from natvocab.disambiguate.context import prior_senses
from natvocab.embedded import build
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.formats.files.text import taking_encoding
from natvocab.normalize import Match, languages_of
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of, nearest_known
from natvocab.pipeline import Clustered, find_objects
from natvocab.result import Tables
from natvocab.settings import MAX_TEXT_LENGTH, Method, Tagger


@dataclass(frozen=True)
class Explanation:
    """`point` is the row of points.csv, and `others` the other strings on its object.

    `candidates` has `entity` (null for none), `name`, `gloss` and the evidence. By default that is `prior`,
    what `object` and `scene` add to its log, and the `probability` that they make; by the paper's method it
    is `kinship`, this image's part of Eq. 2. `elsewhere` counts the phrase's points in other images whose
    context chose that candidate. A point without context follows those.
    """

    point: dict[str, Any]
    language: str
    match: str
    head: str
    modifiers: str
    plural: bool
    others: list[str]
    candidates: pl.DataFrame


@taking_encoding
def explain_text(
    text: str,
    *,
    method: Method = "default",
    tagger: Tagger = "lexicon",
    language: str | None = None,
    ontology: Source | Ontology | None = None,
    overrides: Source | None = None,
    encoding: str | None = None,
) -> Explanation:
    """What a string means with no context at all."""
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}.")
    alone = pl.DataFrame({"id": ["text"], "image": ["none"], "annotator": ["none"], "text": [text]})
    return explain_point(
        build(alone, method=method, tagger=tagger, language=language, ontology=ontology, overrides=overrides),
        "text",
    )


def explain_point(result: Tables, point_id: str) -> Explanation:
    part = next((one for one in result.parts() if point_id in one.marks_with("id")["id"]), None)
    if part is None:
        raise InputError(f"No point has the id {point_id!r}.\nTake one from the id column of points.csv.")
    point = part.points.filter(pl.col("id") == point_id).row(0, named=True)
    of_image = part.marks.filter(pl.col("image") == point["image"])
    image = find_objects(of_image, base_of(result.ontology), result.settings)
    mark = image.table["id"].to_list().index(point_id)
    weigh_by = _by_kinship if result.settings.method == "paper" else _by_ranker
    entities, evidence = weigh_by(mark, image)
    readings, reading = image.readings, image.marks.reading[mark]
    on_its_object = np.flatnonzero(image.objects == image.objects[mark])
    return Explanation(
        point=point,
        language=languages_of(image.table, result.ontology)[mark],
        match=Match(readings.candidates.match[reading]).name.lower().replace("_", "-"),
        head=readings.head[reading],
        modifiers=readings.modifiers[reading],
        plural=bool(readings.candidates.plural[reading]),
        others=image.table["text"].gather(on_its_object[on_its_object != mark]).to_list(),
        candidates=pl.DataFrame(
            {
                **{name: image.ontology.column(name, entities) for name in ("entity", "name", "gloss")},
                **evidence,
                "elsewhere": _elsewhere(result, point, result.ontology.column("entity", entities)),
            }
        ),
    )


def _elsewhere(result: Tables, point: dict[str, Any], entities: pl.Series) -> list[int]:
    counts = Counter[str | None]()
    for part in result.parts():
        decided = part.meanings["entity"].filter(
            (part.phrases == point["phrase"])
            & (part.marks_with("image")["image"] != point["image"])
            & pl.Series(np.isin(part.final.reason, (Reason.OBJECT, Reason.SCENE)))
        )
        counts.update(dict(nearest_known(decided, base_of(result.ontology)).value_counts().iter_rows()))
    return [counts[entity] for entity in entities]


def _by_ranker(mark: int, image: Clustered) -> tuple[Ints, dict[str, Any]]:
    graph, candidates = image.ontology.graph, image.readings.candidates
    senses, weights = prior_senses(candidates, graph), model.shipped_model().weights
    _, trace = ranker.score(
        image.marks, image.objects, candidates, senses, graph, weights, traced=np.array([mark])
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


def _by_kinship(mark: int, image: Clustered) -> tuple[Ints, dict[str, Any]]:
    candidates, reading = image.readings.candidates, image.marks.reading[mark]
    entities = candidates.entity[candidates.starts[reading] : candidates.starts[reading + 1]]
    evidence = image.weigh().evidence()
    kinship = evidence.filter(
        pl.col("vertex") == candidates.vertex[reading], pl.col("kind") == Evidence.KINSHIP
    )
    weights = dict(kinship.select("target", "weight").iter_rows())
    ids = image.ontology.column("entity", entities)
    return entities, {"kinship": [weights.get(entity, 0) for entity in ids]}
