"""The upper convex hull of the (covered, exact) points of all vocabularies of one size.

Eq. 7 rises with the exact points and is quasi-convex in the pair, so its optimum is a corner of this hull.
All arithmetic is in integers and fractions: the optimum is exact, and the same on every machine.

A tree knapsack finds each corner: the n entities with the highest weighted sum of exact and covered points.
A vocabulary's *tops* are its entities with no ancestor in it. They alone fix what is covered, and the rest
of the vocabulary is simply the largest entities under them, so the knapsack searches over tops.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from natvocab.arrays import Flags, Ints, Longs
from natvocab.kernels import kernel
from natvocab.ontology.graph import NO_PARENT
from natvocab.vocabulary.forest import children_first, nearest_kept, restricted_to, subtree_sums

MAX_POINTS = 2_000_000_000  # weighted sums reach twice its square, and must fit in 64 bits

Objective = Callable[[Fraction, Fraction], Fraction]  # of the covered and the exact points

# The rows of the knapsack's stack. In _TOPS, a set of tops is one number: _EMPTY, an entity, or for the
# union of two sets, the number of entities plus its row in `unions`.
_VALUE, _TOPS, _RANKED = 0, 1, 2  # _RANKED holds the subtree's k-th largest own points, weighted
_EMPTY = -1
_LOWEST = -(2**63)


@dataclass(frozen=True)
class Corner:
    """A vocabulary with the highest `per_exact * exact + per_covered * covered`."""

    chosen: Ints
    covered: int
    exact: int
    per_exact: int
    per_covered: int

    def worth(self, per_exact: int, per_covered: int) -> int:
        return per_exact * self.exact + per_covered * self.covered


class Hull:
    """Corners are found on demand, one tree knapsack each. Ties go to lower-numbered entities.

    Every vocabulary holds the `kept` entities and none of the `barred`. Both are taken out of the forest
    that is searched, and there an entity covers only the points that no kept one covers.
    """

    def __init__(self, parent: Ints, points: Longs, size: int, kept: Flags, barred: Flags) -> None:
        is_covered = nearest_kept(parent, kept) >= 0
        self._everything = int(points.sum())
        self._kept = Corner(
            np.flatnonzero(kept).astype(np.int32),
            int(points[is_covered].sum()),
            int(points[kept].sum()),
            0,
            0,
        )
        self._free = np.flatnonzero(~kept & ~barred).astype(np.int32)
        self._size = size - len(self._kept.chosen)
        self._parent, self._points = restricted_to(parent, self._free), points[self._free]
        self._total = subtree_sums(parent, np.where(is_covered, 0, points))[self._free]
        self._order = children_first(self._parent)
        self._choosable = subtree_sums(self._parent, self._points)
        self._leaves = np.flatnonzero(self._choosable == self._points)
        self._largest_first = np.argsort(-self._points, kind="stable").astype(np.int32)

    def corners(self) -> list[Corner]:
        """Every corner, by rising coverage."""
        found, waiting = ([corner] for corner in self._ends())
        while waiting and waiting[-1].covered > found[-1].covered:
            if between := self._between(found[-1], waiting[-1]):
                waiting.append(between)
                continue
            corner = waiting.pop()
            if len(found) > 1 and not _is_above(found[-1], found[-2], corner):
                found.pop()
            found.append(corner)
        return found

    def outline(self, most: int) -> list[Corner]:
        """Up to `most` corners, by rising coverage, each new one from the widest gap that is left."""
        ends = self._ends()
        found, gaps = {end.covered: end for end in ends}, [ends]
        while gaps and len(found) < most:
            gaps.sort(key=lambda gap: sum(map(abs, _normal(*gap))))
            left, right = gaps.pop()
            if between := self._between(left, right):
                found[between.covered] = between
                gaps += (left, between), (between, right)
        return [found[covered] for covered in sorted(found)]

    def best(self, objective: Objective) -> Corner:
        """The best corner, and of equals the one that covers most, by branch and bound.

        The unseen corners between two known ones lie in a triangle under the lines that support those two,
        and a quasi-convex objective is highest at one of a triangle's vertices.
        """

        def rank(corner: Corner) -> tuple[Fraction, int]:
            return objective(Fraction(corner.covered), Fraction(corner.exact)), corner.covered

        def gap(left: Corner, right: Corner) -> tuple[Fraction, Corner, Corner]:
            return objective(*_apex(left, right)), left, right

        ends = self._ends()
        best, gaps = max(ends, key=rank), [gap(*ends)]
        while gaps:
            gaps.sort(key=lambda entry: entry[0])
            bound, left, right = gaps.pop()
            if (bound, right.covered) > rank(best) and (between := self._between(left, right)):
                best = max(best, between, key=rank)
                gaps += gap(left, between), gap(between, right)
        return best

    def _ends(self) -> tuple[Corner, Corner]:
        """The two ends: the corner with the fewest inexact points, and the one that covers most.

        Corners that cover less than the first are worse on both counts. Finding it takes a negative weight.
        """
        everything = self._everything
        return self._solve(everything + 1, -everything), self._solve(1, everything + 1)

    def _between(self, left: Corner, right: Corner) -> Corner | None:
        if right.covered - left.covered < 2:
            return None
        furthest = self._solve(*_normal(left, right))
        return furthest if _is_above(furthest, left, right) else None

    def _worth_visiting(self, per_exact: int, per_covered: int) -> Ints:
        """The postorder without each subtree that is worth less, at best, than `size` leaves each at worst.

        A vocabulary that used it would gain by taking some of those leaves instead. Most entities have few
        points, so most subtrees go.
        """
        if len(self._leaves) < self._size:
            return self._order
        at_worst = per_exact * self._points[self._leaves] + min(per_covered, 0) * self._total[self._leaves]
        at_best = per_exact * self._choosable + max(per_covered, 0) * self._total
        return self._order.compress(at_best[self._order] >= np.partition(at_worst, -self._size)[-self._size])

    def _solve(self, per_exact: int, per_covered: int) -> Corner:
        kept = self._kept
        if not self._size:
            return replace(kept, per_exact=per_exact, per_covered=per_covered)
        order = self._worth_visiting(per_exact, per_covered)
        tops = _best_tops(self._parent, order, self._points, self._total, self._size, per_exact, per_covered)
        is_top = np.zeros(len(self._parent), np.bool_)
        is_top[tops] = True
        is_under = (nearest_kept(self._parent, is_top) >= 0) & ~is_top
        under = self._largest_first[is_under[self._largest_first]]
        chosen = np.concatenate([tops, under[: self._size - len(tops)]])
        covered = kept.covered + int(self._total[tops].sum())
        exact = kept.exact + int(self._points[chosen].sum())
        return Corner(
            np.concatenate([kept.chosen, self._free[chosen]]), covered, exact, per_exact, per_covered
        )


def _normal(left: Corner, right: Corner) -> tuple[int, int]:
    """The weights under which two corners are worth the same."""
    return right.covered - left.covered, left.exact - right.exact


def _is_above(corner: Corner, left: Corner, right: Corner) -> bool:
    return corner.worth(*_normal(left, right)) > left.worth(*_normal(left, right))


def _apex(left: Corner, right: Corner) -> tuple[Fraction, Fraction]:
    """Where the lines that support two corners cross."""
    ours, theirs = (corner.worth(corner.per_exact, corner.per_covered) for corner in (left, right))
    determinant = left.per_exact * right.per_covered - left.per_covered * right.per_exact
    return (
        Fraction(left.per_exact * theirs - right.per_exact * ours, determinant),
        Fraction(right.per_covered * ours - left.per_covered * theirs, determinant),
    )


@kernel
def _best_tops(
    parent: Ints, order: Ints, points: Longs, total: Longs, size: int, per_exact: int, per_covered: int
) -> Ints:
    """The tops of a best vocabulary, among the entities of the postorder `order`. `per_exact` is positive.

    Subtrees are visited children first. Each leaves a *table* on a stack, whose cell k is the best choice
    of k of its entities. A table has at most `size` + 1 cells, so the whole takes O(entities * size).
    """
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
        starts[height] = _add_root(stack, low, stop, size, node, own, per_covered * total[node])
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
def _add_root(stack: Longs, low: int, stop: int, size: int, node: int, own: int, covered: int) -> int:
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
