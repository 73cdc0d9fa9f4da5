"""How entities are related through all their parents, for many pairs at once (MN 5.2)."""

import numpy as np
import polars as pl

from natvocab.analysis.memory import remembered
from natvocab.arrays import Flags, Ints, Longs, ragged_rows, starts_of
from natvocab.ontology import Ontology
from natvocab.vocabulary.forest import nearest_kept

NOT_COVERED, SYNONYM, HYPONYM, CO_HYPONYM, HYPERNYM, UNRELATED = RELATIONS = (
    "word-not-covered", "synonym", "hyponym", "co-hyponym", "hypernym", "rel-not-covered",
)  # fmt: skip


class Hierarchy:
    """Edges from entities to the ones above them. Entities are rows of an ontology, and -1 is none."""

    def __init__(self, entity: Ints, above: Ints, *, count: int, depth: int | None = None) -> None:
        edges = np.flatnonzero(above >= 0)
        edges = edges[np.argsort(entity[edges], kind="stable")]
        self._entity, self._above = entity[edges], above[edges]
        self._starts = starts_of(np.bincount(self._entity, minlength=count))
        self._count, self._depth = count, count if depth is None else depth

    def parents(self, entities: Ints) -> tuple[Longs, Ints]:
        """Each place among `entities`, once with every parent of the entity there."""
        known = np.flatnonzero(entities >= 0)
        place, edge = ragged_rows(self._starts, entities[known])
        return known[place], self._above[edge]

    def is_a(self, lower: Ints, upper: Ints, *, steps: int | None = None) -> Flags:
        """For each pair, whether `upper` is `lower`, or at most `steps` above it."""
        is_upper = np.isin(np.arange(self._count), upper)
        entity = above = np.unique(lower[lower >= 0])
        found = [_keys(entity, above)]
        while len(entity) and len(found) <= (steps or self._depth):
            place, above = self.parents(above)
            entity = entity[place]
            found.append(_keys(entity, above)[is_upper[above]])
        return pl.Series(_keys(lower, upper)).is_in(pl.Series(np.concatenate(found)).implode()).to_numpy()

    def nearest(self, seeds: Ints) -> Longs:
        """For every entity, and last for none: the place of the nearest seed at or above it, or len(seeds).

        Of seeds that are equally near, the earlier wins.
        """
        none = len(seeds)
        found = np.full(self._count + 1, none)
        np.minimum.at(found, seeds, np.arange(none))
        entity, above = self._entity, self._above
        while (reached := (found[entity] == none) & (found[above] != none)).any():
            np.minimum.at(found, entity[reached], found[above[reached]])
            entity, above = entity[~reached], above[~reached]
        return found

    def relations(self, variant: Ints, anchor: Ints) -> pl.Series:
        """What each variant is to its anchor, in the words of MN Table 4."""
        pair, parent = self.parents(variant)
        cases = {
            NOT_COVERED: (variant < 0) | (anchor < 0),
            SYNONYM: variant == anchor,
            HYPERNYM: self.is_a(anchor, variant),
            HYPONYM: self.is_a(variant, anchor),
            CO_HYPONYM: np.isin(np.arange(len(variant)), pair[self.is_a(anchor[pair], parent, steps=1)]),
            UNRELATED: np.ones(len(variant), np.bool_),
        }
        return pl.Series(list(cases)).gather(np.argmax(list(cases.values()), axis=0))


def _keys(first: Ints, second: Ints) -> Longs:
    return first.astype(np.int64) * 2**32 + second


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
