"""The default method: objects to which each annotator gives at most one vote."""

import numpy as np

from natvocab.arrays import Floats, Ints, Longs
from natvocab.cluster.geometry import area, overlap
from natvocab.cluster.linkage import Linkage, linked_groups
from natvocab.cluster.names import Names
from natvocab.cluster.odds import pair_odds
from natvocab.cluster.weights import Weights, weights_from
from natvocab.kernels import kernel
from natvocab.ontology.graph import Graph

BY_PLACE = Linkage(threshold=-0.75, floor=-6.0, complement=1.0, most_complement=4.0)
# Without geometry nothing is fitted: namesakes join first, then kin, and no others.
BY_NAME = Linkage(threshold=0.25, floor=0.0, complement=0.0, most_complement=0.0)
NAME_WEIGHTS = weights_from({"namesakes": 2.0, "kinship": 1.0})

# A repeated click is within all these shares of the first on each axis. The spacing is that of the
# annotator's marks of that name, spread evenly: whoever counts cells or a crowd means every click.
_REPEAT_OF_IMAGE, _REPEAT_OF_EXTENT, _REPEAT_OF_SPACING = 0.015, 0.07, 0.03
_REPEAT_OVERLAP = 0.85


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
        vote, votes = _votes(box[first:stop], annotator[first:stop], reading[first:stop], names)
        boxes, voters, readings = np.empty((votes, 4)), np.empty(votes, np.int32), np.empty(votes, np.int32)
        for mark in range(stop - 1, first - 1, -1):  # backwards, so that a vote is its first mark
            row = vote[mark - first]
            voters[row], readings[row] = annotator[mark], reading[mark]
            for corner in range(4):
                boxes[row, corner] = box[mark, corner]
        odds = pair_odds(boxes, voters, readings, names, graph, weights, place, latest)
        group = linked_groups(odds, voters, _distinct(voters), linkage)
        for mark in range(first, stop):
            leader[mark] = first + group[vote[mark - first]]


@kernel
def _votes(box: Floats, annotator: Ints, reading: Ints, names: Names) -> tuple[Ints, int]:
    """Number an image's marks, giving an annotator's repeat the number of the mark that it repeats.

    Marks are sorted by x, so the search for that mark is short. Marks without geometry are never repeats.
    """
    vote, votes = np.empty(len(box), np.int32), 0
    for mark in range(len(box)):
        vote[mark], ours, namesakes = votes, reading[mark], 0
        for earlier in range(mark - 1, -1, -1):
            across = (box[mark, 0] + box[mark, 2] - box[earlier, 0] - box[earlier, 2]) / 2
            if not across <= _REPEAT_OF_IMAGE:
                break
            if annotator[earlier] != annotator[mark] or names.name[reading[earlier]] != names.name[ours]:
                continue
            if area(box, mark) > 0 and area(box, earlier) > 0:
                is_repeat = overlap(box, mark, earlier) >= _REPEAT_OVERLAP
            else:
                down = abs(box[mark, 1] + box[mark, 3] - box[earlier, 1] - box[earlier, 3]) / 2
                of_extent = max(across / names.extent[ours, 0], down / names.extent[ours, 1])
                is_repeat = down <= _REPEAT_OF_IMAGE and of_extent <= _REPEAT_OF_EXTENT
                if is_repeat and not namesakes:
                    for other in range(len(box)):
                        is_namesake = names.name[reading[other]] == names.name[ours]
                        namesakes += is_namesake and annotator[other] == annotator[mark]
                is_repeat &= max(across, down) ** 2 * namesakes <= _REPEAT_OF_SPACING**2
            if is_repeat:
                vote[mark] = vote[earlier]
                break
        votes += vote[mark] == votes
    return vote, votes


@kernel
def _distinct(codes: Ints) -> int:
    found = 0
    for slot in range(len(codes)):
        earlier = 0
        while codes[earlier] != codes[slot]:
            earlier += 1
        found += earlier == slot
    return found
