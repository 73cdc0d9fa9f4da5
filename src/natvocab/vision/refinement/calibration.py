"""From a classifier's signs to the chance that it is right, learned from how it did on held-out images."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from natvocab.arrays import Flags, Floats, Longs
from natvocab.vision.features import Vectors
from natvocab.vision.refinement.kinds import Trials
from natvocab.vision.refinement.ridge import CLOSENESS, RESEMBLANCE, SIGNS

_STRANGEST = 0.03  # about the share of true members that are declined as none of the kinds
_LIKENESS = np.array([0, 1, 2, 1])  # how much each of the signs says that a point is of a known kind
_SHARED_PENALTY, _OWN_PENALTY = 0.03, 0.3


class HeldOut(NamedTuple):
    signs: Vectors
    correct: Flags
    split: Longs

    def within(self, splits: tuple[int, ...]) -> "HeldOut":
        rows = np.isin(self.split, splits)
        return HeldOut(self.signs[rows], self.correct[rows], self.split[rows])

    @classmethod
    def joined(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        nothing = cls(np.empty((0, SIGNS), np.float32), np.empty(0, bool), np.empty(0, np.int64))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


class Calibration:
    """Uses each parent's trials in the given splits. One that has few stays near what all parents show."""

    def __init__(self, held_out: Mapping[int, HeldOut], splits: tuple[int, ...]) -> None:
        self._held_out = {parent: trials.within(splits) for parent, trials in held_out.items()}
        everything = HeldOut.joined(self._held_out.values())
        shared = _logistic(everything, np.zeros(SIGNS + 1), _SHARED_PENALTY)
        self._odds = {parent: _logistic(own, shared, _OWN_PENALTY) for parent, own in self._held_out.items()}
        chances = [self.chance(parent, own.signs) for parent, own in self._held_out.items()]
        self.trials = Trials(np.concatenate([[], *chances]), everything.correct, repeats=len(splits))
        self.unproven = tuple(parent for parent, own in self._held_out.items() if not own.correct.any())

    def chance(self, parent: int, signs: Vectors) -> Floats:
        return _sigmoid(_with_constant(signs) @ self._odds[parent])

    def are_familiar(self, parent: int, signs: Vectors) -> Flags:
        """Whether each point is as like its kind as true members are, but for the strangest of them."""
        members = self._held_out[parent].signs[self._held_out[parent].correct]
        if not len(members):
            return np.ones(len(signs), bool)
        weights = _LIKENESS / (members.std(axis=0) + 1e-6)
        is_like = signs @ weights >= np.quantile(members @ weights, _STRANGEST)
        return np.asarray(
            is_like & (signs[:, RESEMBLANCE] >= np.quantile(members[:, RESEMBLANCE], _STRANGEST / 2))
        )

    def ranks(self, parent: int, signs: Vectors) -> Floats:
        """For each point, the share of trials that were less close to their examples."""
        usual = np.sort(_closeness(self._held_out[parent].signs))
        return np.searchsorted(usual, _closeness(signs)) / max(len(usual), 1)


def _closeness(signs: Vectors) -> Vectors:
    return signs[:, CLOSENESS] + signs[:, RESEMBLANCE]


def _logistic(trials: HeldOut, prior: Floats, penalty: float) -> Floats:
    """Newton's method on a bound of the curvature, which cannot overshoot when the trials are all right."""
    inputs = _with_constant(trials.signs)
    inverse = np.linalg.inv(inputs.T @ inputs / 4 + penalty * np.eye(len(prior)))
    odds = prior
    for _ in range(300):
        gradient = inputs.T @ (trials.correct - _sigmoid(inputs @ odds)) - penalty * (odds - prior)
        odds = odds + inverse @ gradient
    return odds


def _with_constant(signs: Vectors) -> Floats:
    return np.column_stack([signs - 0.5, np.ones(len(signs))])


def _sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + np.tanh(log_odds / 2) / 2)
