"""A vector for each common word and each name of a visible thing. See scripts/embed_words.py."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.ontology.model import DATA, Ontology

WORD_VECTORS = DATA / "word-vectors.arrow"


class WordVectors:
    """`vectors` are unit vectors times VECTOR_SCALE. The last is zero, so -1 serves as the row of no word."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._row_of = dict(zip(table["word"].to_list(), range(len(table)), strict=True))
        vectors = table["vector"].to_numpy()
        self.vectors = np.vstack([vectors, np.zeros_like(vectors[:1])])

    def rows(self, words: Iterable[str | None]) -> Ints:
        """The row of each `word_key`, or -1."""
        return np.array([self._row_of.get(word, -1) for word in words], np.int32)

    def of_entities(self, ontology: Ontology) -> Ints:
        """The row of each entity's name, or -1 where it has none or cannot be pointed at."""
        names = ontology.entities.filter("depictable")["name"].str.to_lowercase().str.replace_all("-", " ")
        rows = np.full(len(ontology.entities), -1, np.int32)
        rows[ontology.entities["depictable"].to_numpy()] = self.rows(names.to_list())
        return rows


@cache
def word_vectors() -> WordVectors:
    return WordVectors(pl.read_ipc(WORD_VECTORS))
