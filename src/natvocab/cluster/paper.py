"""Clusters that are tighter than their distance to the rest (Pont-Tuset et al. 2019, Eq. 1)."""

import numpy as np

from natvocab.arrays import Floats, Ints, Longs
from natvocab.cluster.pairs import area, centre_distance, overlap
from natvocab.kernels import kernel


@kernel
def separated_clusters(image_starts: Longs, box: Floats, leader: Ints) -> None:
    """Set each mark's `leader` to one mark of its cluster."""
    for image in range(len(image_starts) - 1):
        first, stop = image_starts[image], image_starts[image + 1]
        if stop - first > 2:
            order, step = _nearest_first(box, first, stop)
            _keep_outermost(box, order, step, leader)


@kernel
def _distance(box: Floats, first: int, second: int) -> float:
    if area(box, first) > 0 and area(box, second) > 0:
        return 1 - overlap(box, first, second)
    return centre_distance(box, first, second)


@kernel
def _nearest_first(box: Floats, first: int, stop: int) -> tuple[Longs, Floats]:
    """The marks in the order that Prim's algorithm reaches them, and the length of the step to each.

    Every node of the single-linkage tree is a run of this order, with longer steps at its ends than inside.
    """
    order = np.arange(first, stop)
    step = np.full(stop - first + 1, np.inf)
    for reached in range(1, len(order)):
        nearest = reached
        for slot in range(reached, len(order)):
            step[slot] = min(step[slot], _distance(box, order[reached - 1], order[slot]))
            if step[slot] < step[nearest]:
                nearest = slot
        order[reached], order[nearest] = order[nearest], order[reached]
        step[reached], step[nearest] = step[nearest], step[reached]
    return order, step


@kernel
def _keep_outermost(box: Floats, order: Longs, step: Floats, leader: Ints) -> None:
    """From each start take the longest run, short of the whole image, whose ratio is above 1.

    Only nodes of the single-linkage tree can have such a ratio, and a node's distance to the rest is the
    shorter of the steps at its two ends.
    """
    start = 0
    while start < len(order):
        stop, diameter = start + 1, 0.0
        for last in range(start + 1, len(order) - (start == 0)):
            for slot in range(start, last):
                diameter = max(diameter, _distance(box, order[slot], order[last]))
            if diameter >= step[start]:
                break
            if diameter < step[last + 1]:
                stop = last + 1
        for slot in range(start, stop):
            leader[order[slot]] = order[start]
        start = stop
