"""The log-odds that two marks are one object, for every pair in an image.

The loops over pairs are whole rows of 32-bit numbers with no branch or call, so that they compile to vector
instructions. Rows are padded to a whole number of vectors.
"""

import math

import numpy as np

from natvocab.cluster.geometry import area, contains, overlap
from natvocab.cluster.names import NO_NAME, Names, affinities
from natvocab.cluster.weights import NEVER, ODDS_SCALE, Odds, Singles, Weights
from natvocab.kernels import Floats, Ints, kernel
from natvocab.ontology.graph import Graph

_LANES = 16
_HALF, _ONE = np.float32(0.5), np.float32(1)
_NATS_PER_BIT_PATTERN, _PATTERN_OF_ONE = np.float32(math.log(2) / 2**23), np.int32(127 << 23)
# Below these, nearer says nothing more.
_IMAGE_JITTER, _EXTENT_JITTER, _LEAST_OVERLAP = np.float32(0.005), np.float32(0.05), np.float32(0.05)
_FAR_AWAY = np.float32(100)
_LOWEST, _HIGHEST = np.float32(NEVER + 1), np.float32(-NEVER - 1)

# The rows of an image's layout and of its codes.
_X, _Y, _X_SCALE, _Y_SCALE, _ALONE, _AMONG_NAMESAKES = range(6)
_ANNOTATOR, _NAME, _READING, _COUNT = range(4)


@kernel
def pair_odds(
    box: Floats,
    annotator: Ints,
    reading: Ints,
    names: Names,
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
    codes = np.zeros((4, -(-count // _LANES) * _LANES), np.int32)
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
        _forbid_strangers(odds, codes)
    else:
        _add_places(odds, _layout(box, reading, names.extent, codes, weights), codes, weights)
        _add_boxes(odds, box, weights)
    return odds


@kernel
def _log(value: np.float32) -> np.float32:
    """The natural log, exact at powers of two and straight between them: it vectorises, as libm's does not."""
    return np.float32(np.int32(np.float32(value).view(np.int32) - _PATTERN_OF_ONE)) * _NATS_PER_BIT_PATTERN


@kernel
def _log_length(square: np.float32, jitter: np.float32) -> np.float32:
    return _HALF * _log(square + jitter * jitter)


@kernel
def _layout(box: Floats, reading: Ints, extent: Singles, codes: Ints, weights: Weights) -> Singles:
    """Each mark's place and scale, and its own share of the log-odds. Also fills the counts in `codes`."""
    count, width = len(box), codes.shape[1]
    layout = np.zeros((6, width), np.float32)
    for mark in range(width):
        layout[_X, mark] = _FAR_AWAY
    for mark in range(count):
        wide, tall = extent[reading[mark], 0], extent[reading[mark], 1]
        if area(box, mark) > 0:
            wide = _log(np.float32(box[mark, 2] - box[mark, 0]) + _IMAGE_JITTER)
            tall = _log(np.float32(box[mark, 3] - box[mark, 1]) + _IMAGE_JITTER)
        layout[_X, mark], layout[_Y, mark] = (
            (box[mark, 0] + box[mark, 2]) / 2,
            (box[mark, 1] + box[mark, 3]) / 2,
        )
        # Two scales multiply to the inverse of the geometric mean of two extents.
        layout[_X_SCALE, mark], layout[_Y_SCALE, mark] = math.exp(-wide * _HALF), math.exp(-tall * _HALF)
        layout[_ALONE, mark] = _HALF * (weights.bias + weights.extent * (wide + tall))

    own, other = np.ones(width, np.float32), np.ones(width, np.float32)
    own_namesake, other_namesake = np.ones(width, np.float32), np.ones(width, np.float32)
    namesakes = np.zeros(width, np.int32)
    for first in range(count):
        x, y, annotator, name = (
            layout[_X, first],
            layout[_Y, first],
            codes[_ANNOTATOR, first],
            codes[_NAME, first],
        )
        itself = own[first], own_namesake[first]
        for second in range(width):
            across, down = layout[_X, second] - x, layout[_Y, second] - y
            square = across * across + down * down
            is_own, is_namesake = codes[_ANNOTATOR, second] == annotator, codes[_NAME, second] == name
            to_own, to_other = square if is_own else _ONE, _ONE if is_own else square
            own[second], other[second] = min(own[second], to_own), min(other[second], to_other)
            own_namesake[second] = min(own_namesake[second], to_own if is_namesake else _ONE)
            other_namesake[second] = min(other_namesake[second], to_other if is_namesake else _ONE)
            namesakes[second] += is_own & is_namesake
        own[first], own_namesake[first] = itself
    for mark in range(width):
        layout[_ALONE, mark] += (
            weights.nearest_own * _log_length(own[mark], _IMAGE_JITTER)
            + weights.nearest_other * _log_length(other[mark], _IMAGE_JITTER)
            + weights.nearest_other_namesake * _log_length(other_namesake[mark], _IMAGE_JITTER)
        )
        layout[_AMONG_NAMESAKES, mark] = weights.nearest_own_namesake * _log_length(
            own_namesake[mark], _IMAGE_JITTER
        )
        codes[_COUNT, mark] = namesakes[mark]
    return layout


@kernel
def _add_places(odds: Odds, layout: Singles, codes: Ints, weights: Weights) -> None:
    """Every term is the same in either order of the two marks, to the last bit, so `odds` stays symmetric."""
    count, width = odds.shape
    for first in range(count):
        x, y, x_scale, y_scale = (
            layout[_X, first],
            layout[_Y, first],
            layout[_X_SCALE, first],
            layout[_Y_SCALE, first],
        )
        alone, among_namesakes = layout[_ALONE, first], layout[_AMONG_NAMESAKES, first]
        annotator, name, marked = codes[_ANNOTATOR, first], codes[_NAME, first], codes[_COUNT, first]
        for second in range(width):
            right, below = layout[_X, second] - x, layout[_Y, second] - y
            across = abs(right) * (x_scale * layout[_X_SCALE, second])
            down = abs(below) * (y_scale * layout[_Y_SCALE, second])
            total = (
                (alone + layout[_ALONE, second])
                + weights.distance * _log_length(across * across + down * down, _EXTENT_JITTER)
                + weights.across * _log(across + _EXTENT_JITTER)
                + weights.down * _log(down + _EXTENT_JITTER)
            )
            as_namesakes = (
                (among_namesakes + layout[_AMONG_NAMESAKES, second])
                + weights.namesake_distance * _log_length(right * right + below * below, _IMAGE_JITTER)
                + weights.equal_counts * np.float32(codes[_COUNT, second] == marked)
            )
            total += as_namesakes * np.float32(codes[_NAME, second] == name)
            total = min(max(total * ODDS_SCALE + np.float32(odds[first, second]), _LOWEST), _HIGHEST)
            is_barred = (codes[_ANNOTATOR, second] == annotator) | (second >= count)
            odds[first, second] = NEVER if is_barred else np.int32(total)


@kernel
def _add_boxes(odds: Odds, box: Floats, weights: Weights) -> None:
    for first in range(len(box)):
        if area(box, first) > 0:
            for second in range(len(box)):
                if odds[first, second] == NEVER:
                    continue
                if area(box, second) > 0:
                    shared = np.float32(overlap(box, first, second))
                    term = weights.two_boxes + weights.overlap * shared
                    term += weights.log_overlap * _log(shared + _LEAST_OVERLAP)
                    odds[first, second] += np.int16(term * ODDS_SCALE)
                else:
                    term = weights.point_inside if contains(box, first, second) else weights.point_outside
                    odds[first, second] += np.int16(term * ODDS_SCALE)
                    odds[second, first] = odds[first, second]


@kernel
def _forbid_strangers(odds: Odds, codes: Ints) -> None:
    """Without a place, a mark that names nothing cannot join any other."""
    for first in range(odds.shape[0]):
        for second in range(odds.shape[1]):
            is_own = codes[_ANNOTATOR, first] == codes[_ANNOTATOR, second]
            if is_own or second >= len(odds) or min(codes[_NAME, first], codes[_NAME, second]) == NO_NAME:
                odds[first, second] = NEVER
