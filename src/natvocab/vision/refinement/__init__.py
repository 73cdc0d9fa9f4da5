"""Making labels more specific from the look of their patches (Pont-Tuset et al. 2019, 3.7 and 4.4)."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from natvocab.formats import Content, Output
from natvocab.result import Tables
from natvocab.vision import PRECISION, REFINEMENT_COLUMNS, REFINEMENTS_FILE, SKIPPED_FILE
from natvocab.vision.collection import Collection
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Points
from natvocab.vision.listed import listed_entities
from natvocab.vision.pairing import paired, partner_of
from natvocab.vision.refinement.evaluation import Evaluation, accuracy_figure, evaluate_refinement
from natvocab.vision.refinement.kinds import Names, natural_hierarchy
from natvocab.vision.refinement.names import names_of_kinds
from natvocab.vision.refinement.refiner import Refiner, check_precision

_EXPLAINED_FILE = "refinements-explained.csv"
_EVALUATION_FILES = tuple(f"refinement-evaluation.{suffix}" for suffix in ("json", "csv", "svg"))
_SOMETIMES_WRITTEN = (SKIPPED_FILE, *_EVALUATION_FILES)


def check_folder(folder: Path, *, evaluate: bool, keep: Sequence[Path]) -> None:
    """Refuse a folder that `Refinements.write` would refuse, before any image is read."""
    names = (REFINEMENTS_FILE, _EXPLAINED_FILE, *(_EVALUATION_FILES if evaluate else ()))
    Output(folder, stale=_SOMETIMES_WRITTEN, keep=keep).check(names)


@dataclass(frozen=True)
class Refinements:
    """`table` has REFINEMENT_COLUMNS, then `image`, `text`, `name`, `suggested_name` and `reason`."""

    table: pl.DataFrame
    skipped: pl.DataFrame
    evaluation: Evaluation | None = None

    def write(self, folder: str | os.PathLike[str], *, keep: Iterable[str | os.PathLike[str]] = ()) -> None:
        files: dict[str, Content] = {
            REFINEMENTS_FILE: self.table.select(REFINEMENT_COLUMNS),
            _EXPLAINED_FILE: self.table,
        }
        if len(self.skipped):
            files[SKIPPED_FILE] = self.skipped
        if self.evaluation:
            summary, curve = json.dumps(self.evaluation.summary, indent=2) + "\n", self.evaluation.curve
            contents: list[Content] = [summary, curve, accuracy_figure(curve)]
            files.update(zip(_EVALUATION_FILES, contents, strict=True))
        Output(Path(folder), stale=_SOMETIMES_WRITTEN, keep=list(keep)).write(files)


def refine(
    result: Tables, embedder: Embedder, *, precision: float = PRECISION, evaluate: bool = False
) -> Refinements:
    """Suggest a kind for each point whose entity has annotated or listed kinds, by the result's method."""
    check_precision(precision)
    refining = Refining(result, embedder)
    table = refining.suggestions(precision)
    refining.collection.require_some()
    return Refinements(table, refining.collection.skipped, refining.evaluate(precision) if evaluate else None)


class Refining:
    """The refinement of one result. It keeps the features of a sample of examples, and no others.

    `options` are for `Embedder.embed`. Entities are rows of `ontology`, which has the listed classes too.
    """

    def __init__(self, result: Tables, embedder: Embedder, **options: Any) -> None:
        self.method = result.settings.method
        self._embedder = embedder = embedder.for_method(self.method)
        self._reads = embedder.reads_text and self.method != "paper"
        self.ontology, listed = listed_entities(result if self._reads else result.with_classes(None))
        entity = np.append(self.ontology.rows(result.ontology.entities["entity"]), np.int32(-1))[
            result.whole.entity_rows
        ]
        self.collection = Collection.of(
            result, paired(embedder, partner_of(embedder, self.method), **options), entity
        )
        self._hierarchy = natural_hierarchy(entity, listed, self.ontology)
        self._is_kind = np.isin(entity, list(self._hierarchy))
        self._is_general = np.isin(entity, list(self._hierarchy.values()))

    def suggestions(self, precision: float = PRECISION) -> pl.DataFrame:
        """The table of `Refinements`."""
        usable = []

        def chunks() -> Iterator[Points]:
            for rows, points in self.collection.chunks(self._is_general):
                usable.append(rows)
                yield points

        found = self.refiner.suggest(
            self.collection.examples(self._is_general), chunks(), precision=precision
        )
        rows, column = np.concatenate(usable), self.ontology.column
        marks = self.collection.marks.select("id", "image", "text")[rows]
        entity, suggested = self.collection.entity[rows], found["suggested"].to_numpy()
        return pl.DataFrame(
            [
                marks["id"],
                column("entity", entity),
                column("entity", suggested).alias("suggested"),
                *found.select("confidence", "accepted"),
                *marks.select("image", "text"),
                column("name", entity),
                column("name", suggested).alias("suggested_name"),
                found["reason"],
            ]
        )

    def evaluate(self, precision: float = PRECISION) -> Evaluation:
        points = self.collection.examples(self._is_kind | self._is_general, self.method)
        return evaluate_refinement(points, self._hierarchy, self.method, precision, self._names)

    @cached_property
    def refiner(self) -> Refiner:
        examples = self.collection.examples(self._is_kind, self.method)
        return Refiner(examples, self._hierarchy, self.method, self._names)

    @cached_property
    def _names(self) -> dict[int, Names]:
        return names_of_kinds(self._hierarchy, self.ontology, self._embedder) if self._reads else {}
