"""The default method: objects to which each annotator gives at most one vote."""

import math

import numpy as np

from natvocab.cluster.geometry import area, overlap
from natvocab.cluster.linkage import Linkage, linked_groups
from natvocab.cluster.names import Names
from natvocab.cluster.odds import pair_odds
from natvocab.cluster.weights import Weights, weights_from
from natvocab.kernels import Floats, Ints, Longs, kernel
from natvocab.ontology.graph import Graph

BY_PLACE = Linkage(threshold=-1.0, floor=-6.0, complement=1.0, most_complement=4.0)
# Without geometry nothing is fitted: namesakes join first, then kin, and no others.
BY_NAME = Linkage(threshold=0.25, floor=0.0, complement=0.0, most_complement=0.0)
NAME_WEIGHTS = weights_from({"namesakes": 2.0, "kinship": 1.0})

# A second click is within both of these of the first on each axis, and a second box overlaps this much.
_REPEAT_OF_IMAGE, _REPEAT_OF_EXTENT, _REPEAT_OVERLAP = 0.015, 0.07, 0.85


@kernel
def voted_objects(
    image_starts: Longs,
    box: Floats,
    annotator: Ints,
    reading: Ints,
    names: Names,
    graph: Graph,
    weights: Weights,
    linkage: Linkage,
    leader: Ints,
) -> None:
    """Set each mark's `leader` to a mark of its image, the same for all the marks of one object."""
    place, latest = np.full(len(names.name), -1, np.int32), np.full(len(graph.parent), -1, np.int32)
    for image in range(len(image_starts) - 1):
        first, stop = image_starts[image], image_starts[image + 1]
        if stop - first < 2:
            continue
        vote = np.empty(stop - first, np.int32)
        boxes, voters = np.empty((stop - first, 4)), np.empty(stop - first, np.int32)
        readings = np.empty(stop - first, np.int32)
        votes = 0
        for mark in range(first, stop):
            earlier = _repeated(box, annotator, reading, names, first, mark)
            vote[mark - first] = votes if earlier == mark else vote[earlier - first]
            if earlier == mark:
                for corner in range(4):
                    boxes[votes, corner] = box[mark, corner]
                voters[votes], readings[votes] = annotator[mark], reading[mark]
                votes += 1
        odds = pair_odds(
            boxes[:votes], voters[:votes], readings[:votes], names, graph, weights, place, latest
        )
        group = linked_groups(odds, voters[:votes], _distinct(voters[:votes]), linkage)
        for mark in range(first, stop):
            leader[mark] = first + group[vote[mark - first]]


@kernel
def _repeated(box: Floats, annotator: Ints, reading: Ints, names: Names, first: int, mark: int) -> int:
    """An earlier mark that this one's annotator made again, else the mark itself. Marks are sorted by x."""
    for earlier in range(mark - 1, first - 1, -1):
        across = (box[mark, 0] + box[mark, 2] - box[earlier, 0] - box[earlier, 2]) / 2
        if not across <= _REPEAT_OF_IMAGE:
            break
        if annotator[earlier] != annotator[mark] or names.name[reading[earlier]] != names.name[reading[mark]]:
            continue
        down = abs(box[mark, 1] + box[mark, 3] - box[earlier, 1] - box[earlier, 3]) / 2
        if area(box, mark) > 0 and area(box, earlier) > 0:
            if overlap(box, mark, earlier) >= _REPEAT_OVERLAP:
                return earlier
        elif (
            down <= _REPEAT_OF_IMAGE
            and across <= _REPEAT_OF_EXTENT * math.exp(names.extent[reading[mark], 0])
            and down <= _REPEAT_OF_EXTENT * math.exp(names.extent[reading[mark], 1])
        ):
            return earlier
    return mark


@kernel
def _distinct(codes: Ints) -> int:
    found = 0
    for slot in range(len(codes)):
        earlier = 0
        while codes[earlier] != codes[slot]:
            earlier += 1
        found += earlier == slot
    return found
