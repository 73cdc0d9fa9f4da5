"""Wrong labels, given on purpose, which show how a collection's wrong labels fit their patches."""

import numpy as np

from natvocab.arrays import Longs
from natvocab.vision.audit.labels import Labels
from natvocab.vision.features import Vectors

_SIMILAR = 2


class Decoys:
    """`descriptions` has a vector for each column. A decoy is a label, or -1 where none can be had."""

    def __init__(self, labels: Labels, descriptions: Vectors) -> None:
        self._labels, self._descriptions = labels, descriptions
        used = labels.of_mark[labels.of_mark >= 0]
        self._used = used[labels.column[used] >= 0]
        self._classes, first = np.unique(labels.column[self._used], return_index=True)
        self._label_of_class = self._used[first]
        self._random = np.random.default_rng(0)

    def slips(self, given: Longs) -> Longs:
        """The labels of marks drawn at random."""
        if not len(self._used):
            return np.full(len(given), -1)
        return self._if_wrong(self._random.choice(self._used, len(given)), given)

    def confusions(self, given: Longs) -> Longs:
        """The labels of classes that are described much as the given ones are."""
        if not len(self._used):
            return np.full(len(given), -1)
        cosines = self._descriptions[self._labels.column[given]] @ self._descriptions[self._classes].T
        cosines[self._labels.related[given][:, self._classes].toarray() > 0] = -1
        nearest = np.argsort(-cosines, axis=1)[:, :_SIMILAR]
        drawn = nearest[np.arange(len(given)), self._random.integers(nearest.shape[1], size=len(given))]
        return self._if_wrong(self._label_of_class[drawn], given)

    def _if_wrong(self, decoys: Longs, given: Longs) -> Longs:
        column = self._labels.column
        return np.where((self._labels.related[given, column[decoys]] == 0) & (column[given] >= 0), decoys, -1)
