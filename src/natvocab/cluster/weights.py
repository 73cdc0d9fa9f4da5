"""The fitted log-odds that two annotators' marks are one object: a weighted sum of these features."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WEIGHTS_FILE = Path(__file__).parent / "weights.json"

Singles = NDArray[np.float32]
Odds = NDArray[np.int16]  # log-odds times ODDS_SCALE, so that merging compares integers
ODDS_SCALE = np.float32(256)
NEVER = -(2**15)

_ZERO = np.float32(0)


class Weights(NamedTuple):
    """Distances and extents enter as logarithms. A feature of one mark is summed over the two."""

    bias: np.float32 = _ZERO
    # Place
    distance: np.float32 = _ZERO  # in units of the things' extent
    across: np.float32 = _ZERO  # each axis also counts alone, since many things are long and thin
    down: np.float32 = _ZERO
    extent: np.float32 = _ZERO
    beyond_reach: np.float32 = _ZERO  # further apart than such a thing is ever large
    # The image's own spacing
    nearest_own: np.float32 = _ZERO  # to the same annotator's next mark
    nearest_other: np.float32 = _ZERO
    nearest_other_namesake: np.float32 = _ZERO
    # Only for namesakes: marks whose likeliest meaning is the same
    namesakes: np.float32 = _ZERO
    namesake_distance: np.float32 = _ZERO  # in units of the image
    nearest_own_namesake: np.float32 = _ZERO
    equal_counts: np.float32 = _ZERO  # both annotators marked equally many things of this name
    # Only for different names
    kinship: np.float32 = _ZERO  # a candidate of one is, or is a kind of, a candidate of the other
    similarity: np.float32 = _ZERO
    same_kind: np.float32 = _ZERO
    extent_gap: np.float32 = _ZERO  # unrelated and far apart in size, as a dog and its collar are
    doubt: np.float32 = _ZERO  # the chance that a name means nothing in the ontology
    # Two boxes have these instead of every term for place and spacing
    two_boxes: np.float32 = _ZERO
    overlap: np.float32 = _ZERO
    # A point and a box
    point_inside: np.float32 = _ZERO
    point_outside: np.float32 = _ZERO


def weights_from(values: dict[str, float]) -> Weights:
    return Weights(**{feature: np.float32(value) for feature, value in values.items()})


@cache
def fitted_weights() -> Weights:
    """What scripts/fit_clusterer.py wrote."""
    return weights_from(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))
