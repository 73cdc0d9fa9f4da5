"""The tree knapsack: exactly n entities that maximise a weighted sum of exact and covered points.

A vocabulary's *tops* are its entities with no ancestor in it. They alone fix what is covered, and the rest
of the vocabulary is simply the largest entities under them, so the search is over tops.

Subtrees are visited children first. Each leaves a *table* on a stack, whose cell k is about the best choice
of k entities in it. Tables never grow past n + 1 cells, which makes the whole O(entities * n).
"""

import numpy as np

from natvocab.arrays import Ints, Longs
from natvocab.kernels import kernel
from natvocab.ontology.graph import NO_PARENT

# The rows of the stack. A set of tops is _EMPTY, an entity, or the entities' count plus a row of `unions`.
_VALUE, _TOPS, _RANKED = 0, 1, 2  # _RANKED holds the subtree's k-th largest own points, weighted
_EMPTY = -1
_LOWEST = -(2**63)


@kernel
def best_tops(
    parent: Ints, order: Ints, points: Longs, total: Longs, size: int, per_exact: int, per_covered: int
) -> Ints:
    """The tops of a best vocabulary, among the entities of the postorder `order`. `per_exact` is positive."""
    count = len(parent)
    stack = np.empty((3, 2 * count + 2), np.int64)
    scratch = np.empty((3, size + 1), np.int64)
    unions = np.empty((count + size + 1, 2), np.int64)
    starts = np.zeros(count + 2, np.int64)
    owner = np.empty(count + 1, np.int32)  # the parent of the subtrees that a table is about
    height, used = 0, np.int64(0)
    for step in range(len(order) + 1):
        node = order[step] if step < len(order) else NO_PARENT
        # Joining siblings only when their tables are alike in width keeps the number of unions small.
        while height > 1 and owner[height - 1] == owner[height - 2]:
            low, middle, stop = starts[height - 2], starts[height - 1], starts[height]
            if owner[height - 1] != node and middle - low > stop - middle:
                break
            if used + size >= len(unions):
                unions = np.concatenate((unions, unions))
            starts[height - 1], used = _join(stack, low, middle, stop, scratch, unions, used, count)
            height -= 1
        if node == NO_PARENT:
            break
        if height == 0 or owner[height - 1] != node:
            stack[_VALUE, starts[height]], stack[_TOPS, starts[height]] = 0, _EMPTY
            starts[height + 1] = starts[height] + 1
            height += 1
        low, stop = starts[height - 1], starts[height]
        own = per_exact * points[node]
        starts[height] = _crown(stack, low, stop, size, node, own, per_covered * total[node])
        owner[height - 1] = parent[node]
    return _members(stack[_TOPS, size], unions, count)


@kernel
def _join(
    stack: Longs, low: int, middle: int, stop: int, scratch: Longs, unions: Longs, used: np.int64, count: int
) -> tuple[int, np.int64]:
    """Replace two tables by that of both subtrees. A tie gives more to the first, whose ids are lower."""
    width = min(stop - low - 1, scratch.shape[1])
    best, taken = scratch[_VALUE], scratch[_TOPS]
    for cell in range(width):
        best[cell] = _LOWEST
    for first in range(middle - low):
        ours, theirs = stack[_VALUE, low + first], stack[_VALUE, middle:stop]
        sums, splits = best[first:width], taken[first:width]
        for second in range(min(len(sums), len(theirs))):
            value = ours + theirs[second]
            splits[second] = first if value >= sums[second] else splits[second]
            sums[second] = max(value, sums[second])

    left, right = low + 1, middle + 1
    for cell in range(width):
        ours, theirs = stack[_TOPS, low + taken[cell]], stack[_TOPS, middle + cell - taken[cell]]
        if ours == _EMPTY or theirs == _EMPTY:
            taken[cell] = max(ours, theirs)
        else:
            if used == 0 or unions[used - 1, 0] != ours or unions[used - 1, 1] != theirs:
                unions[used, 0], unions[used, 1] = ours, theirs
                used += 1
            taken[cell] = count + used - 1
        if cell > 0:
            from_left = right == stop or (left < middle and stack[_RANKED, left] >= stack[_RANKED, right])
            scratch[_RANKED, cell] = stack[_RANKED, left if from_left else right]
            left += from_left
            right += not from_left
    for row in range(3):
        for cell in range(width):
            stack[row, low + cell] = scratch[row, cell]
    return low + width, used


@kernel
def _crown(stack: Longs, low: int, stop: int, size: int, node: int, own: int, covered: int) -> int:
    """Turn the table of a node's descendants into its own, by trying the node as the only top."""
    if stop - low <= size:
        stack[_VALUE, stop], stack[_RANKED, stop] = _LOWEST, _LOWEST
        stop += 1
    value, waiting = covered + own, own
    for cell in range(low + 1, stop):
        if value >= stack[_VALUE, cell]:
            stack[_VALUE, cell], stack[_TOPS, cell] = value, node
        ranked = stack[_RANKED, cell]
        stack[_RANKED, cell], waiting = max(ranked, waiting), min(ranked, waiting)
        value += max(ranked, 0)
    return stop


@kernel
def _members(tops: int, unions: Longs, count: int) -> Ints:
    found = np.empty(count, np.int32)
    waiting = np.full(count, tops, np.int64)
    done, left = 0, 1
    while left:
        left -= 1
        if waiting[left] < count:
            found[done] = waiting[left]
            done += 1
        else:
            union = waiting[left] - count
            waiting[left], waiting[left + 1] = unions[union, 0], unions[union, 1]
            left += 2
    return found[:done]
