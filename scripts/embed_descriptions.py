"""Encode the descriptions of everyday things, which an audit weighs labels against. Takes a few minutes.

Usage: python -m scripts.embed_descriptions, with the vision extra
"""

import numpy as np
import polars as pl

from natvocab.ontology import builtin_ontology
from natvocab.ontology.graph import is_a
from natvocab.vision.audit.descriptions import EVERYDAY_FILE, by_kind
from natvocab.vision.embedder import Embedder
from natvocab.vision.sources import ImageSources

MODEL = "google/siglip-base-patch16-224"
# Pixels do not say who is a wife or a dentist, so no other kind of person is suggested.
PEOPLE = ("person", "people", "crowd", "man", "woman", "child", "baby")


def main() -> None:
    ontology = builtin_ontology()
    people = [ontology.named(name)[0] for name in PEOPLE]
    everyday = np.flatnonzero(ontology.is_everyday).tolist()
    things = np.array([one for one in everyday if one in people or not is_a(ontology.graph, one, people[0])])
    texts = by_kind(things, ontology)
    with Embedder(ImageSources(), model=MODEL) as embedder:
        vectors = embedder.encode(texts)
    packed = np.round(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
    table = pl.DataFrame({"entity": ontology.column("entity", things), "text": texts, "vector": packed})
    table.with_columns(weights=pl.lit(embedder.weights.digest)).write_parquet(
        EVERYDAY_FILE, compression_level=19
    )


if __name__ == "__main__":
    main()
