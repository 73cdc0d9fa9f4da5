"""Entities as an image-text model reads them. Those of everyday things are shipped, ready encoded."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.ontology import Ontology, builtin_ontology
from natvocab.ontology.compounds import base_of, grown
from natvocab.ontology.graph import NO_PARENT
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Vectors, unit

EVERYDAY_FILE = Path(__file__).with_name("everyday.parquet")  # see scripts/embed_descriptions.py


@cache
def everyday_things() -> pl.DataFrame:
    """`entity`, its description as `text`, and that text's `vector` by the `weights` with this digest."""
    return pl.read_parquet(EVERYDAY_FILE)


def by_kind(entities: Ints, ontology: Ontology) -> list[str]:
    """Such as "a photo of a Samoyed, a type of dog." The kind is the nearest with an everyday name."""
    names, parent, is_everyday = _names(ontology), ontology.parent, base_of(ontology).is_everyday
    texts = []
    for entity in entities.tolist():
        kind = parent[entity]
        while kind != NO_PARENT and not is_everyday[kind]:
            kind = parent[kind]
        kind = parent[entity] if kind == NO_PARENT else kind
        ending = "" if kind == NO_PARENT else f", a type of {names[int(kind)]}"
        texts.append(f"a photo of a {names[entity]}{ending}.")
    return texts


def by_gloss(entities: Ints, ontology: Ontology) -> list[str]:
    """What tells two senses of one kind apart. An entity with no gloss is described by its kind."""
    names, glosses = _names(ontology).gather(entities), ontology.column("gloss", entities)
    return [
        f"a photo of a {name}, {gloss}." if gloss else plain
        for name, gloss, plain in zip(names, glosses, by_kind(entities, ontology), strict=True)
    ]


def encoded(texts: Sequence[str], embedder: Embedder) -> Vectors:
    shipped = everyday_things().filter(weights=embedder.weights.digest)
    row_of = dict(zip(shipped["text"], range(len(shipped)), strict=True))
    rows = np.array([row_of.get(text, -1) for text in texts], np.int64)
    new = embedder.encode([text for text in texts if text not in row_of])
    vectors = np.zeros((len(texts), new.shape[1]), np.float32)
    vectors[rows < 0] = new
    if row_of:
        vectors[rows >= 0] = unit(shipped["vector"].to_numpy()[rows[rows >= 0]].astype(np.float32))
    return vectors


def _names(ontology: Ontology) -> pl.Series:
    """In English, which the model reads best, whatever the corpus or the user's ontology calls an entity."""
    base, english = base_of(ontology), builtin_ontology().entities["name"]
    unnamed = grown(base, ontology.entities["entity"][len(base.entities) :])
    return pl.concat([english, unnamed.entities["name"][len(english) :]])
