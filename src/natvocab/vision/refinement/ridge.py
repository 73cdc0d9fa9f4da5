"""A linear classifier of one parent's kinds, in closed form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from natvocab.arrays import Ints
from natvocab.vision.features import Vectors, unit
from natvocab.vision.points import rows_by_value


class Recipe(NamedTuple):
    """How much each part of the features counts, and the penalty as a share of an example's variance."""

    weights: tuple[float, float, float]
    penalty: float


class Opinion(NamedTuple):
    """`signs` has a row a point: its lead over the next kind, its score, and two likenesses to that kind."""

    kind: Ints
    signs: Vectors


SIGNS = 4
LEAD, SCORE, CLOSENESS, RESEMBLANCE = range(SIGNS)


class Ridge:
    """Least squares on indicators of the kinds, which needs two kinds or more."""

    def __init__(self, parts: Sequence[Vectors], kind: Ints, recipe: Recipe) -> None:
        self._centres = [part.mean(axis=0) for part in parts]
        # Each part is scaled by how much it varies among these kinds, unless it hardly does.
        self._scales = [
            weight / float(np.sqrt(part.var(axis=0).sum() + 1e-3))
            for weight, part in zip(recipe.weights, parts, strict=True)
        ]
        inputs = self._inputs(parts)
        self._kinds = np.unique(kind)
        targets = (kind[:, None] == self._kinds).astype(np.float32)
        self._shares = targets.mean(axis=0)
        penalty = recipe.penalty * sum(weight**2 for weight in recipe.weights)
        self._coefficients = _solve(inputs, targets - self._shares, penalty)
        self._examples = {
            value: (unit(inputs[rows]), parts[0][rows]) for value, rows in rows_by_value(kind).items()
        }

    def opinion(self, parts: Sequence[Vectors]) -> Opinion:
        """Closeness is in what tells these kinds apart; resemblance is in all, and spots strangers."""
        inputs = self._inputs(parts)
        scores = inputs @ self._coefficients + self._shares
        kind = self._kinds[scores.argmax(axis=1)]
        second, best = np.sort(scores, axis=1)[:, -2:].T
        signs = np.empty((len(kind), SIGNS), np.float32)
        signs[:, LEAD], signs[:, SCORE] = best - second, best
        for value, rows in rows_by_value(kind).items():
            centred, plain = self._examples[value]
            signs[rows, CLOSENESS] = (unit(inputs[rows]) @ centred.T).max(axis=1)
            signs[rows, RESEMBLANCE] = (parts[0][rows] @ plain.T).max(axis=1)
        return Opinion(kind, signs)

    def _inputs(self, parts: Sequence[Vectors]) -> Vectors:
        scaled = zip(parts, self._centres, self._scales, strict=True)
        return np.hstack([(part - centre) * scale for part, centre, scale in scaled if scale])


def _solve(inputs: Vectors, targets: Vectors, penalty: float) -> Vectors:
    """Whichever of the primal and the dual system is smaller."""
    is_wide = inputs.shape[1] > len(inputs)
    gram = inputs @ inputs.T if is_wide else inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += penalty
    solved = (
        inputs.T @ np.linalg.solve(gram, targets) if is_wide else np.linalg.solve(gram, inputs.T @ targets)
    )
    return np.asarray(solved, np.float32)
