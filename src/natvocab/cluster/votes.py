"""The default method: objects to which each annotator gives at most one vote.

Votes are grouped by average linkage on their log-odds. NEVER between two keeps their whole groups apart.
"""

from typing import NamedTuple

import numpy as np

from natvocab.arrays import Floats, Ints
from natvocab.cluster.names import NameFeatures
from natvocab.cluster.odds import pair_odds
from natvocab.cluster.pairs import NEVER, ODDS_SCALE, Odds, Singles, Weights, area, overlap, weights_from
from natvocab.kernels import kernel
from natvocab.marks import FULL_VOTE, Marks
from natvocab.ontology.graph import Graph

# A score and an index share one integer, so that one vector `max` finds the best and, of equals, the first.
_INDEX_BITS = 14
_LAST_INDEX = 2**_INDEX_BITS - 1
_NONE = NEVER << _INDEX_BITS
_HALF, _ONE = np.float32(0.5), np.float32(1)

# A click repeats an earlier one if it is within these shares of the image, of the thing's extent, and of the
# spacing of the annotator's marks of that name. So someone who counts cells or a crowd keeps every click.
_REPEAT_OF_IMAGE, _REPEAT_OF_EXTENT, _REPEAT_OF_SPACING = 0.015, 0.07, 0.03
_REPEAT_OVERLAP = 0.85
_GUESS_OVERLAP = 0.7  # a model's boxes of one name. Detectors commonly suppress at this overlap.


class Linkage(NamedTuple):
    """All in nats of log-odds."""

    threshold: float  # groups join above this mean
    floor: float  # no single pair counts as worse, so one stray name or click cannot veto
    complement: float  # the weight of the evidence that two groups share no annotator
    most_complement: float


@kernel
def linked_groups(odds: Odds, annotator: Ints, annotators: int, linkage: Linkage) -> Ints:
    """For each mark, a number below the count of marks that it shares with the others of its object."""
    count, width = odds.shape
    threshold, floor = int(linkage.threshold * ODDS_SCALE), np.int16(linkage.floor * ODDS_SCALE)
    means = np.empty((count, width), np.int16)
    for first in range(count):
        for second in range(width):
            value = odds[first, second]
            means[first, second] = odds[first, second] = value if value == NEVER else max(value, floor)
    group, size = np.empty(count, np.int32), np.zeros(width, np.float32)
    for mark in range(count):
        group[mark], size[mark] = mark, 1
    # Groups' sizes count only in the second round. In the first, a large group would draw in every mark.
    most = np.float32(linkage.most_complement * ODDS_SCALE)
    for complement in (0.0, linkage.complement):
        _merge(
            means, group, size, threshold, np.float32(complement * ODDS_SCALE), most, np.float32(annotators)
        )
    for mark in range(count):
        group[mark] = group[group[mark]]
    _reassign(odds, annotator, group, threshold)
    return group


@kernel
def _merge(
    means: Odds,
    group: Ints,
    size: Singles,
    threshold: int,
    complement: np.float32,
    most: np.float32,
    annotators: np.float32,
) -> None:
    """Join the best pair of groups until none is above the threshold. A group lives on in its first mark.

    `best` bounds each group's best pair from above, and is refreshed only when that group comes first.
    """
    count, width = means.shape
    best = np.full(width, _NONE, np.int32)
    for row in range(count):
        if size[row] > 0:
            best[row] = _best_partner(means, size, row, complement, most, annotators)
    while True:
        top = np.int32(_NONE)
        for row in range(width):
            top = max(top, np.int32((best[row] | _LAST_INDEX) - row))
        if top >> _INDEX_BITS <= threshold:
            return
        row = _LAST_INDEX - (top & _LAST_INDEX)
        best[row] = _best_partner(means, size, row, complement, most, annotators)
        if best[row] >> _INDEX_BITS < top >> _INDEX_BITS:
            continue
        partner = _LAST_INDEX - (best[row] & _LAST_INDEX)
        kept, gone = min(row, partner), max(row, partner)
        share = size[gone] / (size[kept] + size[gone])
        for other in range(width):
            ours, theirs = means[kept, other], means[gone, other]
            mean = np.float32(ours) + share * (np.float32(theirs) - np.float32(ours))
            means[kept, other] = NEVER if min(ours, theirs) == NEVER else np.int32(np.rint(mean))
        for other in range(count):
            means[other, kept] = means[kept, other]
        size[kept], size[gone] = size[kept] + size[gone], 0
        group[gone], best[gone] = kept, _NONE
        best[kept] = _best_partner(means, size, kept, complement, most, annotators)


@kernel
def _best_partner(
    means: Odds, size: Singles, row: int, complement: np.float32, most: np.float32, annotators: np.float32
) -> np.int32:
    """Two separate objects with a and b of n annotators would usually share one.

    The log-odds against their sharing none is about ab / (n - (a + b - 1) / 2). The fitted odds already
    hold the case of two single marks.
    """
    ours, best = size[row], np.int32(_NONE)
    for other in range(means.shape[1]):
        theirs, mean = size[other], means[row, other]
        surprise = (ours * theirs - _ONE) / (annotators - _HALF * (ours + theirs - _ONE))
        score = np.int32(np.float32(mean) + min(complement * surprise, most))
        packed = np.int32((score << _INDEX_BITS) + _LAST_INDEX - other)
        best = max(best, packed if (theirs > 0) & (mean != NEVER) else np.int32(_NONE))
    return best


@kernel
def _reassign(odds: Odds, annotator: Ints, group: Ints, threshold: int) -> None:
    """Correct early merges: move a mark to the group of its best outside partner, if the total odds rise.

    If its annotator has a mark there already, the two change places, provided that both then fit.
    """
    count, width = odds.shape
    padded = np.zeros(width, np.int32)
    for mark in range(count):
        padded[mark] = group[mark]
    for mark in range(count):
        home, top = group[mark], np.int32(_NONE)
        for other in range(width):
            packed = np.int32((odds[mark, other] << _INDEX_BITS) + _LAST_INDEX - other)
            top = max(top, np.int32(_NONE) if padded[other] == home else packed)
        if top >> _INDEX_BITS <= threshold:
            continue
        away, rival = group[_LAST_INDEX - (top & _LAST_INDEX)], -1
        for other in range(count):
            rival = max(
                rival, other if (group[other] == away) & (annotator[other] == annotator[mark]) else -1
            )
        gain = rival_at_home = 0
        for other in range(count):
            side = int(group[other] == away) - int(group[other] == home)
            if side and annotator[other] != annotator[mark]:
                gain += side * (odds[mark, other] - (threshold if rival < 0 else odds[rival, other]))
                if rival >= 0 and side < 0:
                    rival_at_home += odds[rival, other] - threshold
        if gain > 0 and rival_at_home >= 0:
            group[mark] = padded[mark] = away
            if rival >= 0:
                group[rival] = padded[rival] = home


BY_PLACE = Linkage(threshold=-0.75, floor=-6.0, complement=1.0, most_complement=4.0)
# Without geometry nothing is fitted: namesakes join first, then kin, and no others.
BY_NAME = Linkage(threshold=0.25, floor=0.0, complement=0.0, most_complement=0.0)
NAME_WEIGHTS = weights_from({"namesakes": 2.0, "kinship": 1.0})


@kernel
def voted_objects(
    marks: Marks,
    names: NameFeatures,
    graph: Graph,
    weights: Weights,
    linkage: Linkage,
    leader: Ints,
) -> None:
    """Set each mark's `leader` to a mark of its image, the same for all the marks of one object."""
    image_starts, annotator, reading, box, _, weight = marks
    place, latest = np.full(len(names.name), -1, np.int32), np.full(len(graph.parent), -1, np.int32)
    for image in range(len(image_starts) - 1):
        first, stop = image_starts[image], image_starts[image + 1]
        if stop - first < 2:
            continue
        vote, votes = _votes(
            box[first:stop], annotator[first:stop], reading[first:stop], weight[first:stop], names
        )
        boxes, voters, readings = np.empty((votes, 4)), np.empty(votes, np.int32), np.empty(votes, np.int32)
        heaviest = np.zeros(votes, np.int32)
        for mark in range(first, stop):  # a vote is the first of its best scored marks
            row = vote[mark - first]
            if weight[mark] <= heaviest[row]:
                continue
            voters[row], readings[row], heaviest[row] = annotator[mark], reading[mark], weight[mark]
            for corner in range(4):
                boxes[row, corner] = box[mark, corner]
        odds = pair_odds(boxes, voters, readings, names, graph, weights, place, latest)
        group = linked_groups(odds, voters, _distinct(voters), linkage)
        for mark in range(first, stop):
            leader[mark] = first + group[vote[mark - first]]


@kernel
def _votes(
    box: Floats, annotator: Ints, reading: Ints, weight: Ints, names: NameFeatures
) -> tuple[Ints, int]:
    """Number an image's marks, giving an annotator's repeat the number of the mark that it repeats.

    Marks are sorted by x, so the search for that mark is short. Marks without geometry are never repeats.
    """
    vote, votes = np.empty(len(box), np.int32), 0
    guesses = _first_guesses(box, annotator, reading, weight, names)
    for mark in range(len(box)):
        if guesses[mark] != mark:
            continue
        vote[mark], ours, namesakes = votes, reading[mark], 0
        for earlier in range(mark - 1, -1, -1):
            across = (box[mark, 0] + box[mark, 2] - box[earlier, 0] - box[earlier, 2]) / 2
            if not across <= _REPEAT_OF_IMAGE:
                break
            if annotator[earlier] != annotator[mark] or names.name[reading[earlier]] != names.name[ours]:
                continue
            if guesses[earlier] != earlier:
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
    for mark in range(len(box)):
        vote[mark] = vote[guesses[mark]]
    return vote, votes


@kernel
def _first_guesses(box: Floats, annotator: Ints, reading: Ints, weight: Ints, names: NameFeatures) -> Ints:
    """For each mark itself, or the better scored box for which it is the same model's further guess.

    This is non-maximum suppression, but the further guesses stay as names of the object.
    """
    first, kept, count = np.empty(len(box), np.int32), np.empty(len(box), np.int32), 0
    scored, left = np.empty(len(box), np.int32), 0
    for mark in range(len(box)):
        first[mark], scored[left] = mark, mark
        left += weight[mark] < FULL_VOTE and area(box, mark) > 0
    for mark in range(len(box) if left else 0):
        kept[count] = mark
        count += weight[mark] == FULL_VOTE and area(box, mark) > 0
    for _ in range(left):
        best = -1
        for slot in range(left):
            if scored[slot] >= 0 and (best < 0 or weight[scored[slot]] > weight[scored[best]]):
                best = slot
        mark, scored[best] = scored[best], -1
        for other in kept[:count]:
            are_namesakes = names.name[reading[other]] == names.name[reading[mark]]
            least = _GUESS_OVERLAP if are_namesakes else _REPEAT_OVERLAP
            if annotator[other] == annotator[mark] and overlap(box, mark, other) >= least:
                first[mark] = other
                break
        kept[count] = mark
        count += first[mark] == mark
    return first


@kernel
def _distinct(codes: Ints) -> int:
    found = 0
    for slot in range(len(codes)):
        earlier = 0
        while codes[earlier] != codes[slot]:
            earlier += 1
        found += earlier == slot
    return found
