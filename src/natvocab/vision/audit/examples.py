"""How much a patch looks like the collection's own examples of each class."""

import numpy as np
from scipy.sparse import csr_array

from natvocab.arrays import Ints, Longs
from natvocab.vision.features import Features, Vectors, unit

_SHRINKAGE = 10  # of the covariance, in units of its mean eigenvalue
_SHARPNESS = 8  # 0 would compare with a class's mean, and infinity with its nearest example
_PARTNER = 0.8  # the weight of a second network's features, beside 1 for the image-text model's
_UNSEEN = 2  # so many imagined examples of each class are like nothing, so that a lone one says little
_UNSEEN_CLASSES = 10  # likewise, so many imagined classes suit every description equally


class Examples:
    """Looks are whitened first, so that what all the collection's pictures share does not count.

    If the features are `paired`, their middle part is a second network's.
    """

    def __init__(self, features: Features, column: Longs, image: Ints, *, columns: int, paired: bool) -> None:
        self._is_paired = paired
        vectors, looks, count = unit(features.last_layer), self._looks(features), max(len(features), 1)
        self._mean = looks.sum(axis=0) / count
        centred = looks - self._mean
        variances, axes = np.linalg.eigh(centred.T @ centred / count)
        self._whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-6)
        self._vectors, self._image = self._whitened(features), image
        cells = (np.ones(len(column), np.float32), (np.arange(len(column)), column))
        self._classes = csr_array(cells, shape=(len(column), columns))
        self._used, self._counts = np.unique(column, return_counts=True)
        self._means = (self._classes.T @ vectors)[self._used] / self._counts[:, None]

    def likeness(self, features: Features, image: Ints) -> tuple[Vectors, Vectors]:
        """By patch and column: a soft maximum of the cosines with other images' examples, and how many."""
        is_elsewhere = (image[:, None] != self._image).astype(np.float32)
        weights = np.exp(_SHARPNESS * self._whitened(features) @ self._vectors.T) * is_elsewhere
        counts = is_elsewhere @ self._classes
        return np.log((weights @ self._classes + _UNSEEN) / (counts + _UNSEEN)) / _SHARPNESS, counts

    def means(self, *, least: int) -> tuple[Longs, Vectors]:
        """The columns that have so many examples, and the mean of each one's."""
        return self._used[self._counts >= least], self._means[self._counts >= least]

    def usual_cosines(self, descriptions: Vectors, is_a: csr_array) -> Vectors:
        """By column: its description's cosine with other classes' examples, less the mean of all such.

        Some descriptions suit any picture of a collection, as "wall" does indoors, and so say less.
        """
        is_other = (is_a[self._used] + is_a.T.tocsr()[self._used]).toarray() == 0
        cosines = self._means @ descriptions.T
        mean = (cosines * is_other)[:, self._used].sum() / max(is_other[:, self._used].sum(), 1)
        usual = ((cosines - mean) * is_other).sum(axis=0) / (is_other.sum(axis=0) + _UNSEEN_CLASSES)
        return np.asarray(usual, np.float32)

    def _whitened(self, features: Features) -> Vectors:
        return unit((self._looks(features) - self._mean) @ self._whitening)

    def _looks(self, features: Features) -> Vectors:
        own, partners, _ = features.parts
        return unit(np.hstack([own, _PARTNER * partners])) if self._is_paired else own
