"""Measures on rows of `Marks.box`."""

import math

from natvocab.arrays import Floats
from natvocab.kernels import kernel


@kernel
def area(box: Floats, mark: int) -> float:
    """Zero for a point."""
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
