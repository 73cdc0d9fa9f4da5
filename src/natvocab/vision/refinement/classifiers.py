"""The default method: a classifier for each parent, and the chance that it is right, from held-out images."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natvocab.kernels import Floats, Ints, Longs
from natvocab.vision.features import Vectors
from natvocab.vision.points import Points, rows_by_value
from natvocab.vision.refinement.folds import SPLITS, image_folds
from natvocab.vision.refinement.kinds import Hierarchy, Step, Trials, examples_of_kinds
from natvocab.vision.refinement.ridge import RESEMBLANCE, Recipe, Ridge

# Varieties of one thing are told apart by colour and finer detail; other kinds, by the last layer alone.
_RECIPES = (Recipe((1, 1, 0.5), 0.1), Recipe((1, 0, 0), 0.3))
_EXAMPLES_A_KIND = 500
_STRANGEST = 0.03  # the share of held-out examples that would be declined as none of the kinds
_LIKENESS = np.array([0, 1, 2, 1])  # how much each of the signs says that a point is of a known kind
_SHARED_PENALTY, _OWN_PENALTY = 0.03, 0.3


class _HeldOut(NamedTuple):
    signs: Vectors
    correct: NDArray[np.bool_]
    split: Longs


class _Parent(NamedTuple):
    ridge: Ridge
    held_out: _HeldOut


class Classifiers:
    descends = True
    gives_probabilities = True

    def __init__(self, points: Points, hierarchy: Hierarchy) -> None:
        self._fitted: dict[int, _Parent] = {}
        self._only_kind: dict[int, int] = {}
        for parent, (rows, kind) in examples_of_kinds(points.entity, hierarchy, descendants=True).items():
            if (kind == kind[0]).all():
                self._only_kind[parent] = int(kind[0])
            else:
                kept = _sample(kind)
                self._fitted[parent] = _fit(points.at(rows[kept]), kind[kept])
        self.parents = {*self._fitted, *self._only_kind}
        self._odds = _fit_odds({parent: fitted.held_out for parent, fitted in self._fitted.items()})

    def step(self, parent: int, points: Points) -> Step:
        count = len(points.entity)
        if parent in self._only_kind:
            return Step(
                np.full(count, self._only_kind[parent], np.int32), np.zeros(count), np.ones(count, bool)
            )
        ridge, held_out = self._fitted[parent]
        kind, signs = ridge.opinion(points.features.parts)
        return Step(kind, _chance(signs, self._odds[parent]), _are_familiar(signs, held_out))

    def trials(self) -> Trials:
        confidence, correct = [np.empty(0)], [np.empty(0, bool)]
        for parent, (_, held_out) in self._fitted.items():
            confidence.append(_chance(held_out.signs, self._odds[parent]))
            correct.append(held_out.correct)
        return Trials(np.concatenate(confidence), np.concatenate(correct), repeats=SPLITS)


def _sample(kind: Ints) -> Longs:
    """Past some hundreds, more examples of a kind cost time and add little."""
    shuffler = np.random.default_rng(0)
    return np.concatenate(
        [shuffler.permutation(rows)[:_EXAMPLES_A_KIND] for rows in rows_by_value(kind).values()]
    )


def _fit(examples: Points, kind: Ints) -> _Parent:
    parts = examples.features.parts
    folds = image_folds(np.hstack(parts), kind, examples.image)
    tried = {recipe: _hold_out(parts, kind, folds, recipe) for recipe in _RECIPES}
    best = max(_RECIPES, key=lambda recipe: tried[recipe].correct.sum())
    return _Parent(Ridge(parts, kind, best), tried[best])


def _hold_out(parts: list[Vectors], kind: Ints, folds: Longs, recipe: Recipe) -> _HeldOut:
    found = [_HeldOut(np.empty((0, 4), np.float32), np.empty(0, bool), np.empty(0, np.int64))]
    for split, fold in enumerate(folds):
        for held in (fold == number for number in np.unique(fold)):
            if len(np.unique(kind[~held])) > 1:
                ridge = Ridge([part[~held] for part in parts], kind[~held], recipe)
                guess, signs = ridge.opinion([part[held] for part in parts])
                found.append(_HeldOut(signs, guess == kind[held], np.full(len(guess), split)))
    return _joined(found)


def _joined(held_out: Iterable[_HeldOut]) -> _HeldOut:
    return _HeldOut(*map(np.concatenate, zip(*held_out, strict=True)))


def _are_familiar(signs: Vectors, held_out: _HeldOut) -> NDArray[np.bool_]:
    """Whether each point is as like its kind as true members are, but for the strangest of them."""
    members = held_out.signs[held_out.correct]
    if not len(members):
        return np.ones(len(signs), bool)
    weights = _LIKENESS / (members.std(axis=0) + 1e-6)
    ours, usual = signs @ weights, members @ weights
    least = np.quantile(usual, _STRANGEST)
    # Where most points are as close as single held-out images are, being from another series is no excuse.
    close = usual[held_out.split[held_out.correct] == 0]
    if len(close) and np.median(ours) >= np.quantile(close, 0.2):
        least = max(least, np.quantile(close, _STRANGEST))
    is_no_stranger = signs[:, RESEMBLANCE] >= np.quantile(members[:, RESEMBLANCE], _STRANGEST / 2)
    return np.asarray(is_no_stranger & (ours >= least))


def _fit_odds(held_out: dict[int, _HeldOut]) -> dict[int, Floats]:
    """Logistic regression of being right on the signs. Few trials keep a parent near the others."""
    if not held_out:
        return {}
    shared = _logistic(_joined(held_out.values()), np.zeros(5), _SHARED_PENALTY)
    return {parent: _logistic(trials, shared, _OWN_PENALTY) for parent, trials in held_out.items()}


def _logistic(trials: _HeldOut, prior: Floats, penalty: float) -> Floats:
    """Newton's method on a bound of the curvature, which cannot overshoot when the trials are all right."""
    inputs = _with_constant(trials.signs)
    inverse = np.linalg.inv(inputs.T @ inputs / 4 + penalty * np.eye(len(prior)))
    odds = prior
    for _ in range(300):
        odds = odds + inverse @ (
            inputs.T @ (trials.correct - _sigmoid(inputs @ odds)) - penalty * (odds - prior)
        )
    return odds


def _chance(signs: Vectors, odds: Floats) -> Floats:
    return _sigmoid(_with_constant(signs) @ odds)


def _with_constant(signs: Vectors) -> Floats:
    return np.column_stack([signs - 0.5, np.ones(len(signs))])


def _sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + np.tanh(log_odds / 2) / 2)
