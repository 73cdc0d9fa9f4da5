"""The log-odds that two marks are one object, for every pair in an image.

The loops over pairs are whole rows of 32-bit numbers with no branch or call, so that they compile to vector
instructions. Rows are padded to a whole number of vectors.
"""

import math

import numpy as np

from natvocab.arrays import Floats, Ints
from natvocab.cluster.names import NO_NAME, NameFeatures, affinities
from natvocab.cluster.pairs import NEVER, ODDS_SCALE, Odds, Singles, Weights, area, contains, overlap
from natvocab.kernels import kernel
from natvocab.ontology.graph import Graph

_LANES = 16
_HALF, _ONE = np.float32(0.5), np.float32(1)
_NATS_PER_BIT_PATTERN, _PATTERN_OF_ONE = np.float32(math.log(2) / 2**23), np.int32(127 << 23)
# Clicks are no more exact than this, as a share of the image and of a thing's extent.
_IMAGE_JITTER, _EXTENT_JITTER = np.float32(0.005), np.float32(0.05)
# The distance to a neighbour counts only up to this. Otherwise any two marks alone in an image would join.
_FARTHEST_NEIGHBOUR = np.float32(0.25)
# A thing's reach is how far apart two clicks on it can be; even a small thing can be shown close up.
# The square of a distance in reaches is capped, so that the odds fit in 16 bits.
_LEAST_REACH, _REACH_PER_EXTENT, _MOST_REACHES = np.float32(0.18), np.float32(0.8), np.float32(5)

# The rows of three tables that have a column a mark: `codes`, `layout` and `nearest`.
_ANNOTATOR, _NAME, _READING = range(3)
_X, _Y, _X_SCALE, _Y_SCALE, _X_REACH, _Y_REACH, _ALONE, _AMONG_NAMESAKES, _COUNT, _LAYOUT_ROWS = range(10)
_OWN, _OTHER, _OWN_NAMESAKE, _OTHER_NAMESAKE = range(4)


@kernel
def pair_odds(
    box: Floats,
    annotator: Ints,
    reading: Ints,
    names: NameFeatures,
    graph: Graph,
    weights: Weights,
    place: Ints,
    latest: Ints,
) -> Odds:
    """A row a mark, NEVER between one annotator's marks and in the padding. Linear in `weights`.

    Either every mark has geometry or none has, and then only names count. `place` and `latest` are scratch
    space, -1 for every reading and for every entity.
    """
    count = len(box)
    codes = np.zeros((3, -(-count // _LANES) * _LANES), np.int32)
    distinct, found = np.empty(count, np.int32), 0
    for mark in range(count):
        alias = names.alias[reading[mark]]
        if place[alias] < 0:
            place[alias], distinct[found] = found, alias
            found += 1
        codes[_ANNOTATOR, mark], codes[_NAME, mark] = annotator[mark], names.name[reading[mark]]
        codes[_READING, mark] = place[alias]
    for row in range(found):
        place[distinct[row]] = -1

    affinity = affinities(distinct[:found], names, graph, weights, latest)
    odds = np.zeros((count, codes.shape[1]), np.int16)
    for first in range(count):
        ours = codes[_READING, first]
        for second in range(count):
            odds[first, second] = affinity[ours, np.uint32(codes[_READING, second])]
    if math.isnan(box[0, 0]):
        _forbid_unrelated(odds, codes)
    else:
        layout = _layout(box, reading, names.extent, codes.shape[1], weights)
        _add_spacing(layout, codes, count, weights)
        _add_places(odds, layout, codes, weights)
        _add_boxes(odds, box, affinity, codes, weights)
    return odds


@kernel
def _log(value: np.float32) -> np.float32:
    """The natural log, exact at powers of two and straight between them. Unlike libm's, it vectorises."""
    return np.float32(np.int32(np.float32(value).view(np.int32) - _PATTERN_OF_ONE)) * _NATS_PER_BIT_PATTERN


@kernel
def _log_length(square: np.float32, jitter: np.float32) -> np.float32:
    return _HALF * _log(square + jitter * jitter)


@kernel
def _layout(box: Floats, reading: Ints, extent: Singles, width: int, weights: Weights) -> Singles:
    """A column a mark. Two marks' scales multiply to the inverse of the geometric mean of their lengths."""
    layout = np.zeros((_LAYOUT_ROWS, width), np.float32)
    for mark in range(len(box)):
        wide, tall = extent[reading[mark], 0], extent[reading[mark], 1]
        if area(box, mark) > 0:
            wide = np.float32(box[mark, 2] - box[mark, 0]) + _IMAGE_JITTER
            tall = np.float32(box[mark, 3] - box[mark, 1]) + _IMAGE_JITTER
        for axis, length in ((0, wide), (1, tall)):
            layout[_X + axis, mark] = (box[mark, axis] + box[mark, axis + 2]) / 2
            layout[_X_SCALE + axis, mark] = _ONE / np.sqrt(length)
            layout[_X_REACH + axis, mark] = _ONE / np.sqrt(_LEAST_REACH + _REACH_PER_EXTENT * length)
        layout[_ALONE, mark] = _HALF * (weights.bias + weights.extent * _log(wide * tall))
    return layout


@kernel
def _add_spacing(layout: Singles, codes: Ints, count: int, weights: Weights) -> None:
    """Add what each mark's neighbours say to its own share of the log-odds, and fill the counts."""
    width = layout.shape[1]
    nearest = np.full((4, width), _FARTHEST_NEIGHBOUR * _FARTHEST_NEIGHBOUR, np.float32)
    for first in range(count):
        x, y = layout[_X, first], layout[_Y, first]
        annotator, name = codes[_ANNOTATOR, first], codes[_NAME, first]
        without_itself = nearest[_OWN, first], nearest[_OWN_NAMESAKE, first]
        for second in range(width):
            right, below = layout[_X, second] - x, layout[_Y, second] - y
            square = right * right + below * below
            is_own, is_namesake = codes[_ANNOTATOR, second] == annotator, codes[_NAME, second] == name
            own, other = square if is_own else _ONE, _ONE if is_own else square
            nearest[_OWN, second] = min(nearest[_OWN, second], own)
            nearest[_OTHER, second] = min(nearest[_OTHER, second], other)
            own, other = own if is_namesake else _ONE, other if is_namesake else _ONE
            nearest[_OWN_NAMESAKE, second] = min(nearest[_OWN_NAMESAKE, second], own)
            nearest[_OTHER_NAMESAKE, second] = min(nearest[_OTHER_NAMESAKE, second], other)
            layout[_COUNT, second] += np.float32(is_own & is_namesake)
        nearest[_OWN, first], nearest[_OWN_NAMESAKE, first] = without_itself
    for mark in range(width):
        for row in range(4):
            nearest[row, mark] = _log_length(nearest[row, mark], _IMAGE_JITTER)
        layout[_AMONG_NAMESAKES, mark] = weights.nearest_own_namesake * nearest[_OWN_NAMESAKE, mark]
        layout[_ALONE, mark] += (
            weights.nearest_own * nearest[_OWN, mark]
            + weights.nearest_other * nearest[_OTHER, mark]
            + weights.nearest_other_namesake * nearest[_OTHER_NAMESAKE, mark]
        )


@kernel
def _add_places(odds: Odds, layout: Singles, codes: Ints, weights: Weights) -> None:
    """Every term is the same in either order of the two marks, to the last bit, so `odds` stays symmetric."""
    count, width = odds.shape
    for first in range(count):
        x, x_scale, x_reach = layout[_X, first], layout[_X_SCALE, first], layout[_X_REACH, first]
        y, y_scale, y_reach = layout[_Y, first], layout[_Y_SCALE, first], layout[_Y_REACH, first]
        alone, among_namesakes = layout[_ALONE, first], layout[_AMONG_NAMESAKES, first]
        annotator, name, marked = codes[_ANNOTATOR, first], codes[_NAME, first], layout[_COUNT, first]
        for second in range(width):
            right, below = abs(layout[_X, second] - x), abs(layout[_Y, second] - y)
            across = right * (x_scale * layout[_X_SCALE, second])
            down = below * (y_scale * layout[_Y_SCALE, second])
            reach_across = right * (x_reach * layout[_X_REACH, second])
            reach_down = below * (y_reach * layout[_Y_REACH, second])
            reaches = min(max(reach_across * reach_across + reach_down * reach_down, _ONE), _MOST_REACHES)
            total = (
                (alone + layout[_ALONE, second])
                + weights.distance * _log_length(across * across + down * down, _EXTENT_JITTER)
                + weights.across * _log(across + _EXTENT_JITTER)
                + weights.down * _log(down + _EXTENT_JITTER)
                + weights.beyond_reach * (reaches - _ONE)
            )
            as_namesakes = (
                (among_namesakes + layout[_AMONG_NAMESAKES, second])
                + weights.namesake_distance * _log_length(right * right + below * below, _IMAGE_JITTER)
                + weights.equal_counts * np.float32(layout[_COUNT, second] == marked)
            )
            total += as_namesakes * np.float32(codes[_NAME, second] == name)
            is_barred = (codes[_ANNOTATOR, second] == annotator) | (np.int32(second) >= np.int32(count))
            with_names = odds[first, second] + np.int32(total * ODDS_SCALE)
            odds[first, second] = NEVER if is_barred else with_names


@kernel
def _add_boxes(odds: Odds, box: Floats, affinity: Odds, codes: Ints, weights: Weights) -> None:
    for first in range(len(box)):
        if area(box, first) > 0:
            for second in range(len(box)):
                if odds[first, second] == NEVER:
                    continue
                if area(box, second) > 0:
                    term = weights.two_boxes + weights.overlap * np.float32(overlap(box, first, second))
                    by_name = affinity[codes[_READING, first], codes[_READING, second]]
                    odds[first, second] = by_name + np.int16(term * ODDS_SCALE)
                else:
                    term = weights.point_inside if contains(box, first, second) else weights.point_outside
                    odds[first, second] += np.int16(term * ODDS_SCALE)
                    odds[second, first] = odds[first, second]


@kernel
def _forbid_unrelated(odds: Odds, codes: Ints) -> None:
    """Without a place, only names that are the same or kin can join."""
    for first in range(odds.shape[0]):
        for second in range(odds.shape[1]):
            is_own = codes[_ANNOTATOR, first] == codes[_ANNOTATOR, second]
            if is_own or odds[first, second] <= 0 or codes[_NAME, first] == NO_NAME:
                odds[first, second] = NEVER
