"""A dataset's result with its decisions applied, as one transaction sees it.

Decisions, compounds and people's names for classes never touch what the pipeline stores. They are laid over
it when reading, at a cost that grows with the decisions and the distinct strings, and not with the points.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache

import polars as pl
import sqlalchemy as sa

from natvocab.classes.model import ClassList
from natvocab.ontology import ONTOLOGY_COLUMNS, Ontology, builtin_ontology, extend_ontology
from natvocab.ontology.compounds import grown, is_entity
from natvocab.result import Tables
from natvocab.result.overrides import NONE, Overrides, class_named, text_key
from natvocab.result.usage import as_used, compounds_of
from natvocab.rpc.messages.classes import decode_classes
from natvocab.v1 import common_pb2
from natvocab.v1.review_pb2 import Decision
from natvocab.vocabulary import natural_vocabulary
from natvocab_vocab.state import State
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import class_lists, decisions
from natvocab_vocab.store.stream import snapshots, strings

_Made = tuple[str, str, str]  # a new entity's id, name and parent
_Pin = tuple[Decision, str]  # with the entity or the class that it pins


class Live:
    """`computed_with` is the dataset's own ontology, and `ontology` adds the entities that decisions made.
    `used` also has the compounds and names that the points use.

    `standing` has the latest decision on the entity of each string or point, of those that were not undone.
    """

    def __init__(self, state: State, connection: sa.Connection, dataset: Dataset) -> None:
        self.connection, self.dataset = connection, dataset
        self._pin_cache, self._kept = state.pinned_points, state.kept_tallies(dataset.id)
        self.computed_with, self.settings = state.served(connection, dataset)
        self.decisions = decisions_of(connection, dataset)
        self.made = {one.entity: (one.entity, one.name, one.parent) for one in self.decisions if one.name}
        latest = {
            (*_subject(one), bool(one.class_name)): one for one in self.decisions if not one.undone_time
        }
        self.standing = [one for one in latest.values() if not one.class_name]
        self._on_classes = [one for one in latest.values() if one.class_name]

    @cached_property
    def classes(self) -> ClassList | None:
        encoded = class_lists.find(self.connection, self.dataset)
        return _class_list(encoded) if encoded else None

    @cached_property
    def ontology(self) -> Ontology:
        needed = {row for one in self.standing for row in self._lineage(one.entity)}
        return _extended(self.computed_with, tuple(sorted(needed))) if needed else self.computed_with

    @cached_property
    def overrides(self) -> Overrides | None:
        """A pin on a point that its image no longer has is left out, as is one on what is gone."""
        entities, classes = (
            [(text_key(one.text), None, None, pin) for one, pin in pins if one.text]
            + [(None, *row) for row in points.select("named", "id", "pin").rows()]
            for pins, points in zip((self._pins, self._class_pins), self._points_with_pins, strict=True)
        )
        return Overrides.from_rows(entities, classes) if entities or classes else None

    @property
    def used(self) -> Ontology:
        return self._tallied[1]

    @property
    def tallies(self) -> pl.DataFrame:
        """`strings.by_doubt` under the decisions, with the `pin` and the `class_pin` that hold for each row.

        `entity` is as in the result, and `compound` is one that the row names, whether a class or not. A
        pinned point is taken from its string by a row of -1 points, and has one of its own, both with images.
        """
        return self._tallied[0]

    def counts(self) -> pl.DataFrame:
        """Every `entity` that has points, with their number in `points`."""
        summed = self.tallies.drop_nulls("entity").group_by("entity").agg(pl.sum("points"))
        return summed.filter(pl.col("points") > 0).sort("entity")

    def vocabulary(self) -> pl.DataFrame:
        return natural_vocabulary(self.counts(), self.used)

    def result(self, marks: pl.DataFrame, verdicts: pl.DataFrame) -> Tables:
        meanings = snapshots.meanings(
            self.connection, self.dataset, self.computed_with, self.settings, among=verdicts["vertex"]
        )
        overrides = self.overrides
        if overrides:  # a point of another image may have the same id
            is_here = pl.col("image").is_in(marks["image"].unique().implode()).fill_null(True)
            overrides = Overrides(overrides.table.filter(is_here), overrides.casts.filter(is_here))
        return Tables(
            marks,
            verdicts,
            meanings,
            ontology=self.ontology,
            used=self.used,
            settings=self.settings,
            overrides=overrides,
            classes=self.classes,
        )

    def points_in(self, stored_images: pl.Series) -> pl.DataFrame:
        return self.result(*snapshots.judged_marks(self.connection, self.dataset, stored_images)).points

    def holding(self, like: Decision) -> list[Decision]:
        """The decisions that hold on the same string or point, the oldest first."""
        same = (one for one in (*self.standing, *self._on_classes) if _subject(one) == _subject(like))
        return sorted(same, key=lambda one: one.number)

    def can_pin(self, entity: str) -> bool:
        return is_entity(entity, self.computed_with) or bool(self._lineage(entity))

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
    def _pins(self) -> list[_Pin]:
        """The standing decisions whose entity is in the ontology, or is none."""
        pins = ((one, one.entity) for one in self.standing)
        return [(one, pin) for one, pin in pins if pin == NONE or is_entity(pin, self.ontology)]

    @cached_property
    def _class_pins(self) -> list[_Pin]:
        """Likewise for classes, as the list now spells them."""
        if not self._on_classes or not (classes := self.classes):
            return []
        return [(one, pin) for one in self._on_classes if (pin := class_named(one.class_name, classes))]

    @cached_property
    def _points_with_pins(self) -> list[pl.DataFrame]:
        """The points that still exist with a `pin` on their entity, and those with one on their class.

        `image` is as stored, and `named` as given. A decision may name a point by either of its ids.
        """
        rows = [
            (
                one.point,
                documents.stored_name(one.image),
                one.image,
                pin,
                "class" if one.class_name else "entity",
            )
            for one, pin in sorted((*self._pins, *self._class_pins), key=lambda pin: pin[0].number)
            if one.point
        ]
        if not rows:
            none = _table([], "id", "image", "named", "key", "text", "phrase", "entity", "pin")
            return [
                none.with_columns(confidence=0.0, reason=pl.lit(0, pl.UInt8), match=0, is_category=False)
            ] * 2
        given = _table(rows, "point", "image", "named", "pin", "on").with_row_index("order")
        marks = self._pin_cache.judged(self.connection, self.dataset, given.select("point", "image").unique())
        marks = (
            marks.join(given, on=["point", "image"]).sort("order").unique(["image", "id", "on"], keep="last")
        )
        published = strings.published(self.connection, self.dataset, marks)
        points = marks.select(
            "id", "image", "named", *strings.stored_texts(marks["text"]), *strings.WORDING, *published, "pin"
        )
        return [points.filter(marks["on"] == on) for on in ("entity", "class")]

    @cached_property
    def _tallied(self) -> tuple[pl.DataFrame, Ontology]:
        """Kept until the dataset changes, since watchers and pages all ask for the same."""
        # A change of the class list moves the revision by one, but matters here only to the classes' pins.
        revision = self.dataset.revision - class_lists.version(self.connection, self.dataset)
        dataset = replace(self.dataset, position=0, revision=revision)  # a write counts once it is applied
        state = (dataset, tuple((one.number, pin) for one, pin in self._class_pins))
        return self._kept.get(state, lambda: self._with_compounds(self._pinned_tallies()))

    def _pinned_tallies(self) -> pl.DataFrame:
        on_entities, on_classes = self._points_with_pins
        points = pl.concat([on_entities, on_classes.rename({"pin": "class_pin"})], how="diagonal_relaxed")
        points = points.group_by("image", "id").agg(pl.all().drop_nulls().first())
        taken, own = (
            strings.as_tallies(points.with_columns(id=None, points=pl.lit(count, pl.Int64)))
            for count in (-1, 1)
        )
        parts = [
            strings.by_doubt(self.connection, self.dataset),
            taken.hstack(points.select("image")),
            own.hstack(points.select("image", "pin", "class_pin")),
        ]
        rows = pl.concat(parts, how="diagonal_relaxed").with_columns(
            pl.col("text").str.json_decode(pl.String)
        )
        rows = rows.with_columns(is_pinned=pl.col("pin").is_not_null())
        if not (overrides := self.overrides):
            return rows
        keyed = strings.whole_keys(rows).to_frame()
        pin = rows["pin"].fill_null(overrides.of_keyed(keyed))
        return rows.with_columns(
            pl.col("class_pin").fill_null(overrides.classes_of_keyed(keyed)),
            pin=pin.fill_null(overrides.covering(keyed["text"], self.ontology).of_keyed(keyed)),
            is_pinned=pin.is_not_null(),
        )

    def _with_compounds(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, Ontology]:
        # After an upgrade, a tally may name an entity that the new ontology lacks, until it is recomputed.
        known = self.ontology.column("entity", self.ontology.rows(rows["entity"]))
        rows = rows.with_columns(
            entity=pl.coalesce("pin", known).replace(NONE, None),
            is_decided=pl.col("pin").is_not_null(),
        )
        if self.settings.method == "paper":
            return rows.with_columns(compound=pl.lit(None, pl.String)), grown(
                self.ontology, rows["pin"].unique()
            )
        rows = rows.with_columns(compounds_of(rows, self.ontology))
        used = as_used(rows, self.ontology)
        is_class = pl.Series(used.rows(rows["compound"]) >= 0)
        return rows.with_columns(entity=pl.when(is_class).then("compound").otherwise("entity")), used


@contextmanager
def reading(state: State, name: str) -> Iterator[Live]:
    with state.reading(name) as (connection, dataset):
        yield Live(state, connection, dataset)


def decisions_of(connection: sa.Connection, dataset: Dataset) -> list[Decision]:
    """The oldest first."""
    return list(map(Decision.FromString, decisions.every(connection, dataset)))


def cursor_of(dataset: Dataset) -> str:
    return f"{dataset.served}.{dataset.revision}"


def _subject(decision: Decision) -> tuple[str, str, str]:
    return decision.point, decision.image, text_key(decision.text)


def _table(rows: Sequence[Sequence[str | None]], *columns: str) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(columns, pl.String), orient="row")


@lru_cache(maxsize=8)
def _class_list(encoded: bytes) -> ClassList:
    """One object for one list, by which its casts are remembered."""
    return decode_classes(common_pb2.ClassList.FromString(encoded))


@lru_cache(maxsize=2)
def _extended(ontology: Ontology, made: tuple[_Made, ...]) -> Ontology:
    """Built as `build` builds it from the exported file, so that the digests agree."""
    added = _table([(*row, "") for row in made], *ONTOLOGY_COLUMNS)
    return extend_ontology(
        builtin_ontology(), added if ontology.custom is None else ontology.custom.vstack(added)
    )
