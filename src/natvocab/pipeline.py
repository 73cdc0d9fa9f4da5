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
from natvocab.parts import Parts, summed
from natvocab.progress import reported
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
    marks: Parts,
    ontology: Ontology,
    settings: Settings,
    on_step: OnStep = lambda step: None,
    languages: Parts | None = None,
) -> tuple[Parts, Parts, pl.DataFrame]:
    """Every stage on a whole corpus: its marks in canonical order, their verdicts, and the meanings.

    Each part has whole images, which follow those of the part before.
    """
    ordered, verdicts = Parts(on_disk=len(marks) > 1), Parts(on_disk=len(marks) > 1)

    def evidence(index: int) -> pl.DataFrame:
        known = languages[index].to_series() if languages else None
        # With several parts, the stages take turns too quickly to be told apart.
        stepping = on_step if index == 0 else lambda step: None
        clustered = find_objects(marks[index], ontology, settings, stepping, known)
        stepping(CHOOSING)
        weighing = clustered.weigh()
        ordered.append(clustered.table)
        verdicts.append(weighing.verdicts)
        return weighing.evidence()

    sums = summed(map(evidence, reported(range(len(marks)), len(marks))), "vertex", "kind", "target")
    return ordered, verdicts, resolve(sums, ontology, settings)


def _arranged(table: pl.DataFrame) -> tuple[Ints, pl.DataFrame, Marks]:
    """The marks' arrays still lack their readings."""
    order = canonical_order(table).to_numpy()
    ordered = table[order]
    return order, ordered, arrays_of(ordered, order[:0])
