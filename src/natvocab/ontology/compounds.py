"""Compounds as entities. The id `n02876657+glass` says all: a kind of that entity, told by that word.

So a class list, a release or an override can name a compound without the corpus that made it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from natvocab.arrays import Flags, Ints
from natvocab.ontology.graph import Graph
from natvocab.ontology.lexicon import Lexicon
from natvocab.ontology.model import ENTITY_SCHEMA, Ontology

LONGEST_KIND = 100  # characters
_ID = re.compile(rf"(?P<head>.+)\+(?P<words>[^\s+,;|\0]{{1,{LONGEST_KIND}}})")


def compound_id(head: str, words: Iterable[str]) -> str:
    return f"{head}+{'_'.join(words)[:LONGEST_KIND]}"


def base_of(ontology: Ontology) -> Ontology:
    """Without what a corpus added."""
    return ontology.base if isinstance(ontology, Grown) else ontology


def head_of(entity: str, ontology: Ontology) -> str | None:
    """The entity that a compound is a kind of, or None for any other id."""
    base = base_of(ontology)
    parts = _ID.fullmatch(entity) if "+" in entity and base.row(entity) < 0 else None
    return parts["head"] if parts and base.row(parts["head"]) >= 0 else None


def is_entity(entity: str, ontology: Ontology) -> bool:
    return ontology.row(entity) >= 0 or head_of(entity, ontology) is not None


def nearest_known(entities: pl.Series, ontology: Ontology) -> pl.Series:
    """Each id that the ontology has, the head of a compound that it lacks, or else null."""
    lacking = [one for one in entities.drop_nulls().unique().to_list() if ontology.row(one) < 0]
    return entities.replace(lacking, [head_of(one, ontology) for one in lacking]) if lacking else entities


def grown(ontology: Ontology, ids: Iterable[str | None], names: Mapping[str, str] = {}) -> Ontology:
    """With those of the ids that are compounds, and with some entities under other names."""
    new = {one for one in ids if one and ontology.row(one) < 0 and head_of(one, ontology)}
    if not new and not names:
        return ontology
    base = base_of(ontology)
    first = len(base.entities)
    # In the order of their ids, so that no tie breaks on how they were found.
    added = pl.Series(sorted({*new, *ontology.entities["entity"][first:]}), dtype=pl.String)
    heads = base.rows(added.str.replace(r"\+[^+]*$", ""))
    words = added.str.extract(r"\+([^+]*)$").str.replace_all("_", " ")
    rows = base.entities[heads].with_columns(
        entity=added,
        name=words + " " + pl.col("name"),
        parent=heads,
        other_parents=[],
        links=[],
        gloss=pl.format("a kind of {}", "name"),
    )
    entities = pl.concat([base.entities, rows.cast(ENTITY_SCHEMA)], rechunk=True)
    if new and ontology is not base:
        entities = entities.update(ontology.entities.select("entity", "name"), on="entity")
    if names:
        places = {one: row for row, one in enumerate(added.to_list(), first)}
        named = {row: name for one, name in names.items() if (row := places.get(one, base.row(one))) >= 0}
        entities = entities.with_columns(entities["name"].clone().scatter(list(named), list(named.values())))
    return Grown(entities, base.words, base.digest, base.custom, base=base)


@dataclass(frozen=True, eq=False)
class Grown(Ontology):
    """`base` as a corpus uses it. It reads strings as `base` does, so it shares its digest and indexes."""

    base: Ontology = field(kw_only=True)

    @cached_property
    def lexicon(self) -> Lexicon:
        return self.base.lexicon

    @cached_property
    def graph(self) -> Graph:
        graph, heads = self.base.graph, self._heads
        starts = graph.ancestor_starts
        lines = [
            np.append(graph.ancestors[starts[head] : starts[head + 1]], np.int32(row))
            for row, head in enumerate(heads, len(graph.parent))
        ]
        inherited = {
            name: np.concatenate([array, array[heads]])
            for name, array in graph._asdict().items()
            if name in ("kind", "subjects", "vector_row")
        }
        return graph._replace(
            parent=np.concatenate([graph.parent, heads]),
            ancestor_starts=np.append(starts, starts[-1] + np.cumsum(list(map(len, lines)), dtype=np.int64)),
            ancestors=np.concatenate([graph.ancestors, *lines]),
            information=np.pad(graph.information, (0, len(heads)), constant_values=1),
            link_starts=np.pad(graph.link_starts, (0, len(heads)), "edge"),
            **inherited,
        )

    @cached_property
    def is_everyday(self) -> Flags:
        """Heads are too, so that a glass bottle and a plastic bottle make a bottle."""
        flags = np.pad(self.base.is_everyday, (0, len(self._heads)))
        flags[self._heads] = True
        return flags

    @property
    def _heads(self) -> Ints:
        return self.parent[len(self.base.entities) :]

    @cached_property
    def _row_of(self) -> dict[str, int]:
        first = len(self.base.entities)
        return self.base._row_of | {
            one: row for row, one in enumerate(self.entities["entity"][first:], first)
        }
