"""The two ways to learn a zero-shot model where one network gives the pictures and another the words.

DeViSE, the paper's, maps pictures into the space of words, where most of what tells them apart is lost and
a few seen classes attract everything. The default goes the other way: it predicts a class's mean features
from its description and its ancestors.
"""

from collections.abc import Sequence

import numpy as np

from natvocab.arrays import Ints, Longs
from natvocab.vision.features import Vectors, rows_by_value, unit
from natvocab.vision.zero_shot.classes import Class

_KINSHIP = 0.6  # the weight of shared ancestors, where that of similar descriptions is 1
_PENALTY = 2.0
_FOLDS = 5
_TRIALS = 20_000
# For DeViSE.
_MARGIN, _RATE, _BATCH, _STEPS = 0.1, 0.5, 64, 2_000
_FEWEST_EPOCHS, _MOST_EPOCHS = 3, 50


def class_traits(classes: Sequence[Class], texts: Vectors, ancestors: Sequence[str]) -> Vectors:
    """A row a class: its description's centred vector, then its share in each of the known ancestors."""
    column = {ancestor: place for place, ancestor in enumerate(ancestors)}
    kinship = np.zeros((len(classes), len(ancestors)), np.float32)
    for row, described in enumerate(classes):
        total = sum(described.ancestors.values()) + 1e-9
        for ancestor in described.ancestors.keys() & column.keys():
            kinship[row, column[ancestor]] = np.sqrt(_KINSHIP * described.ancestors[ancestor] / total)
    return np.hstack([unit(texts), kinship])


def fit_whitening(inputs: Vectors, label: Longs, shrinkage: float = 1) -> Vectors:
    """Shrink the directions in which pictures of one class vary: the less, the higher `shrinkage` is."""
    residuals = inputs - class_means(inputs, label)[label]
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    return np.asarray(axes / np.sqrt(variances + shrinkage * variances.mean() + 1e-6), np.float32)


def class_means(inputs: Vectors, label: Longs) -> Vectors:
    return np.stack([inputs[rows].mean(axis=0) for rows in rows_by_value(label).values()])


def fit_lifting(traits: Vectors, means: Vectors) -> Vectors:
    """Kernel ridge regression from classes' traits to their mean pictures."""
    kernel = traits @ traits.T + _PENALTY * np.eye(len(traits), dtype=np.float32)
    return np.asarray(traits.T @ np.linalg.solve(kernel, means), np.float32)


def fit_handicap(vectors: Vectors, label: Longs, image: Ints, traits: Vectors) -> float:
    """What to take off seen classes' scores, whose measured features would beat any predicted ones.

    Each fifth of the seen classes is treated as unseen in turn. The handicap is the one that gives the best
    harmonic mean of hit@1 on seen and on unseen classes.
    """
    is_held = image % _FOLDS == 0
    known = np.unique(label[~is_held])
    tried = np.flatnonzero(is_held & np.isin(label, known))
    tried = tried[:: 1 + len(tried) // _TRIALS]
    if len(known) < _FOLDS or not len(tried):
        return 0.0
    means, traits = class_means(vectors[~is_held], label[~is_held]), traits[known]
    truth = np.searchsorted(known, label[tried])
    handicaps = np.linspace(0, 0.6, 61)
    seen_hits, unseen_hits = np.zeros((2, len(handicaps)))
    for fold in range(_FOLDS):
        is_unseen = np.arange(len(known)) % _FOLDS == fold
        predicted = traits @ fit_lifting(traits[~is_unseen], means[~is_unseen])
        scores = vectors[tried] @ unit(np.where(is_unseen[:, None], predicted, means)).T
        best_seen, best_unseen = (scores[:, side].max(axis=1) for side in (~is_unseen, is_unseen))
        own = scores[np.arange(len(tried)), truth]
        seen_wins = best_seen - handicaps[:, None] > best_unseen
        seen_hits += (seen_wins & (own == best_seen) & ~is_unseen[truth]).sum(axis=1) / (_FOLDS - 1)
        unseen_hits += (~seen_wins & (own == best_unseen) & is_unseen[truth]).sum(axis=1)
    return float(handicaps[np.argmax(seen_hits * unseen_hits / (seen_hits + unseen_hits + 1e-9))])


def fit_projection(inputs: Vectors, label: Longs, texts: Vectors) -> Vectors:
    """DeViSE (Frome et al. 2013) as NV 5 trains it: a matrix from features to their class's word vector.

    It is gradient descent on the hinge rank loss, against one random class that violates the margin.
    """
    random = np.random.default_rng(0)
    projection = np.zeros((inputs.shape[1], texts.shape[1]), np.float32)
    epoch = 1 + len(inputs) // _BATCH
    for _ in range(np.clip(_STEPS, _FEWEST_EPOCHS * epoch, _MOST_EPOCHS * epoch)):
        rows = random.integers(len(inputs), size=_BATCH)
        batch, own = inputs[rows], label[rows]
        scores = batch @ projection @ texts.T
        violates = scores + _MARGIN > scores[np.arange(_BATCH), own, None]
        violates[np.arange(_BATCH), own] = False
        rival = (violates * random.random(violates.shape)).argmax(axis=1)
        has_loss = violates.any(axis=1)
        projection += _RATE / _BATCH * batch[has_loss].T @ (texts[own] - texts[rival])[has_loss]
    return projection
