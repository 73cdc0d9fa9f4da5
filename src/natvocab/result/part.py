"""Some whole images of a result, with their points and objects."""

from collections.abc import Callable, Collection
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from natvocab.arrays import Ints, Longs, starts_of
from natvocab.classes.model import CAST_SCHEMA
from natvocab.disambiguate import Reason
from natvocab.marks import BOX, COUNT, FIXED, SCORE, SYNSET, weights_of
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of
from natvocab.parts import Parts, joined
from natvocab.result.casts import Casts, making_room
from natvocab.result.codes import Codes, encode
from natvocab.result.objects import objects_table
from natvocab.result.overrides import Overrides
from natvocab.result.points import PointMeanings, object_names, point_columns, points_table, statuses
from natvocab.result.usage import USE, is_category

USED_COLUMNS = ("text", "annotator", COUNT, FIXED, SYNSET)  # those of the marks that `uses_of` reads


class Kept:
    """Tables that took time to make. They wait on disk for the next pass over the parts."""

    def __init__(self) -> None:
        self._tables = Parts(on_disk=True)
        self._places: dict[tuple[str, int], int] = {}

    def table(self, name: str, index: int, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        if (name, index) in self._places:
            return self._tables[self._places[name, index]]
        table = make()
        self._places[name, index] = self._tables.append(table)
        return table


@dataclass(frozen=True)
class Casting:
    """A class list as parts apply it. `compounds` has rows of USE with their `compound`, however rare."""

    casts: Casts
    compounds: pl.DataFrame
    pins: Overrides | None
    kept: Kept = field(default_factory=Kept)


@dataclass(frozen=True)
class Shared:
    """What the parts of a result have in common. `meant` has each mark's PointMeanings and `is_pinned`.

    Its entities are rows of `before`, the ontology without what the corpus adds. `compounds` has rows of USE
    with the `compound` that they name.
    """

    marks: Parts
    verdicts: Parts
    meant: Parts
    before: Ontology
    ontology: Ontology
    compounds: pl.DataFrame
    casting: Casting | None = None
    kept: Kept = field(default_factory=Kept)


def uses_of(marks: pl.DataFrame, verdicts: pl.DataFrame, meant: pl.DataFrame) -> pl.DataFrame:
    """USE for each mark, with its entity as a row."""
    return verdicts.select(
        marks["text"], "phrase", "match", is_category(marks), meant["entity"],
        is_decided=meant["reason"] == Reason.OVERRIDE, is_pinned=meant["is_pinned"],
    )  # fmt: skip


class Part:
    """Tables with a row a mark, in canonical order, or a row an object. Each is made when it is first read.

    With no `index` it has all the images, and so holds them all in memory.
    """

    def __init__(self, shared: Shared, index: int | None = None) -> None:
        self._shared, self._index = shared, index
        self.ontology = shared.ontology

    def under(self, casting: Casting | None) -> "Part":
        other = copy(self)
        other._shared = replace(self._shared, casting=casting)
        for name in ("points", "objects", "casts", "decided"):
            vars(other).pop(name, None)
        return other

    @cached_property
    def marks(self) -> pl.DataFrame:
        return self._read(self._shared.marks)

    def marks_with(self, *columns: str) -> pl.DataFrame:
        """Those of the columns that the marks have, which is quicker than reading all."""
        present = [name for name in dict.fromkeys(columns) if name in self._shared.marks.columns]
        if not present or "marks" in vars(self):
            return pl.DataFrame([self.marks[name] for name in present])
        return self._read(self._shared.marks, present)

    @cached_property
    def object_names(self) -> pl.Series:
        """The `object` of the points."""
        return object_names(self.marks_with, self._numbers)

    @cached_property
    def phrases(self) -> pl.Series:
        return self._read(self._shared.verdicts, ["phrase"]).to_series()

    @cached_property
    def final(self) -> PointMeanings:
        found = self._kept(self._shared.kept, "final", self._with_compounds)
        return PointMeanings(*(found[name].to_numpy(writable=True) for name in PointMeanings._fields))

    @property
    def entity_rows(self) -> Ints:
        """Each point's entity as a row of the ontology, or NO_ENTITY."""
        return self.final.entity

    @cached_property
    def points(self) -> pl.DataFrame:
        if self._shared.casting is None:
            return self._points
        return making_room(self._points, CAST_SCHEMA).hstack(self.casts)

    @cached_property
    def objects(self) -> pl.DataFrame:
        if (casting := self._shared.casting) is None:
            return self._objects

        def cast() -> pl.DataFrame:
            points = self.meanings.hstack(self.marks_with(SCORE))
            return casting.casts.of_objects(self._objects, points, self.casts, self.codes.object_row)

        return self._objects.hstack(self._kept(casting.kept, "objects", cast))

    @cached_property
    def meanings(self) -> pl.DataFrame:
        """The `entity`, `status` and `confidence` of the points, which is quicker than all their columns."""
        entity = self.ontology.column("entity", self.final.entity)
        return pl.DataFrame([entity, statuses(self.final), pl.Series("confidence", self.final.confidence)])

    @cached_property
    def casts(self) -> pl.DataFrame:
        """CAST_SCHEMA for each point."""
        casting = self._shared.casting
        assert casting

        def cast() -> pl.DataFrame:
            # A list may have a compound that is too rare here to be a class.
            named = self.meanings["entity"].clone().scatter(*self._naming(casting.compounds))
            points = self.meanings.with_columns(named).hstack(self.marks_with("text"))
            return casting.casts.of_points(points, self.decided)

        return self._kept(casting.kept, "points", cast)

    @cached_property
    def decided(self) -> pl.Series | None:
        """The class that a person chose for each point, NO_CLASS, or null."""
        pins = self._shared.casting and self._shared.casting.pins
        return pins.classes_of(self.marks_with("id", "image", "text")) if pins else None

    @cached_property
    def weights(self) -> Longs | None:
        """How many points each mark stands for, where a list of names has counts. Else None."""
        is_possible = COUNT in self._shared.marks.columns
        return weights_of(self.marks_with("annotator", COUNT)) if is_possible else None

    @cached_property
    def object_weights(self) -> Longs | None:
        """Likewise for objects. A row of a list is an object of its own."""
        if self.weights is None:
            return None
        return self.weights[self.codes.by_object[self.codes.object_starts[:-1]]]

    @cached_property
    def codes(self) -> Codes:
        """Their numbers for annotators and names hold within this part alone."""
        made: list[Codes] = []

        def kept(*names: str) -> list[pl.Series]:
            def make() -> pl.DataFrame:
                made[:] = made or [self._encode()]
                return pl.DataFrame({name: getattr(made[0], name) for name in names})

            return self._kept(self._shared.kept, " ".join(names), make).get_columns()

        if self._index is None:
            return self._encode()
        arrays = {
            one.name: one.to_numpy(writable=True)
            for one in (*kept("annotator", "name", "object_row", "by_object"), *kept("image_starts"))
        }
        return Codes(
            **arrays,
            annotators=kept("annotators")[0],
            names=kept("names")[0],
            object_starts=starts_of(np.bincount(arrays["object_row"])),
        )

    def _encode(self) -> Codes:
        return encode(self.marks_with("image", "annotator", "text"), self._numbers.to_numpy())

    @cached_property
    def _numbers(self) -> pl.Series:
        return self._read(self._shared.verdicts, ["object"]).to_series()

    @cached_property
    def _points(self) -> pl.DataFrame:
        marks = self.marks_with(*point_columns(self._shared.marks.filled))
        return points_table(marks, self.object_names, self.phrases, self.final, self.ontology)

    @cached_property
    def _objects(self) -> pl.DataFrame:
        def make() -> pl.DataFrame:
            box = [name for name in BOX if name in self._shared.marks.filled]
            points = self.marks_with("image", "x", "y", *box, SCORE).with_columns(self.object_names)
            return objects_table(points, self.codes, self.final.entity, self.ontology)

        return self._kept(self._shared.kept, "objects", make)

    def _with_compounds(self) -> pl.DataFrame:
        """Each point that names a compound has that entity, if the compound is a class."""
        shared = self._shared
        meant = self._read(shared.meant, PointMeanings._fields)
        entity = meant["entity"].to_numpy(writable=True)
        added = np.flatnonzero(entity >= len(base_of(shared.before).entities))
        entity[added] = self.ontology.rows(shared.before.column("entity", entity[added]))
        index, compound = self._naming(shared.compounds)
        classes = self.ontology.rows(compound)
        entity[index.to_numpy()[classes >= 0]] = classes[classes >= 0]
        return meant.with_columns(entity=entity)

    def _naming(self, compounds: pl.DataFrame) -> list[pl.Series]:
        """The `index` and `compound` of each point that names one of these."""
        if compounds.is_empty():
            return [pl.Series("index", [], pl.UInt32), compounds["compound"]]
        uses = uses_of(
            self.marks_with(*USED_COLUMNS),
            self._read(self._shared.verdicts, ["phrase", "match"]),
            self._read(self._shared.meant),
        )
        near = uses.with_row_index().filter(pl.col("text").is_in(compounds["text"].implode()))
        return near.join(compounds, on=USE).select("index", "compound").sort("index").get_columns()

    def _read(self, parts: Parts, columns: Collection[str] | None = None) -> pl.DataFrame:
        indices = range(len(parts)) if self._index is None else [self._index]
        return joined([parts.read(index, None if columns is None else list(columns)) for index in indices])

    def _kept(self, kept: Kept, name: str, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        return make() if self._index is None else kept.table(name, self._index, make)
