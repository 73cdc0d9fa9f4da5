"""From verdicts, meanings and overrides to the tables that users see."""

from collections.abc import Sequence
from copy import copy
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from natvocab import __version__
from natvocab.arrays import Ints, Longs
from natvocab.classes.model import CAST_SCHEMA, ClassList
from natvocab.disambiguate import Reason
from natvocab.errors import InputError
from natvocab.languages import LANGUAGE
from natvocab.marks import EMPTY_IMAGE_SCHEMA, weighed, weights_of, with_language
from natvocab.normalize import NO_ENTITY
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of, grown
from natvocab.result.casts import Casts, making_room
from natvocab.result.codes import Codes, encode
from natvocab.result.objects import objects_table
from natvocab.result.overrides import Overrides, text_keys
from natvocab.result.points import final_meanings, funnel_table, points_table
from natvocab.result.review import discovered_table, draft_ontology, review_table
from natvocab.result.usage import USE, as_used, compounds_of, is_category
from natvocab.settings import ALGORITHM_VERSION, DEFAULT_ALPHA, Settings
from natvocab.submissions.ids import GIVEN_ID, with_unique_ids
from natvocab.vocabulary import Reduced, natural_vocabulary, reduce_vocabulary

FORMAT_VERSION = 1  # of the output folder

_UNDER_CLASSES = (
    "points", "objects", "class_counts", "without_class", "review", "summary", "_casts", "_decided",
    "_point_casts",
)  # fmt: skip


class Tables:
    """Polars tables with the columns of the output files, each computed when it is first read.

    `marks` are in canonical order, and `verdicts` has a row for each. `dataset` is the one on a server
    that they came from. With `classes`, points and objects have the columns of CAST_SCHEMA.

    The attribute `ontology` has the compounds and names that the marks use, or those of `used` where they
    are part of a corpus. With `is_final`, the verdicts have had the overrides and compounds applied.
    """

    def __init__(
        self,
        marks: pl.DataFrame,
        verdicts: pl.DataFrame,
        meanings: pl.DataFrame,
        *,
        ontology: Ontology,
        settings: Settings,
        overrides: Overrides | None = None,
        classes: ClassList | None = None,
        rejected: pl.DataFrame | None = None,
        empty_images: pl.DataFrame | None = None,
        notes: Sequence[str] = (),
        dataset: str = "",
        used: Ontology | None = None,
        is_final: bool = False,
    ) -> None:
        marks = with_language(marks, settings.language)
        self.marks = with_unique_ids(marks)
        if self.marks is not marks and GIVEN_ID in self.marks:
            notes = [*notes, f"Marks that shared an id have derived ones, and keep theirs in {GIVEN_ID}."]
        marks = self.marks
        self._base = base_of(ontology)
        self.settings = settings
        self.overrides = overrides = overrides and overrides.located(marks)
        self.classes = classes
        self.rejected = pl.DataFrame() if rejected is None else rejected
        self.empty_images = EMPTY_IMAGE_SCHEMA.to_frame()
        if empty_images is not None and len(empty_images):  # unless somebody else has marked them
            self.empty_images = empty_images.join(marks, on="image", how="anti", maintain_order="left")
        self.notes = tuple(notes)
        self.dataset = dataset
        self._verdicts = verdicts
        own, pins = overrides.own_and_covered(marks, self._base) if overrides else (None, None)
        self.ontology = used or grown(ontology, overrides.table["entity"] if overrides else ())
        self._final = final_meanings(marks, verdicts, meanings, self.ontology, None if is_final else pins)
        self._is_pinned = False if own is None else own.is_not_null()
        self._compounds: pl.DataFrame | None = pl.Schema(
            {"index": pl.UInt32(), "compound": pl.String()}
        ).to_frame()
        if settings.method != "paper":
            self._find_compounds(is_whole_corpus=used is None)
        self._reductions: dict[tuple[int, float], Reduced] = {}

    def _find_compounds(self, *, is_whole_corpus: bool) -> None:
        """Note each point that names a compound, and give it that entity if the compound is a class."""
        before, entity = self.ontology, self._final.entity
        # Only a list or an override can make a class of a rare one.
        skips_rare = is_whole_corpus and self.classes is None and before is self._base
        named, found = self._named_compounds(skips_rare=skips_rare)
        if is_whole_corpus:
            self.ontology = as_used(named, self._base)
            added = np.flatnonzero(entity >= len(self._base.entities))
            entity[added] = self.ontology.rows(before.column("entity", entity[added]))
        classes = self.ontology.rows(found["compound"])
        entity[found["index"].to_numpy()[classes >= 0]] = classes[classes >= 0]
        self._compounds = None if skips_rare else found

    def _named_compounds(self, *, skips_rare: bool = False) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Rows of USE with their `points` and `compound`, and the `index` and `compound` of points."""
        uses = self._verdicts.select(
            self.marks["text"], "phrase", "match", is_category(self.marks), entity=self._final.entity,
            is_decided=self._final.reason == Reason.OVERRIDE,
            is_pinned=self._is_pinned,
        )  # fmt: skip
        points = pl.len() if self.weights is None else pl.sum("points")
        counted = uses.with_columns(points=1 if self.weights is None else self.weights)
        rows = counted.group_by(USE).agg(points=points.cast(pl.Int64))
        named = rows.with_columns(self.ontology.column("entity", rows["entity"].to_numpy()))
        compounds = compounds_of(named, self._base, skips_rare=skips_rare)
        found = rows.with_columns(compounds).drop_nulls("compound")
        near = uses.with_row_index().filter(pl.col("text").is_in(found["text"].implode()))
        return named.with_columns(compounds), near.join(found, on=USE).select("index", "compound").sort(
            "index"
        )

    def with_classes(self, classes: ClassList | None) -> Self:
        """The same points and objects under another class list, or none.

        Pinned classes hold unless they were chosen from a list with other names.
        """
        other = copy(self)
        other.classes = classes
        for name in _UNDER_CLASSES:
            vars(other).pop(name, None)
        if self.overrides and self.classes and not (classes and classes.has_same_names(self.classes)):
            other.overrides = self.overrides.within(None)
        return other

    @cached_property
    def points(self) -> pl.DataFrame:
        if self.classes is None:
            return self._points
        return making_room(self._points, CAST_SCHEMA).hstack(self._point_casts)

    @cached_property
    def objects(self) -> pl.DataFrame:
        if self.classes is None:
            return self._objects
        casts = self._casts.of_objects(self._objects, self._points, self._point_casts, self.codes.object_row)
        return self._objects.hstack(casts)

    @cached_property
    def class_counts(self) -> pl.DataFrame:
        """A row for each class of the list, in its order, with the `points` and `objects` cast to it."""
        casts = self._casts
        points, objects = (
            table.select("cast_name", count=1 if weights is None else weights).group_by("cast_name").sum()
            for table, weights in ((self.points, self.weights), (self.objects, self.object_weights))
        )
        return casts.counted(points=points, objects=objects)

    @cached_property
    def without_class(self) -> pl.DataFrame:
        """Each `text` that has answers with no class, with those `points`, most first."""
        left = weighed(self._points, "text", "status").filter(
            self._point_casts["cast_name"].is_null(), pl.col("status") != "no-answer"
        )
        typed = left.group_by("text").agg(points=pl.sum("weight"))
        keyed = typed.with_columns(text_keys(typed["text"])).group_by("text").sum()
        return keyed.sort("points", "text", descending=[True, False])

    @cached_property
    def _points(self) -> pl.DataFrame:
        return points_table(self.marks, self._verdicts, self._final, self.ontology)

    @cached_property
    def _objects(self) -> pl.DataFrame:
        return objects_table(self._points, self.codes, self._final.entity, self.ontology)

    @cached_property
    def _casts(self) -> Casts:
        if self.classes is None:
            raise InputError(
                "The result has no class list.\nBuild it with `classes`, or call `with_classes`."
            )
        return Casts(self.classes, self._base)

    @cached_property
    def _decided(self) -> pl.Series | None:
        return self.overrides.within(self.classes).classes_of(self.marks) if self.overrides else None

    @cached_property
    def _point_casts(self) -> pl.DataFrame:
        # A list may have a compound that is too rare here to be a class.
        compounds = self._named_compounds()[1] if self._compounds is None else self._compounds
        named = self._points["entity"].clone().scatter(*compounds)
        return self._casts.of_points(self._points.with_columns(named), self._decided)

    @cached_property
    def weights(self) -> Longs | None:
        """How many points each mark stands for, where a list of names has counts. Else None."""
        return weights_of(self.marks)

    @cached_property
    def object_weights(self) -> Longs | None:
        """Likewise for objects. A row of a list is an object of its own."""
        codes = self.codes
        return None if self.weights is None else self.weights[codes.by_object[codes.object_starts[:-1]]]

    @cached_property
    def codes(self) -> Codes:
        return encode(self.marks, self._verdicts["object"].to_numpy())

    @property
    def entity_rows(self) -> Ints:
        """Each point's entity as a row of the ontology, or NO_ENTITY."""
        return self._final.entity

    @cached_property
    def vocabulary(self) -> pl.DataFrame:
        """The full natural vocabulary, with its hierarchy."""
        is_named = self._final.entity != NO_ENTITY
        weights = None if self.weights is None else self.weights[is_named]
        counts = np.bincount(self._final.entity[is_named], weights).astype(np.int64)
        named = np.flatnonzero(counts).astype(np.int32)
        counted = pl.DataFrame({"entity": self.ontology.column("entity", named), "points": counts[named]})
        return natural_vocabulary(counted, self.ontology)

    @cached_property
    def funnel(self) -> pl.DataFrame:
        """NV Table 1."""
        return funnel_table(self._final, self.weights)

    @cached_property
    def review(self) -> pl.DataFrame:
        """Doubtful strings, the most worth deciding first."""
        if self.classes is None:
            return review_table(self._points, self.ontology, self.settings)
        is_decided = False if self._decided is None else self._decided.is_not_null()
        casts = self._point_casts.with_columns(is_decided=is_decided)
        return review_table(self._points, self.ontology, self.settings, casts)

    @cached_property
    def discovered(self) -> pl.DataFrame:
        """Unknown words that took their meaning from what others called the same objects."""
        return discovered_table(self._points)

    @cached_property
    def draft_ontology(self) -> pl.DataFrame:
        """Brands, trade words and other unknown words, counted, as the start of an ontology file."""
        return draft_ontology(self._points, self._objects, self.ontology)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds, but for the reduced vocabularies."""
        return {
            "counts": {
                "points": self._totals[0],
                "images": self.marks["image"].rle().len(),
                "annotators": self.marks["annotator"].n_unique(),
                "objects": self._totals[1],
                "classes": len(self.vocabulary),
                "rejected": len(self.rejected),
            },
            "status": dict(
                weighed(self.points, "status").group_by("status").sum().sort("status").iter_rows()
            ),
            "funnel": self.funnel.to_dicts(),
            "discovered": self.discovered.head(100).to_dicts(),
            **({"class_list": self._class_summary(self.classes)} if self.classes else {}),
            # The language is in points.csv, whether a column, an option or a dataset gave it.
            "settings": {name: one for name, one in asdict(self.settings).items() if name != LANGUAGE},
            "versions": {
                "natvocab": __version__,
                "format": FORMAT_VERSION,
                "algorithm": ALGORITHM_VERSION,
                "ontology": self.ontology.digest,
            },
        }

    @cached_property
    def _totals(self) -> tuple[int, int]:
        """How many points and objects the marks stand for."""
        if self.weights is None or self.object_weights is None:
            return len(self.marks), len(self._objects)
        return int(self.weights.sum()), int(self.object_weights.sum())

    def _class_summary(self, classes: ClassList) -> dict[str, Any]:
        counts, (points, objects) = self.class_counts, self._totals
        return {
            "classes": len(classes),
            "empty_classes": int((counts["objects"] == 0).sum()),
            "points_without_class": points - int(counts["points"].sum()),
            "objects_without_class": objects - int(counts["objects"].sum()),
            "strings_without_class": self.without_class.head(100).to_dicts(),
            "own_numbers": classes.has_own_numbers,
            "by_tree": classes.by_tree,
        }

    def reduce(self, size: int, alpha: float = DEFAULT_ALPHA) -> Reduced:
        """The best vocabulary of `size` classes; `alpha` weighs coverage against specificity (NV Eq. 7)."""
        if (size, alpha) not in self._reductions:
            self._reductions[size, alpha] = reduce_vocabulary(self.vocabulary, size=size, alpha=alpha)
        return self._reductions[size, alpha]
