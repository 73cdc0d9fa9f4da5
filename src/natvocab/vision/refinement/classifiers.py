"""The default method: a classifier for each parent, and the chance that it is right."""

from functools import partial

import numpy as np

from natvocab.arrays import Ints, Longs
from natvocab.vision.features import Vectors
from natvocab.vision.points import Points, rows_by_value
from natvocab.vision.refinement.calibration import Calibration, HeldOut
from natvocab.vision.refinement.folds import HARSH_SPLITS, MILD_SPLITS, image_folds
from natvocab.vision.refinement.kinds import Hierarchy, Judge, Step, examples_of_kinds
from natvocab.vision.refinement.ridge import Recipe, Ridge

# Varieties of one thing are told apart by colour and finer detail; other kinds, by the last layer alone.
_RECIPES = (Recipe((1, 1, 0.5), 0.1), Recipe((1, 0, 0), 0.3))
_SAMPLE = 500  # points of an entity; more cost time and add little
_SAME_SERIES = 0.42  # a mean rank, which is 0.5 for points that are drawn as the examples were


class Classifiers:
    descends = True
    gives_probabilities = True

    def __init__(self, points: Points, hierarchy: Hierarchy) -> None:
        self._ridges: dict[int, Ridge] = {}
        self._only_kind: dict[int, int] = {}
        held_out = {}
        for parent, (rows, kind) in examples_of_kinds(points.entity, hierarchy, descendants=True).items():
            if (kind == kind[0]).all():
                self._only_kind[parent] = int(kind[0])
            else:
                kept = np.concatenate([_sample(of_kind) for of_kind in rows_by_value(kind).values()])
                self._ridges[parent], held_out[parent] = _fit(points.at(rows[kept]), kind[kept])
        self.parents = {*self._ridges, *self._only_kind}
        self._mild, self._harsh = Calibration(held_out, MILD_SPLITS), Calibration(held_out, HARSH_SPLITS)

    def judge_for(self, points: Points) -> Judge:
        """Points that lie further from the examples than held-out images do get the harsher trials."""
        ranks = [
            self._mild.ranks(parent, self._ridges[parent].opinion(points.features[_sample(rows)].parts).signs)
            for parent, rows in rows_by_value(points.entity).items()
            if parent in self._ridges
        ]
        is_same_series = bool(ranks) and np.concatenate(ranks).mean() >= _SAME_SERIES
        calibration = self._mild if is_same_series else self._harsh
        return Judge(partial(self._step, calibration), calibration.trials, calibration.unproven)

    def _step(self, calibration: Calibration, parent: int, points: Points) -> Step:
        if parent in self._only_kind:
            kind = np.full(len(points.entity), self._only_kind[parent], np.int32)
            return Step(kind, np.zeros(len(kind)), np.ones(len(kind), bool))
        kind, signs = self._ridges[parent].opinion(points.features.parts)
        return Step(kind, calibration.chance(parent, signs), calibration.are_familiar(parent, signs))


def _sample(rows: Longs) -> Longs:
    return np.random.default_rng(0).permutation(rows)[:_SAMPLE]


def _fit(examples: Points, kind: Ints) -> tuple[Ridge, HeldOut]:
    parts = examples.features.parts
    folds = image_folds(np.hstack(parts), kind, examples.image)
    tried = {recipe: _hold_out(parts, kind, folds, recipe) for recipe in _RECIPES}
    best = max(_RECIPES, key=lambda recipe: tried[recipe].correct.sum())
    return Ridge(parts, kind, best), tried[best]


def _hold_out(parts: list[Vectors], kind: Ints, folds: Longs, recipe: Recipe) -> HeldOut:
    found = []
    for split, fold in enumerate(folds):
        for held in (fold == number for number in np.unique(fold)):
            if len(np.unique(kind[~held])) > 1:
                ridge = Ridge([part[~held] for part in parts], kind[~held], recipe)
                guess, signs = ridge.opinion([part[held] for part in parts])
                found.append(HeldOut(signs, guess == kind[held], np.full(len(guess), split)))
    return HeldOut.joined(found)
