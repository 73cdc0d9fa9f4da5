"""The tables that disambiguation gives. Their codes are stored, so a number never changes its meaning."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from natvocab.arrays import Bytes, Flags, Floats, Ints

ONE = 1000  # evidence is counted in thousandths of a mark, so that sums are exact in any order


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


class Decisions(NamedTuple):
    """A row a mark. The entity, confidence and reason of a mark that follows its vertex mean nothing."""

    follows: Flags
    entity: Ints
    confidence: Floats
    reason: Bytes


class Tally(NamedTuple):
    """Rows of evidence of one kind, not yet summed. `mark` says whose vertex and image each belongs to."""

    kind: Evidence
    mark: NDArray[np.integer]
    target: NDArray[np.integer]  # for NEIGHBOUR, a reading of the other vertex
    weight: NDArray[np.integer]


class SlotTally(NamedTuple):
    """Evidence for every candidate of each of some marks, with a weight for each slot of the readings."""

    kind: Evidence
    mark: NDArray[np.integer]
    weight: NDArray[np.int64]


class Meaning(NamedTuple):
    entity: str  # "" for none
    confidence: float
    reason: Reason


# One vertex's summed evidence: for each kind, the weight of each target, in the order of the targets.
Sums = list[dict[str, int]]
