"""A batch's verdicts, and the summing of its evidence by vertex."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from natvocab.arrays import Longs, ragged_rows
from natvocab.disambiguate.tables import Evidence, SlotTally, Tally
from natvocab.marks import Marks
from natvocab.normalize import NO_ENTITY, Candidates
from natvocab.ontology import Ontology

_HALF = 32  # two numbers share one key, which is much quicker to group by
_LOW = (1 << _HALF) - 1


@dataclass(frozen=True)
class Weighing:
    """What a batch of images says by itself. `verdicts` has a row for each mark."""

    verdicts: pl.DataFrame
    _tallies: list[Tally | SlotTally]
    _marks: Marks
    _candidates: Candidates
    _ontology: Ontology

    def evidence(self, *, by_image: bool = False) -> pl.DataFrame:
        """The batch's evidence, summed; `by_image` keeps images apart, by their number in the batch."""
        reading, starts = self._marks.reading.astype(np.int64), self._marks.image_starts
        # A cell is a reading, or a reading in one image. Summing by cell first leaves little to do.
        cell, cells = reading, np.arange(len(self._candidates.vertex))
        if by_image:
            image = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            cells, cell = np.unique(image << _HALF | reading, return_inverse=True)
        parts = [self._by_cell(tally, cell, cells & _LOW) for tally in self._tallies]
        row, target, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
        kinds = np.array([tally.kind for tally in self._tallies], np.uint8)
        kind = np.repeat(kinds, [len(part[0]) for part in parts])
        is_edge = kind == Evidence.NEIGHBOUR
        target[is_edge] = self._candidates.vertex[target[is_edge]]

        keys = {"vertex": self._candidates.vertex[cells[row] & _LOW], "kind": kind, "target": target}
        if by_image:
            keys = {"image": (cells[row] >> _HALF).astype(np.int32), **keys}
        summed = pl.DataFrame({**keys, "weight": weight}).group_by(*keys).sum().filter(pl.col("weight") > 0)
        is_number = np.isin(summed["kind"].to_numpy(), (Evidence.MATCH, Evidence.NEIGHBOUR))
        ids = self._ontology.column("entity", np.where(is_number, NO_ENTITY, summed["target"].to_numpy()))
        return summed.with_columns(
            target=summed["target"].cast(pl.String).zip_with(pl.Series(is_number), ids.fill_null(""))
        )

    def _by_cell(self, tally: Tally | SlotTally, cell: Longs, readings: Longs) -> tuple[Longs, Longs, Longs]:
        if isinstance(tally, SlotTally):
            counts = np.bincount(cell[tally.mark])
            rows = np.flatnonzero(counts)
            owner, slot = ragged_rows(self._candidates.starts, readings[rows])
            return (
                rows[owner],
                self._candidates.entity[slot].astype(np.int64),
                counts[rows[owner]] * tally.weight[slot],
            )
        keyed = pl.DataFrame(
            {
                "key": cell[tally.mark] << _HALF | (tally.target.astype(np.int64) - NO_ENTITY),
                "weight": tally.weight.astype(np.int64),
            }
        )
        key, weight = (column.to_numpy() for column in keyed.group_by("key").sum())
        return key >> _HALF, (key & _LOW) + NO_ENTITY, weight
