"""The ranker's fitted numbers, and how a probability becomes a confidence. See scripts/fit_ranker.py."""

import json
import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from natvocab.arrays import Floats
from natvocab.disambiguate.tables import ONE
from natvocab.normalize import Match

MODEL_FILE = Path(__file__).with_name("model.json")

# What speaks for a candidate. A score is the weighted sum, and the scores of a mark are a softmax.
FEATURES = (
    "prior",  # the log of the normalizer's prior
    "slip",  # 1 for a meaning borrowed from a similar string on the same object
    "none",  # 1 for no entity
    "repeated",  # for no entity: how many others typed this very string on the object
    "same",  # the other names of the object: one of them means this entity
    "kin",  # ... or a kind of it, or what it is a kind of
    "shared",  # ... or has a specific ancestor in common
    "linked",  # ... or is a part of it, or in its gloss
    "kind",  # ... or is the same kind of thing
    "similar",  # ... or has a similar embedding
    "scene_kind",  # the other names in the image
    "scene_similar",
    "scene_nearest",  # ... and the one most like it
    "scene_subject",  # ... and the share of them that belong to one of its subjects
)
PRIOR, SLIP, NONE, REPEATED, SAME, KIN, SHARED, LINKED, KIND, SIMILAR = range(10)
SCENE_KIND, SCENE_SIMILAR, SCENE_NEAREST, SCENE_SUBJECT = range(10, 14)
FEATURE_COUNT = len(FEATURES)


@dataclass(frozen=True)
class Model:
    weights: Floats
    slope: float
    offsets: Floats  # by Match
    unaided: float = 0.0  # a further offset where nothing but the prior speaks

    def confidence(self, probability: float, match: int, *, is_unaided: bool = False) -> float:
        """Platt's scaling of the ranker's probability, which leaves out the senses it was not offered."""
        odds = self.slope * log_odds(probability) + self.offsets[match] + self.unaided * is_unaided
        return round(1 / (1 + math.exp(-odds)), 3)

    @cached_property
    def confidences(self) -> Floats:
        """The confidence for each Match and each probability in thousandths."""
        return np.array([[self.confidence(step / ONE, match) for step in range(ONE + 1)] for match in Match])


def log_odds(probability: float) -> float:
    return math.log((probability + 0.01) / (1.01 - probability))


@cache
def shipped_model() -> Model:
    fitted = json.loads(MODEL_FILE.read_text(encoding="utf-8"))
    return Model(
        np.array([fitted["weights"][feature] for feature in FEATURES]),
        fitted["slope"],
        np.array([fitted["offsets"][match.name.lower()] for match in Match]),
        fitted["unaided"],
    )
