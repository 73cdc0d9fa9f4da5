"""The default for an image-text model: a class's name says what it looks like, and photos correct that.

Those are its examples, and also the photos that are being classified. Photos of one class stand together,
so the ones that its name finds tell where to look for the rest.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from natvocab.vision.features import Vectors

_UNKNOWN_LOOK = 5  # a class's mean is drawn towards that of all photos, as if by so many examples
_SHARPNESS = 25  # from scores to log odds
_ROUNDS = 3


class Looks(NamedTuple):
    """For each class, the sum of its photos' unit vectors and how many those are."""

    sums: Vectors
    counts: Vectors

    def fit(self, vectors: Vectors) -> Vectors:
        """Under Gaussians of one width, how much likelier each photo is in each class than in none."""
        means = self.sums / (self.counts + _UNKNOWN_LOOK)[:, None]
        return np.asarray(vectors @ means.T - np.square(means).sum(axis=1) / 2)

    def with_photos(self, vectors: Vectors, by_name: Vectors) -> "Looks":
        """With photos that have no labels, shared among the classes by EM from the scores `by_name`.

        A photo is judged by the others alone, or it would only confirm its first guess.
        """
        looks, shares = self, np.zeros_like(by_name)
        lengths = np.square(vectors).sum(axis=1, keepdims=True)
        for _ in range(_ROUNDS + 1):
            products = vectors @ looks.sums.T
            squares = np.square(looks.sums).sum(axis=1) - 2 * shares * products + shares**2 * lengths
            counts = looks.counts - shares + _UNKNOWN_LOOK
            fit = (products - shares * lengths) / counts - squares / counts**2 / 2
            shares = softmax(_SHARPNESS * (by_name + fit), axis=1)
            looks = Looks(self.sums + shares.T @ vectors, self.counts + shares.sum(axis=0))
        return looks


def look_weight(examples: Vectors | np.float32) -> Vectors:
    """How much of a class's mean is believed."""
    return np.asarray(examples / (examples + _UNKNOWN_LOOK))


def variety(scores: Vectors) -> float:
    """How many classes of one size the photos' best guesses amount to."""
    counts = np.bincount(scores.argmax(axis=1))
    return float(counts.sum() ** 2 / max(np.square(counts).sum(), 1))
