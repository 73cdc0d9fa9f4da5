"""From verdicts, meanings and overrides to the tables that users see."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from natvocab import __version__
from natvocab.arrays import Ints
from natvocab.normalize import NO_ENTITY
from natvocab.ontology import Ontology
from natvocab.result.codes import Codes, encode
from natvocab.result.objects import objects_table
from natvocab.result.overrides import Overrides
from natvocab.result.points import final_meanings, funnel_table, points_table
from natvocab.result.review import discovered_table, draft_ontology, review_table
from natvocab.settings import ALGORITHM_VERSION, DEFAULT_ALPHA, Settings
from natvocab.submissions.ids import GIVEN_ID, with_unique_ids
from natvocab.vocabulary import Reduced, natural_vocabulary, reduce_vocabulary

FORMAT_VERSION = 1  # of the output folder


class Tables:
    """Polars tables with the columns of the output files, each computed when it is first read.

    `marks` are in canonical order, and `verdicts` has a row for each. `dataset` is the one on a server
    that they came from.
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
        rejected: pl.DataFrame | None = None,
        notes: Sequence[str] = (),
        dataset: str = "",
    ) -> None:
        self.marks = with_unique_ids(marks)
        if self.marks is not marks and GIVEN_ID in self.marks:
            notes = [*notes, f"Marks that shared an id have derived ones, and keep theirs in {GIVEN_ID}."]
        marks = self.marks
        self.ontology = ontology
        self.settings = settings
        self.overrides = overrides = overrides and overrides.located(marks)
        self.rejected = pl.DataFrame() if rejected is None else rejected
        self.notes = tuple(notes)
        self.dataset = dataset
        self._verdicts = verdicts
        self._final = final_meanings(marks, verdicts, meanings, ontology, overrides)
        self._reductions: dict[tuple[int, float], Reduced] = {}

    @cached_property
    def points(self) -> pl.DataFrame:
        return points_table(self.marks, self._verdicts, self._final, self.ontology)

    @cached_property
    def objects(self) -> pl.DataFrame:
        return objects_table(self.points, self.codes, self._final.entity, self.ontology)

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
        counts = np.bincount(self._final.entity[self._final.entity != NO_ENTITY])
        named = np.flatnonzero(counts).astype(np.int32)
        counted = pl.DataFrame({"entity": self.ontology.column("entity", named), "points": counts[named]})
        return natural_vocabulary(counted, self.ontology)

    @cached_property
    def funnel(self) -> pl.DataFrame:
        """NV Table 1."""
        return funnel_table(self._final)

    @cached_property
    def review(self) -> pl.DataFrame:
        """Doubtful strings, the most worth deciding first."""
        return review_table(self.points, self.ontology, self.settings)

    @cached_property
    def discovered(self) -> pl.DataFrame:
        """Unknown words that took their meaning from what others called the same objects."""
        return discovered_table(self.points)

    @cached_property
    def draft_ontology(self) -> pl.DataFrame:
        """Brands, trade words and other unknown words, counted, as the start of an ontology file."""
        return draft_ontology(self.points, self.objects, self.ontology)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds, but for the reduced vocabularies."""
        return {
            "counts": {
                "points": len(self.marks),
                "images": self.marks["image"].rle().len(),
                "annotators": self.marks["annotator"].n_unique(),
                "objects": len(self.objects),
                "classes": len(self.vocabulary),
                "rejected": len(self.rejected),
            },
            "status": dict(self.points["status"].value_counts().sort("status").iter_rows()),
            "funnel": self.funnel.to_dicts(),
            "discovered": self.discovered.head(100).to_dicts(),
            "settings": asdict(self.settings),
            "versions": {
                "natvocab": __version__,
                "format": FORMAT_VERSION,
                "algorithm": ALGORITHM_VERSION,
                "ontology": self.ontology.digest,
            },
        }

    def reduce(self, size: int, alpha: float = DEFAULT_ALPHA) -> Reduced:
        """The best vocabulary of `size` classes; `alpha` weighs coverage against specificity (NV Eq. 7)."""
        if (size, alpha) not in self._reductions:
            self._reductions[size, alpha] = reduce_vocabulary(self.vocabulary, size=size, alpha=alpha)
        return self._reductions[size, alpha]
