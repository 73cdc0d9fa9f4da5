"""Making labels more specific from the look of their patches (Pont-Tuset et al. 2019, 3.7 and 4.4)."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from natvocab.formats import Content, Output
from natvocab.ontology import Ontology
from natvocab.result import Tables
from natvocab.vision import PRECISION, REFINEMENT_COLUMNS, REFINEMENTS_FILE, SKIPPED_FILE
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import UsablePoints, embed_points, require_some
from natvocab.vision.refinement.evaluation import Evaluation, accuracy_figure, evaluate_refinement
from natvocab.vision.refinement.kinds import Hierarchy, natural_hierarchy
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
    """Suggest a kind for each point whose entity has annotated kinds, by the result's method."""
    check_precision(precision)
    method = result.settings.method
    hierarchy = natural_hierarchy(result.entity_rows, result.ontology)
    # A point whose entity has neither a parent nor a kind is no example and gets no suggestion.
    wanted = np.isin(result.entity_rows, [*hierarchy, *hierarchy.values()])
    usable = require_some(embed_points(result.marks, result.entity_rows, wanted, embedder.embed))
    evaluation = evaluate_refinement(usable.points, hierarchy, method, precision) if evaluate else None
    refiner = Refiner(usable.points, hierarchy, method)
    table = suggestions_table(refiner, usable, hierarchy, result.ontology, precision)
    return Refinements(table, usable.skipped, evaluation)


def suggestions_table(
    refiner: Refiner, usable: UsablePoints, hierarchy: Hierarchy, ontology: Ontology, precision: float
) -> pl.DataFrame:
    is_general = np.isin(usable.points.entity, list(hierarchy.values()))
    points, marks = usable.points.at(is_general), usable.marks.filter(is_general)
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
