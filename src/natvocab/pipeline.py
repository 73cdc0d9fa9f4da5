"""The stages in their order, as `build`, `explain`, the stateless services and `verify` run them.

The worker runs the same stages on a batch of images, each through its own service.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import polars as pl

from natvocab.arrays import Ints
from natvocab.cluster import cluster
from natvocab.disambiguate import Weighing, resolve, weigh
from natvocab.marks import Marks, arrays_of, canonical_order
from natvocab.normalize import Readings, normalize_marks
from natvocab.ontology import Ontology
from natvocab.settings import Settings

MATCHING, CLUSTERING, CHOOSING = STEPS = ("Matching words", "Finding objects", "Choosing meanings")

OnStep = Callable[[str], object]


class Clustered(NamedTuple):
    """Images with their objects found. `table` has the marks in canonical order, and `marks` its arrays."""

    table: pl.DataFrame
    marks: Marks
    readings: Readings
    objects: Ints
    ontology: Ontology
    settings: Settings

    def weigh(self) -> Weighing:
        """All that the images say by themselves, without the rest of the corpus."""
        return weigh(self.marks, self.objects, self.readings, self.ontology, self.settings)


def find_objects(
    table: pl.DataFrame,
    ontology: Ontology,
    settings: Settings,
    on_step: OnStep = lambda step: None,
    languages: pl.Series | None = None,
) -> Clustered:
    """Read the strings of a table of marks, in any order, and group each image's marks."""
    on_step(MATCHING)
    # Polars works without the GIL, so the table is sorted while Python matches words.
    with ThreadPoolExecutor(1) as background:
        arranging = background.submit(_arranged, table)
        readings, reading = normalize_marks(table, ontology, settings, languages)
        order, ordered, marks = arranging.result()
    marks = marks._replace(reading=reading[order])
    on_step(CLUSTERING)
    objects = cluster(marks, readings.candidates, ontology, settings)
    return Clustered(ordered, marks, readings, objects, ontology, settings)


def find_meanings(
    table: pl.DataFrame,
    ontology: Ontology,
    settings: Settings,
    on_step: OnStep = lambda step: None,
    languages: pl.Series | None = None,
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Every stage on a whole corpus: its marks in canonical order, their verdicts, and the meanings."""
    clustered = find_objects(table, ontology, settings, on_step, languages)
    on_step(CHOOSING)
    weighing = clustered.weigh()
    return clustered.table, weighing.verdicts, resolve(weighing.evidence(), ontology, settings)


def _arranged(table: pl.DataFrame) -> tuple[Ints, pl.DataFrame, Marks]:
    """The marks' arrays still lack their readings."""
    order = canonical_order(table).to_numpy()
    ordered = table[order]
    return order, ordered, arrays_of(ordered, order[:0])
