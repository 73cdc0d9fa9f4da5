"""Suggestions for a whole result, and the files that hold them."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from natvocab.formats import Content, write_folder
from natvocab.ontology import Ontology
from natvocab.result import Result
from natvocab.vision.defaults import PRECISION, REFINEMENT_COLUMNS, SKIPPED_FILE
from natvocab.vision.embedder import Embedder
from natvocab.vision.points import Looked, look_at, require_some
from natvocab.vision.refinement.evaluation import Evaluation, evaluate_refinement
from natvocab.vision.refinement.figure import accuracy_figure
from natvocab.vision.refinement.kinds import Hierarchy, natural_hierarchy
from natvocab.vision.refinement.refiner import Refiner, check_precision

_SOMETIMES_WRITTEN = (SKIPPED_FILE, "refinement-evaluation.*")


@dataclass(frozen=True)
class Refinements:
    """`table` has REFINEMENT_COLUMNS, then `image`, `text`, `name`, `suggested_name` and `reason`."""

    table: pl.DataFrame
    skipped: pl.DataFrame
    evaluation: Evaluation | None = None

    def write(self, folder: str | os.PathLike[str], *, keep: Iterable[str | os.PathLike[str]] = ()) -> None:
        files: dict[str, Content] = {
            "refinements.csv": self.table.select(REFINEMENT_COLUMNS),
            "refinements-explained.csv": self.table,
        }
        if len(self.skipped):
            files[SKIPPED_FILE] = self.skipped
        if self.evaluation:
            files["refinement-evaluation.json"] = json.dumps(self.evaluation.summary, indent=2) + "\n"
            files["refinement-evaluation.csv"] = self.evaluation.curve
            files["refinement-evaluation.svg"] = accuracy_figure(self.evaluation.curve)
        write_folder(folder, files, stale=_SOMETIMES_WRITTEN, keep=keep)


def refine(
    result: Result, embedder: Embedder, *, precision: float = PRECISION, evaluate: bool = False
) -> Refinements:
    """Suggest a kind for each point whose entity has annotated kinds, by the result's method."""
    check_precision(precision)
    method = result.settings.method
    hierarchy = natural_hierarchy(result.entity_rows, result.ontology)
    # A point whose entity has neither a parent nor a kind can neither teach nor learn.
    wanted = np.isin(result.entity_rows, [*hierarchy, *hierarchy.values()])
    looked = require_some(look_at(result.marks, result.entity_rows, wanted, embedder.embed))
    evaluation = evaluate_refinement(looked.points, hierarchy, method, precision) if evaluate else None
    refiner = Refiner(looked.points, hierarchy, method)
    table = suggestions_table(refiner, looked, hierarchy, result.ontology, precision)
    return Refinements(table, looked.skipped, evaluation)


def suggestions_table(
    refiner: Refiner, looked: Looked, hierarchy: Hierarchy, ontology: Ontology, precision: float
) -> pl.DataFrame:
    is_general = np.isin(looked.points.entity, list(hierarchy.values()))
    points, marks = looked.points.at(is_general), looked.marks.filter(is_general)
    found = refiner.suggest(points, precision=precision)
    suggested = found["suggested"].to_numpy()
    return pl.DataFrame(
        [
            marks["id"],
            ontology.column("entity", points.entity),
            ontology.column("entity", suggested).alias("suggested"),
            *found.select("confidence", "accepted"),
            *marks.select("image", "text"),
            ontology.column("name", points.entity),
            ontology.column("name", suggested).alias("suggested_name"),
            found["reason"],
        ]
    )
