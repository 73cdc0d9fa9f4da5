"""The upper convex hull of the (covered, exact) points of all vocabularies of one size.

Eq. 7 rises with the exact points and is quasi-convex in the pair, so its optimum is a corner of this hull.
All arithmetic is in integers and fractions: the optimum is exact, and the same on every machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from natvocab.arrays import Flags, Ints, Longs
from natvocab.vocabulary.forest import children_first, nearest_kept, restricted_to, subtree_sums
from natvocab.vocabulary.knapsack import best_tops

MAX_POINTS = 2_000_000_000  # twice its square fits in 64 bits

Objective = Callable[[Fraction, Fraction], Fraction]  # of the covered and the exact points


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

    Every vocabulary holds the `kept` entities and none of the `barred`. Both leave the forest that is
    searched, where an entity covers only what no kept one does.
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
        """The widest vocabulary with the fewest inexact points, and the most specific of the widest.

        Further left the hull is worse on both counts. The first end is why a weight may be negative.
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

        A vocabulary that used it would gain by taking some of those leaves instead. Counts have a long tail,
        so this leaves few.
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
        tops = best_tops(self._parent, order, self._points, self._total, self._size, per_exact, per_covered)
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
