"""A dataset's result with its decisions applied, as one transaction sees it.

Decisions never touch what the pipeline stores. They are laid over it when reading, at a cost that grows with
their number and not with the corpus.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache

import polars as pl
import sqlalchemy as sa

from natvocab.ontology import ONTOLOGY_COLUMNS, Ontology, builtin_ontology, extend_ontology
from natvocab.result import Tables
from natvocab.result.overrides import NONE, Overrides, text_key
from natvocab.v1.review_pb2 import Decision
from natvocab.vocabulary import natural_vocabulary
from natvocab_vocab.state import State
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import decisions
from natvocab_vocab.store.stream import snapshots, strings

_Made = tuple[str, str, str]  # a new entity's id, name and parent


class Live:
    """`computed_with` is the dataset's own ontology, and `ontology` adds the entities that decisions made.

    `standing` has the latest decision on each string or point, of those that were not undone.
    """

    def __init__(self, state: State, connection: sa.Connection, dataset: Dataset) -> None:
        self.connection, self.dataset = connection, dataset
        self._pin_cache = state.pinned_points
        self.computed_with, self.settings = state.served(connection, dataset)
        self.decisions = decisions_of(connection, dataset)
        self.made = {one.entity: (one.entity, one.name, one.parent) for one in self.decisions if one.name}
        latest = {
            (one.point, one.image, text_key(one.text)): one for one in self.decisions if not one.undone_time
        }
        self.standing = list(latest.values())

    @cached_property
    def ontology(self) -> Ontology:
        needed = {row for one in self.standing for row in self._lineage(one.entity)}
        return _extended(self.computed_with, tuple(sorted(needed))) if needed else self.computed_with

    @cached_property
    def overrides(self) -> Overrides | None:
        """A pin on a point that its image no longer has is left out, as is one on an entity that is gone."""
        rows = [(text_key(one.text), None, None, one.entity) for one in self._pins if one.text]
        points = [(None, *row) for row in self._pinned_points.select("named", "id", "pin").rows()]
        return Overrides.from_rows([*rows, *points]) if rows or points else None

    @property
    def pinned_keys(self) -> pl.Series:
        return self._stored_overrides.table["text"].drop_nulls()

    def counts(self) -> pl.DataFrame:
        """Every `entity` that has points, with their number in `points`."""
        counts = snapshots.entity_counts(self.connection, self.dataset)
        if self.standing:
            rows = strings.with_keys(self.connection, self.dataset, self.pinned_keys)
            parts = (counts, self._decided(rows), rows.with_columns(-pl.col("points")))
            summed = pl.concat(part.select("entity", "points") for part in parts).group_by("entity").sum()
            counts = summed.filter(pl.col("points") > 0).sort("entity")
        # After an upgrade, stored counts may name an entity that the new ontology lacks, until recomputed.
        return counts.filter(self.ontology.rows(counts["entity"]) >= 0)

    def vocabulary(self) -> pl.DataFrame:
        return natural_vocabulary(self.counts(), self.ontology)

    def strings_of(self, entity: str) -> pl.DataFrame:
        """Rows of `id`, `text` and `points` that add up to the entity's. Pinned points have an `image`."""
        pinned = self._stored_overrides.table.filter(entity=entity)["text"].drop_nulls()
        rows = [
            strings.meaning(self.connection, self.dataset, entity),
            strings.with_keys(self.connection, self.dataset, pinned),
        ]
        return self._decided(pl.concat(rows).unique("id")).filter(pl.col("entity") == entity)

    def meanings_of(self, text: str) -> pl.DataFrame:
        """Like `strings_of`, for the points of one string, with their `entity`."""
        key = strings.stored_key(text)
        rows = strings.with_keys(self.connection, self.dataset, pl.Series([key]))
        return self._decided(rows).filter(pl.col("key") == key)

    def result(self, marks: pl.DataFrame, verdicts: pl.DataFrame) -> Tables:
        meanings = snapshots.meanings(
            self.connection, self.dataset, self.computed_with, self.settings, among=verdicts["vertex"]
        )
        overrides = self.overrides
        if overrides:  # a point of another image may have the same id
            is_here = pl.col("image").is_in(marks["image"].unique().implode()).fill_null(True)
            overrides = Overrides(overrides.table.filter(is_here))
        return Tables(
            marks,
            verdicts,
            meanings,
            ontology=self.ontology,
            settings=self.settings,
            overrides=overrides,
        )

    def points_in(self, stored_images: pl.Series) -> pl.DataFrame:
        return self.result(*snapshots.judged_marks(self.connection, self.dataset, stored_images)).points

    def can_pin(self, entity: str) -> bool:
        return self.computed_with.rows(pl.Series([entity]))[0] >= 0 or bool(self._lineage(entity))

    def depth(self, entity: str) -> int:
        """Of an entity that can be pinned. A root has 1."""
        made = self._lineage(entity)
        depth, row = len(made), self.computed_with.rows(pl.Series([made[-1][2] if made else entity]))[0]
        while row >= 0:
            depth, row = depth + 1, self.computed_with.parent[row]
        return depth

    def _lineage(self, entity: str) -> list[_Made]:
        """The entity and its ancestors that decisions made. Nothing, if they lead to no known entity."""
        rows = []
        while entity in self.made and entity not in self._known:
            rows.append(self.made[entity])
            entity = self.made[entity][2]
        return rows if entity in self._known else []

    @cached_property
    def _known(self) -> set[str]:
        """Of the entities that decisions made and their parents, those in the dataset's own ontology."""
        ids = pl.Series([*self.made, *(parent for _, _, parent in self.made.values())], dtype=pl.String)
        return set(ids.filter(self.computed_with.rows(ids) >= 0))

    @cached_property
    def _pins(self) -> list[Decision]:
        """The standing decisions whose entity is in the ontology, or is none."""
        known = self.ontology.rows(pl.Series([one.entity for one in self.standing], dtype=pl.String)) >= 0
        return [
            one for one, is_known in zip(self.standing, known, strict=True) if is_known or one.entity == NONE
        ]

    @cached_property
    def _stored_overrides(self) -> Overrides:
        """The pins on strings, with each string as the `key` of the store's rows."""
        rows = [(strings.stored_key(one.text), None, None, one.entity) for one in self._pins if one.text]
        return Overrides.from_rows(rows)

    @cached_property
    def _pinned_points(self) -> pl.DataFrame:
        """Each pinned point that still exists, with its `pin`, and the `entity` that it has without that.

        `image` is as stored, and `named` as given. A decision may name a point by either of its ids.
        """
        pins = sorted((one for one in self._pins if one.point), key=lambda one: one.number)
        if not pins:
            return _table([], "id", "image", "named", "key", "text", "entity", "pin")
        rows = [(one.point, documents.stored_name(one.image), one.image, one.entity) for one in pins]
        given = _table(rows, "point", "image", "named", "pin").with_row_index("order")
        marks = self._pin_cache.judged(self.connection, self.dataset, given.select("point", "image"))
        marks = marks.join(given, on=["point", "image"]).sort("order").unique(["image", "id"], keep="last")
        published = strings.published(self.connection, self.dataset, marks)
        points = marks.select("id", "image", "named", *strings.stored_texts(marks["text"]), published, "pin")
        return points.with_columns(entity=self._overridden(points))

    def _overridden(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's entity after the pins on strings."""
        return self._stored_overrides.of_keyed(rows.select(text="key")).fill_null(rows["entity"])

    def _decided(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows of strings under their overrides, and two more rows for each pinned point.

        Those move one count from the entity of the point's string to the entity of its own pin.
        """
        moves = [
            self._pinned_points.select("image", "key", "text", entity=entity, points=pl.lit(points, pl.Int64))
            for entity, points in (("entity", -1), ("pin", 1))
        ]
        decided = pl.concat([rows.with_columns(entity=self._overridden(rows)), *moves], how="diagonal")
        return decided.with_columns(pl.col("entity").replace(NONE, None))


@contextmanager
def reading(state: State, name: str) -> Iterator[Live]:
    with state.reading(name) as (connection, dataset):
        yield Live(state, connection, dataset)


def decisions_of(connection: sa.Connection, dataset: Dataset) -> list[Decision]:
    """The oldest first."""
    return list(map(Decision.FromString, decisions.every(connection, dataset)))


def cursor_of(dataset: Dataset) -> str:
    return f"{dataset.served}.{dataset.revision}"


def _table(rows: Sequence[Sequence[str | None]], *columns: str) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(columns, pl.String), orient="row")


@lru_cache(maxsize=2)
def _extended(ontology: Ontology, made: tuple[_Made, ...]) -> Ontology:
    """Built as `build` builds it from the exported file, so that the digests agree."""
    added = _table([(*row, "") for row in made], *ONTOLOGY_COLUMNS)
    return extend_ontology(
        builtin_ontology(), added if ontology.custom is None else ontology.custom.vstack(added)
    )
