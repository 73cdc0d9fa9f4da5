"""How much a patch looks like the collection's own examples of each class."""

import numpy as np
from scipy.sparse import csr_array

from natvocab.arrays import Ints, Longs
from natvocab.vision.features import Vectors, unit

_SHRINKAGE = 3  # of the covariance, in units of its mean eigenvalue
_SHARPNESS = 6  # 0 would compare with a class's mean, and infinity with its nearest example
_UNSEEN = 2  # so many imagined examples of each class are like nothing, so that a lone one says little


class Examples:
    """Vectors are whitened first, so that what all the collection's pictures share does not count."""

    def __init__(self, vectors: Vectors, column: Longs, image: Ints, *, columns: int) -> None:
        count = max(len(vectors), 1)
        self._mean = vectors.sum(axis=0) / count
        centred = vectors - self._mean
        variances, axes = np.linalg.eigh(centred.T @ centred / count)
        self._whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-6)
        self._vectors, self._image = self._whitened(vectors), image
        cells = (np.ones(len(column), np.float32), (np.arange(len(column)), column))
        self._classes = csr_array(cells, shape=(len(column), columns))

    def likeness(self, vectors: Vectors, image: Ints) -> tuple[Vectors, Vectors]:
        """By patch and column: a soft maximum of the cosines with other images' examples, and how many."""
        is_elsewhere = (image[:, None] != self._image).astype(np.float32)
        weights = np.exp(_SHARPNESS * self._whitened(vectors) @ self._vectors.T) * is_elsewhere
        counts = is_elsewhere @ self._classes
        return np.log((weights @ self._classes + _UNSEEN) / (counts + _UNSEEN)) / _SHARPNESS, counts

    def _whitened(self, vectors: Vectors) -> Vectors:
        return unit((vectors - self._mean) @ self._whitening)
