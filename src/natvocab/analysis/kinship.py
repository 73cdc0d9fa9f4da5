"""How two entities are related: in WordNet as published, or in natvocab's ontology (MN 5.2)."""

from functools import cache

import numpy as np
import polars as pl

from natvocab.analysis.common import remembered
from natvocab.kernels import Ints, starts_of
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import regular_singulars, word_key
from natvocab.ontology.model import DATA
from natvocab.vocabulary.forest import nearest_kept

PLAIN_WORDNET = DATA / "plain-wordnet.parquet"

NOT_COVERED, SYNONYM, HYPONYM, CO_HYPONYM, HYPERNYM, UNRELATED = RELATIONS = (
    "word-not-covered", "synonym", "hyponym", "co-hyponym", "hypernym", "rel-not-covered",
)  # fmt: skip

_PAPER_DEPTH = 10  # MN, footnote 5


class Hierarchy:
    """Edges from entities to the ones above them. Entities are rows of an ontology, and -1 is none."""

    def __init__(self, entity: Ints, above: Ints, *, count: int, depth: int | None = None) -> None:
        entity, above = entity[above >= 0], above[above >= 0]
        self._starts, self._above = (
            starts_of(np.bincount(entity, minlength=count)),
            above[np.argsort(entity, kind="stable")],
        )
        self._depth = count if depth is None else depth
        self._ancestors: dict[int, dict[int, int]] = {-1: {}}

    def parents(self, entity: int) -> list[int]:
        parents: list[int] = self._above[self._starts[entity] : self._starts[entity + 1]].tolist()
        return parents

    def ancestors(self, entity: int) -> dict[int, int]:
        """The entity and those above it, each with the number of steps to it."""
        if entity not in self._ancestors:
            found, level, steps = {entity: 0}, [entity], 0
            while level and steps < self._depth:
                steps += 1
                level = [above for node in level for above in self.parents(node) if above not in found]
                found |= dict.fromkeys(level, steps)
            self._ancestors[entity] = found
        return self._ancestors[entity]

    def relation(self, variant: int, anchor: int) -> str:
        """What the variant is to the anchor, in the words of MN Table 4."""
        if variant < 0 or anchor < 0:
            return NOT_COVERED
        if variant == anchor:
            return SYNONYM
        if variant in self.ancestors(anchor):
            return HYPERNYM
        if anchor in self.ancestors(variant):
            return HYPONYM
        return CO_HYPONYM if set(self.parents(variant)) & set(self.parents(anchor)) else UNRELATED


@remembered
def curated_hierarchy(ontology: Ontology) -> Hierarchy:
    parent, others = ontology.entities["parent"].to_numpy(), ontology.entities["other_parents"]
    rows = np.arange(len(parent), dtype=np.int32)
    entity = np.concatenate([rows, np.repeat(rows, others.list.len().to_numpy())])
    return Hierarchy(
        entity, np.concatenate([parent, others.explode().drop_nulls().to_numpy()]), count=len(rows)
    )


@remembered
def tree_roots(ontology: Ontology) -> Ints:
    parent = ontology.entities["parent"].to_numpy()
    return nearest_kept(parent, parent < 0)


@remembered
def plain_hierarchy(ontology: Ontology, column: str) -> Hierarchy:
    """WordNet's own `parents` (hypernyms) or `wholes` (holonyms)."""
    edges = _plain_wordnet().select("row", column).explode(column).drop_nulls()
    return Hierarchy(
        edges["row"].to_numpy(), edges[column].to_numpy(), count=len(ontology.entities), depth=_PAPER_DEPTH
    )


def first_senses(names: pl.Series) -> pl.Series:
    """Each name's first noun sense in WordNet, visible or not, or -1."""
    forms = {name: [word_key(name), *regular_singulars(word_key(name))] for name in names.unique()}
    words = _plain_wordnet().select("first_sense_of", "row").explode("first_sense_of")
    first = dict(
        words.filter(
            pl.col("first_sense_of").is_in([form for each in forms.values() for form in each])
        ).iter_rows()
    )
    senses = {name: next((first[form] for form in each if form in first), -1) for name, each in forms.items()}
    return pl.Series([senses[name] for name in names], dtype=pl.Int32)


@cache
def _plain_wordnet() -> pl.DataFrame:
    """A row a synset, by id. Every ontology starts with the same rows."""
    return pl.read_parquet(PLAIN_WORDNET).with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
