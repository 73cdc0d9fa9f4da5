"""A vector for each common word and each name of a visible thing. See scripts/embed_words.py."""

from functools import cache, cached_property

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.ontology.model import DATA, Ontology

WORD_VECTORS = DATA / "word-vectors.arrow"


class WordVectors:
    """`vectors` are unit vectors times VECTOR_SCALE. The last is zero, so -1 serves as the row of no word."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._words = table["word"]
        vectors = table["vector"].to_numpy()
        self.vectors = np.vstack([vectors, np.zeros_like(vectors[:1])])

    def rows(self, words: pl.Series) -> Ints:
        """The row of each `word_key`, or -1."""
        found = words.to_frame("word").join(self._numbered, on="word", how="left", maintain_order="left")
        return found["row"].fill_null(-1).to_numpy(writable=True)

    def of_entities(self, ontology: Ontology) -> Ints:
        """The row of each entity's name, or -1."""
        return self.rows(ontology.entities["name"].str.to_lowercase().str.replace_all("-", " ", literal=True))

    @cached_property
    def _numbered(self) -> pl.DataFrame:
        return self._words.to_frame().with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))


@cache
def word_vectors() -> WordVectors:
    return WordVectors(pl.read_ipc(WORD_VECTORS))
