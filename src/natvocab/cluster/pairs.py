"""What is measured on a pair of marks: their geometry, and the fitted weight of each feature.

The weighted sum of the features is the log-odds that the two marks are one object.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natvocab.arrays import Floats
from natvocab.kernels import kernel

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


@kernel
def area(box: Floats, mark: int) -> float:
    """Zero for a point. Here and below, `box` is `Marks.box`."""
    return float((box[mark, 2] - box[mark, 0]) * (box[mark, 3] - box[mark, 1]))


@kernel
def centre_distance(box: Floats, first: int, second: int) -> float:
    across = box[first, 0] + box[first, 2] - box[second, 0] - box[second, 2]
    down = box[first, 1] + box[first, 3] - box[second, 1] - box[second, 3]
    return math.sqrt(across * across + down * down) / 2


@kernel
def overlap(box: Floats, first: int, second: int) -> float:
    """Intersection over union of two boxes that have an area."""
    width = min(box[first, 2], box[second, 2]) - max(box[first, 0], box[second, 0])
    height = min(box[first, 3], box[second, 3]) - max(box[first, 1], box[second, 1])
    shared = max(width, 0.0) * max(height, 0.0)
    return float(shared / (area(box, first) + area(box, second) - shared))


@kernel
def contains(box: Floats, outer: int, inner: int) -> bool:
    across = box[outer, 0] <= box[inner, 0] and box[inner, 2] <= box[outer, 2]
    return bool(across and box[outer, 1] <= box[inner, 1] and box[inner, 3] <= box[outer, 3])
