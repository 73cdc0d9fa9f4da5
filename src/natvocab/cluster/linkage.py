"""Average linkage on log-odds, in which NEVER between two marks keeps their whole groups apart."""

from typing import NamedTuple

import numpy as np

from natvocab.arrays import Ints
from natvocab.cluster.weights import NEVER, ODDS_SCALE, Odds, Singles
from natvocab.kernels import kernel

# A score and an index share one integer, so that one vector `max` finds the best and, of equals, the first.
_INDEX_BITS = 14
_LAST_INDEX = 2**_INDEX_BITS - 1
_NONE = NEVER << _INDEX_BITS
_HALF, _ONE = np.float32(0.5), np.float32(1)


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
    # Sizes are evidence only once the clear merges are made; before, they would let a group snowball.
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
    """Undo early greed: move each mark to its best outside partner's group where that raises the total.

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
