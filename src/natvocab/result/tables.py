"""The result of a build or an export."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from natvocab import __version__
from natvocab.arrays import Ints
from natvocab.errors import InputError
from natvocab.formats import Content, Output
from natvocab.normalize import NO_ENTITY
from natvocab.ontology import Ontology
from natvocab.releases import Cast, Release, cast_to
from natvocab.result import review
from natvocab.result.codes import Codes, encode
from natvocab.result.objects import objects_table
from natvocab.result.overrides import Overrides
from natvocab.result.points import final_meanings, funnel_table, points_table
from natvocab.settings import ALGORITHM_VERSION, DEFAULT_ALPHA, Settings
from natvocab.vocabulary import Reduced, natural_vocabulary, reduce_vocabulary

FORMAT_VERSION = 1
USED_ONTOLOGY, USED_OVERRIDES = "used-ontology.csv", "used-overrides.csv"

_CAST_FILES = tuple(f"release-{table}.csv" for table in Cast._fields)
_ALWAYS_WRITTEN = (
    "points.csv", "objects.csv", "vocabulary.csv", "review.csv", "draft-ontology.csv", "report.html",
    "summary.json",
)  # fmt: skip


def check_folder(
    folder: Path, *, sizes: Iterable[int], keep: Sequence[Path], release: Release | None = None
) -> None:
    """Raise what `Result.write` is sure to, before there is a result."""
    names = [
        *_ALWAYS_WRITTEN,
        *(f"vocabulary-{size}.csv" for size in sizes),
        *(_CAST_FILES if release else ()),
    ]
    Output(folder, "result", keep=keep).check(names)


class Result:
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
        self.marks = marks
        self.ontology = ontology
        self.settings = settings
        self.overrides = overrides
        self.rejected = pl.DataFrame() if rejected is None else rejected
        self.notes = tuple(notes)
        self.dataset = dataset
        self._verdicts = verdicts
        self._final = final_meanings(marks, verdicts, meanings, ontology, overrides)
        self._reductions: dict[tuple[int, float], Reduced] = {}

    def __repr__(self) -> str:
        return f"<natvocab.Result: {len(self.marks):,} points, {len(self.vocabulary):,} classes>"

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
        return review.review_table(self.points, self.ontology, self.settings)

    @cached_property
    def discovered(self) -> pl.DataFrame:
        """Unknown words that took their meaning from what others called the same objects."""
        return review.discovered_table(self.points)

    @cached_property
    def draft_ontology(self) -> pl.DataFrame:
        """Brands, trade words and other unknown words, counted, as the start of an ontology file."""
        return review.draft_ontology(self.points, self.objects, self.ontology)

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

    def cast(self, release: Release) -> Cast:
        """The points and objects under a release's frozen classes and numbers."""
        return cast_to(release, self.points, self.objects, self.ontology)

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        sizes: Iterable[int] = (),
        alpha: float = DEFAULT_ALPHA,
        keep: Iterable[str | os.PathLike[str]] = (),
        release: Release | None = None,
        extra: Mapping[str, Content] | None = None,
    ) -> list[Path]:
        """Write the output files and any `extra` ones, all or none, and return the outdated ones that went.

        Raises InputError rather than replace or remove a file that is not as natvocab wrote it, or replace
        one in `keep`, such as an input.
        """
        from natvocab.report import render_report  # here, since the report imports this module

        if self.dataset and self.marks.is_empty():
            raise InputError(
                f"The dataset {self.dataset!r} has no computed annotations, so {folder} was left alone.\n"
                "If you meant another dataset, name it with --dataset; `natvocab status` shows its state.\n"
                f"If its work was erased or deleted, any earlier results in {folder} still hold that work: "
                "delete them yourself."
            )
        reduced = {size: self.reduce(size, alpha) for size in sorted(set(sizes))}
        scores = {
            str(size): {"alpha": float(alpha), "coverage": best.coverage, "specificity": best.specificity}
            for size, best in reduced.items()
        }
        files: dict[str, Content | Callable[[], Content] | None] = {
            "points.csv": self.points,
            "objects.csv": lambda: self.objects,
            "vocabulary.csv": self.vocabulary,
            **{f"vocabulary-{size}.csv": best.table for size, best in reduced.items()},
            "review.csv": lambda: self.review,
            "draft-ontology.csv": lambda: self.draft_ontology,
            "rejected.csv": self.rejected if len(self.rejected) else None,
            USED_ONTOLOGY: self.ontology.custom,
            USED_OVERRIDES: self.overrides.table if self.overrides else None,
            "report.html": lambda: render_report(self, sizes=list(reduced), alpha=alpha),
            "summary.json": lambda: json.dumps({**self.summary, "reduced": scores}, indent=2) + "\n",
        }
        if release:
            files |= dict(zip(_CAST_FILES, self.cast(release), strict=True))
        present = {name: content for name, content in files.items() if content is not None}
        return Output(Path(folder), "result", keep=list(keep)).write({**present, **(extra or {})})
