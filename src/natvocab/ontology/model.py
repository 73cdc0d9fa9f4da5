"""The ontology: a table of entities and a table of words, with the indexes that the stages need."""

import json
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl

from natvocab.arrays import Flags, Ints, starts_of
from natvocab.ontology.graph import NO_PARENT, Graph, all_ancestors
from natvocab.ontology.lexicon import Lexicon, Role, word_key

DATA = Path(__file__).parent / "data"

_A_FIFTH = 16  # the penalty of being a fifth as likely

ENTITY_SCHEMA = pl.Schema(
    {
        "entity": pl.String(),
        "name": pl.String(),
        "wordnet": pl.String(),  # the entity itself, or an added one's nearest WordNet ancestor
        "parent": pl.Int32(),
        "other_parents": pl.List(pl.Int32),
        "links": pl.List(pl.Int32),
        "kind": pl.UInt8(),
        "subjects": pl.Int64(),
        "depictable": pl.Boolean(),
        "gloss": pl.String(),
    }
)


@dataclass(frozen=True, eq=False)
class Ontology:
    """Inside a process an entity is its row in `entities`; files, messages and databases use its id.

    Equal digests mean equal ontologies. `custom` has the user's rows, if there are any.
    """

    entities: pl.DataFrame
    words: pl.DataFrame
    digest: str
    custom: pl.DataFrame | None = None

    def __getstate__(self) -> dict[str, object]:
        """Another process makes its own indexes."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.words)

    @cached_property
    def graph(self) -> Graph:
        parent = self.entities["parent"].to_numpy(writable=True)
        ancestor_starts, ancestors = all_ancestors(parent, *self._ragged("other_parents"))
        depictable = np.repeat(self.entities["depictable"].to_numpy(), np.diff(ancestor_starts))
        covered = np.maximum(np.bincount(ancestors[depictable], minlength=len(parent)), 1)
        embedded = pl.read_ipc(DATA / "vectors.arrow")
        vectors = embedded["vector"].to_numpy()
        numbered = self.entities.select("entity", row=pl.int_range(pl.len(), dtype=pl.Int32))
        embedded = (
            embedded.select("entity")
            .join(numbered, on="entity", how="left", maintain_order="left")
            .fill_null(NO_PARENT)
        )
        return Graph(
            parent,
            ancestor_starts,
            ancestors,
            np.round(1 - np.log(covered) / np.log(covered.max()), 3),
            self.entities["kind"].to_numpy(writable=True),
            self.entities["subjects"].to_numpy(writable=True),
            *self._ragged("links"),
            self._inherit(embedded["row"].to_numpy(), parent),
            np.vstack([vectors, np.zeros_like(vectors[:1])]),
        )

    @property
    def parent(self) -> Ints:
        """Each entity's primary parent, or NO_PARENT. Unlike `graph`, it loads no vectors."""
        return self.entities["parent"].to_numpy()

    @cached_property
    def is_everyday(self) -> Flags:
        """Whether each entity is the usual sense of an everyday word, or of one of the user's."""
        senses = self.words.filter(pl.col("roles") & Role.EVERYDAY != 0)["entities"].list.first().drop_nulls()
        return np.bincount(senses.to_numpy(), minlength=len(self.entities)) > 0

    def rows(self, ids: pl.Series) -> Ints:
        """The row of each id, or -1 for a null and for an id that is not here."""
        ids = ids.cast(pl.String)
        distinct = ids.drop_nulls().unique()
        rows = np.array([*(self._row_of.get(entity, -1) for entity in distinct.to_list()), -1], np.int32)
        places = ids.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
        return rows.take(places.to_numpy())

    def row(self, entity: str) -> int:
        return self._row_of.get(entity, -1)

    def synset(self, name: str) -> int:
        """The row of an id, or of a synset's name such as crane.n.05, or -1."""
        word, _, number = name.rpartition(".n.")
        if word and number.isdecimal():
            words, offsets = _synsets()
            place = min(words.search_sorted(word), len(words) - 1)
            if words[place] == word and 0 < int(number) <= len(offsets[place]):
                name = f"n{offsets[place][int(number) - 1]:08}"
        return self.row(name)

    def named(self, name: str) -> list[int]:
        """The senses of a name, down to a fifth as likely as its usual one."""
        entry = self.lexicon.noun(word_key(name))
        senses = list(zip(entry.entities, entry.penalties, strict=False)) if entry else []
        return [entity for entity, penalty in senses if penalty - senses[0][1] < _A_FIFTH]

    def column(self, name: str, rows: Ints) -> pl.Series:
        """One column of `entities` at the given rows, null where a row is negative."""
        return self.entities[name].gather(pl.Series(rows).set(pl.Series(rows < 0), None))

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return dict(zip(self.entities["entity"].to_list(), range(len(self.entities)), strict=True))

    def _ragged(self, column: str) -> tuple[np.ndarray, Ints]:
        lists = self.entities[column]
        return starts_of(lists.list.len().to_numpy()), lists.explode().drop_nulls().to_numpy(writable=True)

    def _inherit(self, embedded: Ints, parent: Ints) -> Ints:
        """Each entity's own vector, else its nearest ancestor's, else the zero vector that comes last."""
        own = np.full(len(parent) + 1, -1, np.int32)
        own[embedded] = np.arange(len(embedded))
        own[NO_PARENT] = len(embedded)
        source = np.arange(len(parent))
        while (waiting := np.flatnonzero(own[source] < 0)).size:
            source[waiting] = parent[source[waiting]]
        return own[source]


@cache
def _synsets() -> list[pl.Series]:
    """WordNet's nouns, sorted, and the offsets of each one's senses in their order."""
    return pl.read_parquet(DATA / "synsets.parquet").get_columns()


@cache
def builtin_ontology() -> Ontology:
    """WordNet 3.0's nouns with this project's curation."""
    return Ontology(
        pl.read_parquet(DATA / "entities.parquet"),
        pl.read_parquet(DATA / "words.parquet"),
        json.loads((DATA / "digests.json").read_text(encoding="utf-8"))["curation"],
    )
