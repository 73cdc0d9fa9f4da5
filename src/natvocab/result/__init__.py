"""From verdicts, meanings and overrides to the tables that users see."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from natvocab import __version__
from natvocab.arrays import Longs
from natvocab.classes.model import ClassList
from natvocab.errors import InputError
from natvocab.languages import AUTO, LANGUAGE
from natvocab.marks import EMPTY_IMAGE_SCHEMA, weights_of, with_language
from natvocab.normalize import NO_ENTITY
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of, grown
from natvocab.parts import Parts, summed
from natvocab.progress import reported
from natvocab.result.casts import Casts
from natvocab.result.overrides import Overrides, text_keys
from natvocab.result.part import USED_COLUMNS, Casting, Part, Shared, uses_of
from natvocab.result.points import counts_of, final_meanings, funnel_table, status_counts
from natvocab.result.review import discovered_table, draft_ontology, review_table
from natvocab.result.usage import USE, as_used, compounds_of
from natvocab.settings import ALGORITHM_VERSION, DEFAULT_ALPHA, Settings
from natvocab.submissions.ids import GIVEN_ID, with_unique_ids
from natvocab.vocabulary import Reduced, natural_vocabulary, reduce_vocabulary

FORMAT_VERSION = 1  # of the output folder

_UNDER_CLASSES = ("class_counts", "without_class", "review", "summary", "_casting", "whole")

# A function is called when its table is first needed.
Rows = pl.DataFrame | Parts | Callable[[], Parts]


class Tables:
    """Polars tables with the columns of the output files, each computed when it is first read.

    `marks` are in canonical order, in parts of whole images, and `verdicts` has a row for each. `dataset` is
    the one on a server that they came from. With `classes`, points and objects have the columns of
    CAST_SCHEMA. Only `whole`, and what reads a row a point or an object from it, holds every part at once.

    The attribute `ontology` has the compounds and names that the marks use, or those of `used` where they
    are part of a corpus. With `is_final`, the verdicts have had the overrides and compounds applied.
    """

    def __init__(
        self,
        marks: Rows,
        verdicts: Rows,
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
        self.settings, self.classes, self.dataset = settings, classes, dataset
        self.rejected = pl.DataFrame() if rejected is None else rejected
        self._given_marks, self._given_verdicts, self._meanings = marks, verdicts, meanings
        self._given_overrides, self._given_empty, self._given_notes = overrides, empty_images, notes
        self._base, self._used, self._is_final = base_of(ontology), used, is_final
        self._before = used or grown(ontology, overrides.table["entity"] if overrides else ())
        self._reductions: dict[tuple[int, float], Reduced] = {}

    def parts(self) -> Iterator[Part]:
        """The images in order, some at a time. There is at least one part."""
        if (count := self.part_count) == 1:
            return iter([self.whole])
        shared = replace(self._shared, casting=self._casting)
        return reported((Part(shared, index) for index in range(count)), count)

    @cached_property
    def whole(self) -> Part:
        return self._uncast if self.classes is None else self._uncast.under(self._casting)

    def with_classes(self, classes: ClassList | None) -> Self:
        """The same points and objects under another class list, or none.

        Pinned classes hold unless they were chosen from a list with other names.
        """
        _ = self._uncast, self._skips_rare  # before the copy, so that both share them
        other = copy(self)
        other.classes = classes
        for name in _UNDER_CLASSES:
            vars(other).pop(name, None)
        if self.overrides and self.classes and not (classes and classes.has_same_names(self.classes)):
            other.overrides = self.overrides.within(None)
        return other

    @property
    def marks(self) -> pl.DataFrame:
        return self.whole.marks

    @property
    def points(self) -> pl.DataFrame:
        return self.whole.points

    @property
    def objects(self) -> pl.DataFrame:
        return self.whole.objects

    @property
    def part_count(self) -> int:
        return len(self._marks)

    @property
    def mark_count(self) -> int:
        return sum(self._marks.heights)

    @property
    def filled_columns(self) -> list[str]:
        """The columns of the marks that have a value anywhere."""
        return [name for name in self._marks.columns if name in self._marks.filled]

    @cached_property
    def ontology(self) -> Ontology:
        if self._used or self.settings.method == "paper":
            return self._before
        return as_used(self._named(self._uses), self._base)

    @cached_property
    def overrides(self) -> Overrides | None:
        return self._given_overrides and self._given_overrides.located(self._marks)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        is_renamed = self._marks is not self._in_language and GIVEN_ID in self._marks.columns
        renamed = [f"Marks that shared an id have derived ones, and keep theirs in {GIVEN_ID}."] * is_renamed
        return (*self._given_notes, *renamed)

    def note_unused_overrides(self) -> None:
        self.notes += tuple(self.overrides.notes(self._marks, self._base) if self.overrides else ())

    @cached_property
    def empty_images(self) -> pl.DataFrame:
        """Those that were said to hold nothing, unless somebody else has marked them."""
        empty = self._given_empty
        if empty is None or empty.is_empty():
            return EMPTY_IMAGE_SCHEMA.to_frame()
        for index in range(len(self._marks)):
            empty = empty.join(
                self._marks.read(index, ["image"]), on="image", how="anti", maintain_order="left"
            )
        return empty

    @cached_property
    def class_counts(self) -> pl.DataFrame:
        """A row for each class of the list, in its order, with the `points` and `objects` cast to it."""

        def counted(table: pl.DataFrame, weights: Longs | None) -> pl.DataFrame:
            rows = table.select("cast_name", count=pl.lit(1, pl.Int64) if weights is None else weights)
            return rows.group_by("cast_name").sum()

        return self._required_casting.casts.counted(
            points=summed((counted(one.casts, one.weights) for one in self.parts()), "cast_name"),
            objects=summed((counted(one.objects, one.object_weights) for one in self.parts()), "cast_name"),
        )

    @cached_property
    def without_class(self) -> pl.DataFrame:
        """Each `text` that has answers with no class, with those `points`, most first."""

        def counted(part: Part) -> pl.DataFrame:
            weight = pl.lit(1, pl.Int64) if part.weights is None else part.weights
            left = (part.marks_with("text").with_columns(points=weight)).filter(
                part.casts["cast_name"].is_null(), part.meanings["status"] != "no-answer"
            )
            return left.group_by("text").sum()

        _ = self._required_casting
        typed = summed(map(counted, self.parts()), "text")
        keyed = typed.with_columns(text_keys(typed["text"])).group_by("text").sum()
        return keyed.sort("points", "text", descending=[True, False])

    @cached_property
    def vocabulary(self) -> pl.DataFrame:
        """The full natural vocabulary, with its hierarchy."""
        named = self._counts.filter(pl.col("entity") != NO_ENTITY, pl.col("points") > 0)
        counts = named.group_by("entity").agg(pl.sum("points")).sort("entity")
        entities = self.ontology.column("entity", counts["entity"].to_numpy())
        return natural_vocabulary(counts.with_columns(entities), self.ontology)

    @cached_property
    def funnel(self) -> pl.DataFrame:
        """NV Table 1."""
        return funnel_table(self._counts)

    @cached_property
    def review(self) -> pl.DataFrame:
        """Doubtful strings, the most worth deciding first."""
        return review_table(self.parts, self.ontology, self.settings, is_cast=self.classes is not None)

    @cached_property
    def discovered(self) -> pl.DataFrame:
        """Unknown words that took their meaning from what others called the same objects."""
        return discovered_table(self.parts())

    @cached_property
    def draft_ontology(self) -> pl.DataFrame:
        """Brands, trade words and other unknown words, counted, as the start of an ontology file."""
        return draft_ontology(self.parts(), self.ontology)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds, but for the reduced vocabularies."""
        return {
            "counts": {**self._totals, "classes": len(self.vocabulary), "rejected": len(self.rejected)},
            "status": status_counts(self._counts),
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

    def _class_summary(self, classes: ClassList) -> dict[str, Any]:
        counts, points, objects = self.class_counts, self._totals["points"], self._totals["objects"]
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

    @cached_property
    def _counts(self) -> pl.DataFrame:
        return summed((counts_of(part.final, part.weights) for part in self.parts()), "entity", "reason")

    @cached_property
    def _totals(self) -> dict[str, int]:
        """How many points, images, annotators and objects the marks stand for."""
        images = objects = 0

        def annotators(part: Part) -> pl.DataFrame:
            nonlocal images, objects
            images += len(part.codes.image_starts) - 1
            objects += (
                part.codes.object_count if part.object_weights is None else int(part.object_weights.sum())
            )
            return part.codes.annotators.to_frame("annotator")

        people = len(summed(map(annotators, self.parts()), "annotator"))
        return {
            "points": int(self._counts["points"].sum()),
            "images": images,
            "annotators": people,
            "objects": objects,
        }

    @cached_property
    def _in_language(self) -> Parts:
        marks, code = _as_parts(self._given_marks).aligned(), self.settings.language
        return marks if code == AUTO else Parts(with_language(table, code) for table in marks)

    @cached_property
    def _marks(self) -> Parts:
        return with_unique_ids(self._in_language)

    @cached_property
    def _verdicts(self) -> Parts:
        return _as_parts(self._given_verdicts)

    @cached_property
    def _meant(self) -> Parts:
        def meant(index: int) -> pl.DataFrame:
            own = pins = None
            if self.overrides:
                own, pins = self.overrides.own_and_covered(
                    self._marks.read(index, ["id", "image", "text"]), self._base
                )
            final = final_meanings(
                self._verdicts[index], self._meanings, self._before, None if self._is_final else pins
            )
            return pl.DataFrame(final._asdict()).with_columns(
                is_pinned=False if own is None else own.is_not_null()
            )

        return Parts(map(meant, reported(range(len(self._marks)), len(self._marks))))

    @cached_property
    def _counted_uses(self) -> pl.DataFrame:
        """Rows of USE, with their entities as rows, and their `points`."""

        def counted(index: int) -> pl.DataFrame:
            marks = self._marks.read(index, [name for name in USED_COLUMNS if name in self._marks.columns])
            uses = uses_of(marks, self._verdicts.read(index, ["phrase", "match"]), self._meant[index])
            weights = weights_of(marks)
            points = pl.len() if weights is None else pl.sum("points")
            rows = uses.with_columns(points=1 if weights is None else weights).group_by(USE)
            return rows.agg(points=points.cast(pl.Int64))

        return summed(map(counted, reported(range(len(self._marks)), len(self._marks))), *USE)

    @cached_property
    def _uses(self) -> pl.DataFrame:
        """Those rows with the `compound` that each names, unless that is too rare to be a class."""
        return self._with_compounds(skips_rare=self._skips_rare)

    def _with_compounds(self, *, skips_rare: bool) -> pl.DataFrame:
        if self.settings.method == "paper":
            return pl.DataFrame(schema={"compound": pl.String})
        rows = self._counted_uses
        return rows.with_columns(compounds_of(self._named(rows), self._base, skips_rare=skips_rare))

    def _named(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(self._before.column("entity", rows["entity"].to_numpy()))

    @cached_property
    def _skips_rare(self) -> bool:
        """Only a list or an override can make a class of a rare compound."""
        return self._used is None and self.classes is None and self._before is self._base

    @cached_property
    def _shared(self) -> Shared:
        compounds = self._uses.drop_nulls("compound")
        return Shared(self._marks, self._verdicts, self._meant, self._before, self.ontology, compounds)

    @cached_property
    def _uncast(self) -> Part:
        return Part(self._shared)

    @cached_property
    def _casting(self) -> Casting | None:
        if self.classes is None:
            return None
        uses = self._with_compounds(skips_rare=False) if self._skips_rare else self._uses
        pins = self.overrides and self.overrides.within(self.classes)
        return Casting(Casts(self.classes, self._base), uses.drop_nulls("compound"), pins)

    @property
    def _required_casting(self) -> Casting:
        if self._casting is None:
            raise InputError(
                "The result has no class list.\nBuild it with `classes`, or call `with_classes`."
            )
        return self._casting


def _as_parts(rows: Rows) -> Parts:
    return Parts([rows]) if isinstance(rows, pl.DataFrame) else rows if isinstance(rows, Parts) else rows()
