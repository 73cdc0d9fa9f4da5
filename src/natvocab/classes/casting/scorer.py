"""The small network that turns a shortlist's features into probabilities. See scripts/fit_caster.py."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from natvocab.arrays import Floats, Ints
from natvocab.classes.casting.evidence import FEATURES, NO_ALIAS, Singles
from natvocab.kernels import kernel

MODEL_FILE = Path(__file__).with_name("model.json")


class Scorer(NamedTuple):
    """One hidden layer of rectified units. A class scores their weighted sum, and no class scores 0."""

    weights: Singles  # a row for each feature
    offsets: Singles
    output: Singles
    bias: float


@kernel
def probabilities(scorer: Scorer, shortlists: Ints, features: Singles) -> Floats:
    """Of each class of each shortlist. What is left of 1 is the probability of no class.

    Each sum has a fixed order, which a matrix product would change with the size of the batch.
    """
    found = np.zeros(shortlists.shape)
    hidden = np.zeros(len(scorer.offsets), np.float32)
    for name in range(len(shortlists)):
        total = 1.0
        for slot in range(shortlists.shape[1]):
            if shortlists[name, slot] == NO_ALIAS:
                continue
            for unit in range(len(hidden)):
                hidden[unit] = scorer.offsets[unit]
            for feature in range(features.shape[2]):
                value = features[name, slot, feature]
                if value:
                    for unit in range(len(hidden)):
                        hidden[unit] += value * scorer.weights[feature, unit]
            score = scorer.bias
            for unit in range(len(hidden)):
                score += max(hidden[unit], 0.0) * scorer.output[unit]
            found[name, slot] = np.exp(min(score, 50.0))
            total += found[name, slot]
        for slot in range(shortlists.shape[1]):
            found[name, slot] /= total
    return found


@cache
def shipped_scorer() -> Scorer:
    fitted = json.loads(MODEL_FILE.read_text(encoding="utf-8"))
    return Scorer(
        np.array([fitted["weights"][feature] for feature in FEATURES], np.float32),
        np.array(fitted["offsets"], np.float32),
        np.array(fitted["output"], np.float32),
        float(fitted["bias"]),
    )
