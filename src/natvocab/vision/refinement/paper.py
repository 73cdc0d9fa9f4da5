"""Pont-Tuset et al. 2019, Eq. 8: the kind of the nearest patch in another image."""

import numpy as np

from natvocab.arrays import Ints
from natvocab.vision.features import Points, rows_by_value
from natvocab.vision.refinement.kinds import Hierarchy, Predictor, Step, Trials, examples_of_kinds

_CHUNK = 512
_TRIALS_A_PARENT = 2_000


class NearestNeighbours:
    """The paper's confidence is a ratio of distances. It is given as 1 - 1 / ratio, to lie in 0 to 1."""

    descends = False
    gives_probabilities = False

    def __init__(self, points: Points, hierarchy: Hierarchy) -> None:
        examples = examples_of_kinds(points.entity, hierarchy, descendants=False)
        self._examples = {parent: points.at(rows) for parent, (rows, _) in examples.items()}
        self.parents = set(examples)
        self._predictor = Predictor(self._step, self._trials())

    def predictor_for(self, points: Points) -> Predictor:
        return self._predictor

    def _step(self, parent: int, points: Points) -> Step:
        examples = self._examples[parent]
        kinds, distances = _distances_to_kinds(points, examples)
        nearest, second = np.sort(np.c_[distances, np.full(len(distances), np.inf)], axis=1)[:, :2].T
        has_rival = np.isfinite(second) & (second > 0)
        inverse_ratio = np.divide(nearest, second, out=np.ones(len(nearest)), where=has_rival)
        by_name = np.zeros(len(nearest), bool)
        return Step(kinds[distances.argmin(axis=1)], 1 - inverse_ratio, np.isfinite(nearest), by_name)

    def _trials(self) -> Trials:
        confidence, correct = [np.empty(0)], [np.empty(0, bool)]
        for parent, examples in self._examples.items():
            tried = examples.at(
                np.arange(0, len(examples.entity), 1 + len(examples.entity) // _TRIALS_A_PARENT)
            )
            step = self._step(parent, tried)
            confidence.append(step.confidence)
            correct.append(step.kind == tried.entity)
        return Trials(np.concatenate(confidence), np.concatenate(correct), repeats=1)


def _distances_to_kinds(points: Points, examples: Points) -> tuple[Ints, np.ndarray]:
    of_kind = rows_by_value(examples.entity)
    squared = np.empty((len(points.entity), len(of_kind)))
    ours = points.features.last_layer
    for column, rows in enumerate(of_kind.values()):
        theirs = examples.features[rows].last_layer
        their_squares = np.square(theirs).sum(axis=1)
        for first in range(0, len(ours), _CHUNK):
            chunk = slice(first, first + _CHUNK)
            rest = their_squares - 2 * ours[chunk] @ theirs.T
            rest[points.image[chunk, None] == examples.image[rows]] = np.inf
            squared[chunk, column] = rest.min(axis=1)
    squared += np.square(ours).sum(axis=1, keepdims=True)
    return np.array(list(of_kind), np.int32), np.sqrt(squared.clip(min=0))
