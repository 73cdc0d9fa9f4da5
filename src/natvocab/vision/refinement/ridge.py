"""Telling a parent's kinds apart by their examples, and saying how like each kind a patch is."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from natvocab.arrays import Ints
from natvocab.vision.features import Vectors, rows_by_value, unit

SIGNALS = LIKENESSES = 4
LEAD, SCORE, CLOSENESS, RESEMBLANCE = range(SIGNALS)
_MOST_RESIDUALS = 600
_SHRINKAGE = 1 / 60  # the share of a kind's whole variance that is added in every direction


class Hyperparameters(NamedTuple):
    """How much each part of the features counts, and the penalty as a share of an example's variance.

    `names` is what a unit of a name's log odds adds to its kind's score.
    """

    weights: tuple[float, float, float]
    penalty: float
    names: float


# Varieties of one thing are told apart by colour and finer detail; other kinds, by the last layer alone.
SETTINGS = (Hyperparameters((1, 1, 0.7), 0.1, 0.05), Hyperparameters((1, 0, 0), 1, 0.2))


class Looks(NamedTuple):
    """`parts` of patches' features, and the log odds of each kind's name over its parent's name."""

    parts: Sequence[Vectors]
    named: Vectors

    def at(self, rows: np.ndarray) -> "Looks":
        return Looks([part[rows] for part in self.parts], self.named[rows])


class Prediction(NamedTuple):
    """`signals` say whether the kind is the best of those known, and `likenesses` whether it is that at all.

    The signals are the lead over the next kind, the score, and two cosines with the kind's nearest example.
    Closeness uses the centred features, `direction`, which tell these kinds apart. Resemblance uses the
    plain last layer, and so is low for a thing that is none of them.

    The likenesses are closeness again; nearness to the kind's mean, discounting the ways in which examples
    vary; nearness in colour to any of its examples; and how well its name fits.
    """

    kind: Ints
    signals: Vectors
    likenesses: Vectors
    direction: Vectors


class Ridge:
    """Least squares on indicators of the kinds, which are two or more columns of `named`."""

    def __init__(self, looks: Looks, kind: Ints, setting: Hyperparameters) -> None:
        parts, self._names = looks.parts, setting.names
        self._centres = [part.mean(axis=0) for part in parts]
        # Each part is scaled by how much it varies among these kinds, unless it hardly does.
        self._scales = [
            weight / float(np.sqrt(part.var(axis=0).sum() + 1e-3))
            for weight, part in zip(setting.weights, parts, strict=True)
        ]
        inputs = self._inputs(parts)
        self._kinds = np.unique(kind)
        targets = (kind[:, None] == self._kinds).astype(np.float32)
        self._shares = targets.mean(axis=0)
        penalty = setting.penalty * sum(weight**2 for weight in setting.weights)
        self._coefficients = _solve(inputs, targets - self._shares, penalty)
        self._examples = {
            value: (inputs[rows], parts[0][rows], parts[-1][rows])
            for value, rows in rows_by_value(kind).items()
        }

    def predict(self, looks: Looks) -> Prediction:
        inputs, named = self._inputs(looks.parts), looks.named[:, self._kinds]
        scores = (
            inputs @ self._coefficients + self._shares + self._names * (named - named.mean(axis=1)[:, None])
        )
        kind, direction = self._kinds[scores.argmax(axis=1)], unit(inputs)
        second, best = np.sort(scores, axis=1)[:, -2:].T
        signals, likenesses = (np.empty((len(kind), width), np.float32) for width in (SIGNALS, LIKENESSES))
        signals[:, LEAD], signals[:, SCORE] = best - second, best
        for value, rows in rows_by_value(kind).items():
            centred, plain, colours = self._examples[value]
            signals[rows, CLOSENESS] = (direction[rows] @ unit(centred).T).max(axis=1)
            signals[rows, RESEMBLANCE] = (looks.parts[0][rows] @ plain.T).max(axis=1)
            offsets = inputs[rows] - centred.mean(axis=0)
            distance = np.square(offsets).sum(axis=1) - np.square(offsets @ self._variations.T).sum(axis=1)
            likenesses[rows] = np.c_[
                signals[rows, CLOSENESS],
                -np.log(np.maximum(distance, 1e-4)),
                -np.log(1.02 - (looks.parts[-1][rows] @ colours.T).max(axis=1)),
                looks.named[rows, value],
            ]
        return Prediction(kind, signals, likenesses, direction)

    @cached_property
    def _variations(self) -> Vectors:
        """What Woodbury's identity takes off a squared distance to make it Mahalanobis's."""
        residuals = np.vstack([own - own.mean(axis=0) for own, _, _ in self._examples.values()])
        residuals = residuals[:: 1 + len(residuals) // _MOST_RESIDUALS]
        gram = residuals @ residuals.T
        gram[np.diag_indices_from(gram)] += _SHRINKAGE * np.trace(gram) + 1e-4
        return np.asarray(solve_triangular(np.linalg.cholesky(gram), residuals, lower=True), np.float32)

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
