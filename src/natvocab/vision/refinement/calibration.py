"""How far to trust a parent's classifier, learned from how it does on held-out images.

Photos come in series: the same shelf, the same day. Holding out single images leaves their near twins in the
training set, and promises a precision that new photos do not get. So whole groups of look-alikes are held
out too.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import expit

from natvocab.arrays import Flags, Floats, Ints, Longs
from natvocab.vision.features import Vectors, rows_by_value
from natvocab.vision.refinement.kinds import Trials
from natvocab.vision.refinement.ridge import (
    CLOSENESS,
    LIKENESSES,
    RESEMBLANCE,
    SIGNALS,
    Hyperparameters,
    Looks,
    Ridge,
)

_FOLDS = 5
_LOOK_ALIKE_GROUPS = (5, 3)  # a kind's images are split into so many groups, each a fold
_RANDOM_SPLITS = 2  # which come before those by look
_ATYPICAL_SHARE = 0.015  # about the share of true members that are declined as no such thing at all
_SHARED_PENALTY, _OWN_PENALTY = 0.03, 0.3
_LEAST_SPREAD = 0.003  # of a likeness, so that one that hardly varies does not drown the others


class Standard(NamedTuple):
    """The `splits` whose trials count, and those that show how like its kind a true member is.

    `least_likeness` is in those members' standard deviations from their mean.
    """

    splits: tuple[int, ...]
    member_splits: tuple[int, ...]
    least_likeness: float


# Chosen on the grocery training photos, to decline over 80% of the photos of a variety without examples.
MILD, HARSH = Standard((0, 1), (0, 1), -0.68), Standard((1, 2, 3), (2, 3), -0.3)


def image_folds(vectors: Vectors, kind: Ints, image: Ints) -> Longs:
    """Each example's fold in each split. All the examples of one image are in the fold of its first."""
    _, firsts, image_of = np.unique(image, return_index=True, return_inverse=True)
    folds = np.zeros((_RANDOM_SPLITS + len(_LOOK_ALIKE_GROUPS), len(firsts)), np.int64)
    shuffler = np.random.default_rng(0)
    for turn, rows in enumerate(rows_by_value(kind[firsts]).values()):
        for split in range(_RANDOM_SPLITS):
            folds[split, rows] = (shuffler.permutation(len(rows)) + turn) % _FOLDS
        tree = ward(vectors[firsts[rows]]) if len(rows) > 1 else None
        for split, count in enumerate(_LOOK_ALIKE_GROUPS, start=_RANDOM_SPLITS):
            groups = 0 if tree is None else fcluster(tree, count, "maxclust") - 1
            folds[split, rows] = shuffler.permutation(count)[groups]
    return folds[:, image_of]


class HeldOut(NamedTuple):
    signals: Vectors
    likenesses: Vectors
    correct: Flags
    split: Longs

    def at(self, rows: Flags) -> "HeldOut":
        return HeldOut._make(column[rows] for column in self)

    @classmethod
    def joined(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        signals, likenesses = (np.empty((0, width), np.float32) for width in (SIGNALS, LIKENESSES))
        nothing = cls(signals, likenesses, np.empty(0, bool), np.empty(0, np.int64))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def hold_out(looks: Looks, kind: Ints, folds: Longs, setting: Hyperparameters) -> HeldOut:
    found = []
    for split, fold in enumerate(folds):
        for held in (fold == number for number in np.unique(fold)):
            if len(np.unique(kind[~held])) > 1:
                guess, signals, likenesses, _ = Ridge(looks.at(~held), kind[~held], setting).predict(
                    looks.at(held)
                )
                found.append(HeldOut(signals, likenesses, guess == kind[held], np.full(len(guess), split)))
    return HeldOut.joined(found)


class Calibration:
    """A logistic regression for each parent, from the signals to the chance of being right.

    It learns from the held-out points. A parent that has few stays near the fit of all parents.
    """

    def __init__(self, held_out: Mapping[int, HeldOut], standard: Standard) -> None:
        splits, member_splits, self._least_likeness = standard
        self._held_out = {parent: own.at(np.isin(own.split, splits)) for parent, own in held_out.items()}
        self._members = {
            parent: own.at(own.correct & np.isin(own.split, member_splits))
            for parent, own in held_out.items()
        }
        everything = HeldOut.joined(self._held_out.values())
        shared = _logistic(everything, np.zeros(SIGNALS + 1), _SHARED_PENALTY)
        self._odds = {parent: _logistic(own, shared, _OWN_PENALTY) for parent, own in self._held_out.items()}
        chances = [self.chance(parent, own.signals) for parent, own in self._held_out.items()]
        self.trials = Trials(np.concatenate([[], *chances]), everything.correct, repeats=len(splits))
        self.unproven = tuple(parent for parent, own in self._members.items() if not len(own.correct))

    def chance(self, parent: int, signals: Vectors) -> Floats:
        """That the kind is right, if the point is of a kind that has examples."""
        return np.asarray(expit(_with_constant(signals) @ self._odds[parent]))

    def likeness(self, parent: int, likenesses: Vectors) -> Floats:
        """How like its kind each point is, in members' standard deviations above the least that passes."""
        members = self._members[parent].likenesses
        if not len(members):
            return np.zeros(len(likenesses))
        weights = 1 / (members.std(axis=0) + _LEAST_SPREAD)
        usual = members @ weights
        return np.asarray(
            (likenesses @ weights - usual.mean()) / max(usual.std(), 1) - self._least_likeness, float
        )

    def are_typical(self, parent: int, signals: Vectors) -> Flags:
        """Whether each point resembles its kind at least as the least typical true members do."""
        members = self._members[parent].signals[:, RESEMBLANCE]
        least = np.quantile(members, _ATYPICAL_SHARE) if len(members) else -np.inf
        return np.asarray(signals[:, RESEMBLANCE] >= least)

    def ranks(self, parent: int, signals: Vectors) -> Floats:
        """For each point, the share of trials that were less close to their examples."""
        usual = np.sort(_closeness(self._held_out[parent].signals))
        return np.searchsorted(usual, _closeness(signals)) / max(len(usual), 1)


def _closeness(signals: Vectors) -> Vectors:
    return signals[:, CLOSENESS] + signals[:, RESEMBLANCE]


def _logistic(trials: HeldOut, prior: Floats, penalty: float) -> Floats:
    """Newton's method on a bound of the curvature, which cannot overshoot when the trials are all right."""
    inputs = _with_constant(trials.signals)
    inverse = np.linalg.inv(inputs.T @ inputs / 4 + penalty * np.eye(len(prior)))
    odds = prior
    for _ in range(300):
        gradient = inputs.T @ (trials.correct - expit(inputs @ odds)) - penalty * (odds - prior)
        odds = odds + inverse @ gradient
    return odds


def _with_constant(signals: Vectors) -> Floats:
    return np.column_stack([signals - 0.5, np.ones(len(signals))])
