"""What the normalizer makes of each distinct string."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from natvocab.arrays import Bytes, Flags, Ints, Longs

NO_ENTITY = -1
PENALTY_PER_NAT = 10

Slots = tuple[tuple[int, int], ...]  # pairs of entity and penalty


class Match(IntEnum):
    """How a string reached the ontology."""

    NO_ANSWER = 0  # empty, or "don't know"
    UNKNOWN = 1
    WHOLE = 2
    HEAD = 3  # by its head noun, or one item of a list
    RESPELLED = 4
    CUSTOM = 5  # by a name in the user's own ontology, or a synset's name or id
    CODE = 6  # a number or an id, which says nothing by itself


class Language(IntEnum):
    ENGLISH = 0
    EITHER = 1  # foreign, and an everyday English name too: pan
    UNSURE = 2  # in no word list
    FOREIGN = 3
    LIKELY_FOREIGN = 4  # foreign, and a rare English name: mesa


class Reading(NamedTuple):
    """One string's row of `Readings`."""

    phrase: str
    match: Match
    candidates: Slots = ()
    surprise: int = 0
    head: str = ""
    modifiers: str = ""
    plural: bool = False
    discount: int = 0


class Candidates(NamedTuple):
    """The part of the readings that kernels see. Reading `r` has the slots `starts[r]:starts[r + 1]`.

    A slot is one candidate. Slots are sorted by penalty: minus the log of the prior, in tenths of a nat.
    A doubtful reading also has a slot for NO_ENTITY: the string may be a word that the ontology lacks.
    """

    starts: Longs
    entity: Ints
    penalty: Ints
    vertex: Longs  # equal for readings that share one meaning across the corpus (NV 3.4)
    key: Ints  # equal for strings that differ only in case or punctuation; below the number of readings
    head: Ints  # likewise, equal for readings with the same head noun
    surprise: Ints  # minus the log of how often such a string is typed, in tenths
    match: Bytes
    language: Bytes
    plural: Flags
    discount: Bytes  # the percentage taken off the confidence, for what translation may have lost
    letter_starts: Longs
    letters: Bytes  # each cleaned string as a to z, for telling one annotator's slip from another's word

    def likeliest(self) -> Ints:
        """Each reading's first candidate, or NO_ENTITY if it has none."""
        first = np.append(self.entity, NO_ENTITY)[self.starts[:-1]]
        return np.where(np.diff(self.starts) > 0, first, NO_ENTITY)


@dataclass(frozen=True)
class Readings:
    """One row a string. `phrase` is the string cleaned and respelled, of `head` and `modifiers`."""

    phrase: list[str]
    head: list[str]
    modifiers: list[str]
    candidates: Candidates
