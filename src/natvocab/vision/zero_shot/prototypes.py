"""The default method: predict how a class looks from how related classes look.

DeViSE squeezes pictures into the space of words, where most of what tells them apart is lost and a few
seen classes attract everything. Going the other way, from words and ancestors to pictures, keeps it.
"""

from collections.abc import Sequence

import numpy as np

from natvocab.arrays import Ints, Longs
from natvocab.vision.features import Vectors, unit
from natvocab.vision.points import rows_by_value
from natvocab.vision.zero_shot.classes import Class

_KINSHIP = 0.6  # beside 1 for the likeness of descriptions
_PENALTY = 2.0
_FOLDS = 5
_TRIALS = 20_000


def class_traits(classes: Sequence[Class], texts: Vectors, ancestors: Sequence[str]) -> Vectors:
    """A row a class: its description's centred vector, then its share in each of the known ancestors."""
    column = {ancestor: place for place, ancestor in enumerate(ancestors)}
    kinship = np.zeros((len(classes), len(ancestors)), np.float32)
    for row, described in enumerate(classes):
        total = sum(described.ancestors.values()) + 1e-9
        for ancestor in described.ancestors.keys() & column.keys():
            kinship[row, column[ancestor]] = np.sqrt(_KINSHIP * described.ancestors[ancestor] / total)
    return np.hstack([unit(texts), kinship])


def fit_whitening(inputs: Vectors, label: Longs) -> Vectors:
    """Shrink the directions in which pictures of one class vary."""
    residuals = inputs - class_means(inputs, label)[label]
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    return np.asarray(axes / np.sqrt(variances + variances.mean() + 1e-6), np.float32)


def class_means(inputs: Vectors, label: Longs) -> Vectors:
    return np.stack([inputs[rows].mean(axis=0) for rows in rows_by_value(label).values()])


def fit_lifting(traits: Vectors, means: Vectors) -> Vectors:
    """Kernel ridge regression from classes' traits to their mean pictures."""
    kernel = traits @ traits.T + _PENALTY * np.eye(len(traits), dtype=np.float32)
    return np.asarray(traits.T @ np.linalg.solve(kernel, means), np.float32)


def fit_handicap(looks: Vectors, label: Longs, image: Ints, traits: Vectors) -> float:
    """What to take off seen classes' scores, whose measured looks would beat any predicted one.

    Seen classes take turns to play unseen. The handicap gives the best harmonic mean of the two hit@1.
    """
    is_held = image % _FOLDS == 0
    known = np.unique(label[~is_held])
    tried = np.flatnonzero(is_held & np.isin(label, known))
    tried = tried[:: 1 + len(tried) // _TRIALS]
    if len(known) < _FOLDS or not len(tried):
        return 0.0
    means, traits = class_means(looks[~is_held], label[~is_held]), traits[known]
    truth = np.searchsorted(known, label[tried])
    handicaps = np.linspace(0, 0.6, 61)
    seen_hits, unseen_hits = np.zeros((2, len(handicaps)))
    for fold in range(_FOLDS):
        is_unseen = np.arange(len(known)) % _FOLDS == fold
        predicted = traits @ fit_lifting(traits[~is_unseen], means[~is_unseen])
        scores = looks[tried] @ unit(np.where(is_unseen[:, None], predicted, means)).T
        best_seen, best_unseen = (scores[:, side].max(axis=1) for side in (~is_unseen, is_unseen))
        own = scores[np.arange(len(tried)), truth]
        seen_wins = best_seen - handicaps[:, None] > best_unseen
        seen_hits += (seen_wins & (own == best_seen) & ~is_unseen[truth]).sum(axis=1) / (_FOLDS - 1)
        unseen_hits += (~seen_wins & (own == best_unseen) & is_unseen[truth]).sum(axis=1)
    return float(handicaps[np.argmax(seen_hits * unseen_hits / (seen_hits + unseen_hits + 1e-9))])
