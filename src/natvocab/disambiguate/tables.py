"""The tables of verdicts, evidence and meanings. Their codes are stored, so none may change its meaning."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.arrays import Bytes, Flags, Floats, Ints, Longs, ragged_rows
from natvocab.marks import Marks
from natvocab.normalize import NO_ENTITY, Candidates
from natvocab.ontology import Ontology
from natvocab.ontology.graph import SUBJECTS

ONE = 1000  # evidence is counted in thousandths of a mark, so that sums are exact in any order
COLLECTION = 0  # the vertex that holds the evidence of the whole collection

VERDICT_SCHEMA = pl.Schema(
    {
        "object": pl.Int32(),
        "phrase": pl.String(),
        "match": pl.UInt8(),
        "vertex": pl.Int64(),
        "follows": pl.Boolean(),
        "entity": pl.String(),
        "confidence": pl.Float64(),
        "reason": pl.UInt8(),
    }
)
EVIDENCE_SCHEMA = pl.Schema(
    {"vertex": pl.Int64(), "kind": pl.UInt8(), "target": pl.String(), "weight": pl.Int64()}
)
MEANING_SCHEMA = pl.Schema(
    {"vertex": pl.Int64(), "entity": pl.String(), "confidence": pl.Float64(), "reason": pl.UInt8()}
)

# One vertex's summed evidence: for each kind, the weight of each target, in the order of the targets.
Sums = list[dict[str, int]]


_HALF = 32  # two numbers share one key, which is much quicker to group by
_LOW = (1 << _HALF) - 1


class Reason(IntEnum):
    """The step that settled a mark, or left it open."""

    NO_ANSWER = 0
    ONLY_SENSE = 1
    OBJECT = 2  # by the other names of its object
    SCENE = 3  # by the other names in its image
    SLIP = 4  # taken for a misspelling of another name of its object
    CORPUS = 5  # by what the string means elsewhere
    USUAL_SENSE = 6
    DISCOVERED = 7
    UNKNOWN_WORD = 8
    OTHER_LANGUAGE = 9
    CO_OCCURRENCE = 10  # NV Eq. 3
    MOST_GENERAL = 11
    EXACT_NAME = 12
    AMBIGUOUS = 13
    OVERRIDE = 14
    CODE = 15
    SUBJECT = 16  # by what the whole collection is about

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


class Evidence(IntEnum):
    """What a row of evidence counts for its vertex. The target is an entity, "" for none, unless noted."""

    PRIOR = 0  # the candidate's prior, once for each following mark
    SENSE = 1  # the candidate's posterior, by how much each mark's context says
    MATCH = 2  # following marks; the target is their Match, as a number
    SUPPORT = 3  # what others called the objects that bear a word which may be new
    KINSHIP = 4  # NV Eq. 2
    NAMED = 5  # marks whose string is the candidate's name
    NEIGHBOUR = 6  # an edge from an unrecognized vertex; the target is a vertex, as a number
    SUBJECT = 7  # only for COLLECTION: marks that belong to a subject; the target is its bit
    DISCOUNT = 8  # the discounts of the following marks, with no target


class Verdicts(NamedTuple):
    """VERDICT_SCHEMA's columns as arrays, a row a mark.

    The entity, confidence and reason of a mark that follows its vertex mean nothing.
    """

    follows: Flags
    entity: Ints
    confidence: Floats
    reason: Bytes


class EvidenceRows(NamedTuple):
    """Rows of evidence of one kind, not yet summed. `mark` says whose vertex and image each belongs to."""

    kind: Evidence
    mark: NDArray[np.integer]
    target: NDArray[np.integer]  # for NEIGHBOUR, a reading of the other vertex
    weight: NDArray[np.integer]


class SlotEvidence(NamedTuple):
    """Evidence for every candidate of each of some marks, with a weight for each slot of the readings."""

    kind: Evidence
    mark: NDArray[np.integer]
    weight: NDArray[np.int64]


class SubjectEvidence(NamedTuple):
    """Some marks' votes on the collection's subject, with the bits that each reading votes for."""

    kind: Evidence
    mark: NDArray[np.integer]
    votes: Longs


AnyEvidence = EvidenceRows | SlotEvidence | SubjectEvidence


class Meaning(NamedTuple):
    entity: str  # "" for none
    confidence: float
    reason: Reason


@dataclass(frozen=True)
class Weighing:
    """What a batch of images says by itself. `verdicts` has a row for each mark."""

    verdicts: pl.DataFrame
    _evidence: list[AnyEvidence]
    _marks: Marks
    _candidates: Candidates
    _ontology: Ontology

    def evidence(self, *, by_image: bool = False) -> pl.DataFrame:
        """The batch's evidence, summed; `by_image` keeps images apart, by their number in the batch."""
        reading, starts = self._marks.reading.astype(np.int64), self._marks.image_starts
        # A cell is a reading, or with `by_image` a reading in one image. Summing by cell first is quicker.
        cell, cells = reading, np.arange(len(self._candidates.vertex))
        if by_image:
            image = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            cells, cell = np.unique(image << _HALF | reading, return_inverse=True)
        parts = [self._by_cell(given, cell, cells & _LOW) for given in self._evidence]
        row, target, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
        kinds = np.array([given.kind for given in self._evidence], np.uint8)
        kind = np.repeat(kinds, [len(part[0]) for part in parts])
        is_edge = kind == Evidence.NEIGHBOUR
        target[is_edge] = self._candidates.vertex[target[is_edge]]

        vertex = np.where(kind == Evidence.SUBJECT, COLLECTION, self._candidates.vertex[cells[row] & _LOW])
        keys = {"vertex": vertex, "kind": kind, "target": target}
        if by_image:
            keys = {"image": (cells[row] >> _HALF).astype(np.int32), **keys}
        summed = pl.DataFrame({**keys, "weight": weight}).group_by(*keys).sum().filter(pl.col("weight") > 0)
        is_number = np.isin(summed["kind"].to_numpy(), (Evidence.MATCH, Evidence.NEIGHBOUR, Evidence.SUBJECT))
        ids = self._ontology.column("entity", np.where(is_number, NO_ENTITY, summed["target"].to_numpy()))
        return summed.with_columns(
            target=summed["target"].cast(pl.String).zip_with(pl.Series(is_number), ids.fill_null(""))
        )

    def _by_cell(self, given: AnyEvidence, cell: Longs, readings: Longs) -> tuple[Longs, Longs, Longs]:
        if isinstance(given, SubjectEvidence):
            counts = np.bincount(cell[given.mark])
            rows = np.flatnonzero(counts)
            owner, bit = np.nonzero(given.votes[readings[rows], None] >> np.arange(SUBJECTS + 1) & 1)
            return rows[owner], bit, counts[rows[owner]]
        if isinstance(given, SlotEvidence):
            counts = np.bincount(cell[given.mark])
            rows = np.flatnonzero(counts)
            owner, slot = ragged_rows(self._candidates.starts, readings[rows])
            return (
                rows[owner],
                self._candidates.entity[slot].astype(np.int64),
                counts[rows[owner]] * given.weight[slot],
            )
        keyed = pl.DataFrame(
            {
                "key": cell[given.mark] << _HALF | (given.target.astype(np.int64) - NO_ENTITY),
                "weight": given.weight.astype(np.int64),
            }
        )
        key, weight = (column.to_numpy() for column in keyed.group_by("key").sum())
        return key >> _HALF, (key & _LOW) + NO_ENTITY, weight
