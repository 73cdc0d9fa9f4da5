"""The default method: weigh the kinds that have examples, those that have only names, and strangers."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from natvocab.arrays import Floats, Ints, Longs
from natvocab.vision.collection import MOST_OF_AN_ENTITY
from natvocab.vision.features import Points, Vectors, rows_by_value
from natvocab.vision.refinement.calibration import (
    HARSH,
    MILD,
    Calibration,
    HeldOut,
    hold_out,
    image_folds,
)
from natvocab.vision.refinement.kinds import NO_KIND, Hierarchy, Names, Predictor, Step, examples_of_kinds
from natvocab.vision.refinement.ridge import SETTINGS, Looks, Prediction, Ridge

_SAME_SERIES = 0.42  # a mean rank, which is 0.5 for points that are drawn as the examples were
# One photo of a stranger may pass for a known kind, but photos of it stand together a little apart from that.
# So a point's likeness is mostly that of the nearest points that are taken for the same kind.
_NEIGHBOURS, _OWN_SHARE = 6, 0.3
_CLEAR_GAIN = 0.02  # in held-out accuracy, for the coarse setting to be chosen
# In log odds beside a name's fit: what examples add at the least likeness, and for each deviation more.
_HEAD_START, _LIKENESS_ODDS = 0.5, 3
# Priors, where a listed kind has 1: of the ontology's other kinds together, and of kinds that have no name.
_OTHER_KINDS, _UNNAMED = 2, 0.2


class _Shown(NamedTuple):
    """A parent's kinds that have examples. It takes two for a `ridge`."""

    kinds: Ints
    ridge: Ridge | None = None


class Classifiers:
    descends = True
    gives_probabilities = True

    def __init__(self, points: Points, hierarchy: Hierarchy, names: Mapping[int, Names]) -> None:
        self._names = names
        self._shown = dict.fromkeys(names, _Shown(np.empty(0, np.int32)))
        held_out = {}
        for parent, (rows, kind) in examples_of_kinds(points.entity, hierarchy, descendants=True).items():
            self._shown[parent] = _Shown(kinds := np.unique(kind))
            if len(kinds) > 1:
                kept = np.concatenate([_sample(of_kind) for of_kind in rows_by_value(kind).values()])
                examples, place = points.at(rows[kept]), np.searchsorted(kinds, kind[kept]).astype(np.int32)
                ridge, held_out[parent] = _fit(self._looks(parent, examples), place, examples.image)
                self._shown[parent] = _Shown(kinds, ridge)
        self.parents = set(self._shown)
        self._mild, self._harsh = Calibration(held_out, MILD), Calibration(held_out, HARSH)

    def predictor_for(self, points: Points) -> Predictor:
        """The harsh calibration applies to points further from the examples than held-out images are."""
        asked = {
            parent: ridge.predict(self._looks(parent, points.at(_sample(rows))))
            for parent, rows in rows_by_value(points.entity).items()
            if parent in self._shown and (ridge := self._shown[parent].ridge)
        }
        ranks = [self._mild.ranks(parent, found.signals) for parent, found in asked.items()]
        is_same_series = bool(ranks) and np.concatenate(ranks).mean() >= _SAME_SERIES
        calibration = self._mild if is_same_series else self._harsh
        return Predictor(partial(self._step, calibration, asked), calibration.trials, calibration.unproven)

    def _step(
        self, calibration: Calibration, asked: Mapping[int, Prediction], parent: int, points: Points
    ) -> Step:
        (kinds, ridge), count = self._shown[parent], len(points.entity)
        looks, likeness = self._looks(parent, points), np.zeros(count)
        if ridge:
            found = ridge.predict(looks)
            likeness = calibration.likeness(parent, found.likenesses)
            if others := asked.get(parent):
                likeness = _with_neighbours(
                    found, likeness, others, calibration.likeness(parent, others.likenesses)
                )
            familiar = calibration.are_typical(parent, found.signals) & (likeness >= 0)
            step = Step(
                kinds[found.kind], calibration.chance(parent, found.signals), familiar, np.zeros(count, bool)
            )
        else:
            kind = np.full(count, kinds[0] if len(kinds) else NO_KIND, np.int32)
            step = Step(kind, np.zeros(count), np.ones(count, bool), np.zeros(count, bool))
        names = self._names.get(parent)
        return _with_names(step, likeness, looks.parts[0], names, self._shown[parent]) if names else step

    def _looks(self, parent: int, points: Points) -> Looks:
        parts, kinds = points.features.parts, self._shown[parent].kinds
        if parent not in self._names:
            return Looks(parts, np.zeros((len(points.entity), len(kinds)), np.float32))
        names = self._names[parent]
        return Looks(parts, parts[0] @ (names.of_kinds[np.isin(names.kinds, kinds)] - names.of_parent).T)


def _with_neighbours(found: Prediction, likeness: Floats, others: Prediction, theirs: Floats) -> Floats:
    shared = likeness.copy()
    for kind, rows in rows_by_value(found.kind).items():
        if len(peers := np.flatnonzero(others.kind == kind)):
            nearest = np.argsort(-found.direction[rows] @ others.direction[peers].T, axis=1)[:, :_NEIGHBOURS]
            shared[rows] = theirs[peers[nearest]].mean(axis=1)
    return _OWN_SHARE * likeness + (1 - _OWN_SHARE) * shared


def _with_names(step: Step, likeness: Floats, embedding: Vectors, names: Names, shown: _Shown) -> Step:
    """Let the kinds that have no examples compete with those that have, by how well their names fit."""
    is_shown = np.isin(names.kinds, shown.kinds)
    fit, others, parent = (
        embedding @ vectors.T for vectors in (names.of_kinds, names.of_others, names.of_parent)
    )
    known = logsumexp(fit[:, is_shown], axis=1)
    if shown.ridge:
        known += _HEAD_START + _LIKENESS_ODDS * likeness
    other = logsumexp(others + np.log(_OTHER_KINDS / max(others.shape[1], 1)), axis=1)
    offered, unnamed = fit[:, ~is_shown], np.logaddexp(other, parent + np.log(_UNNAMED))
    familiar = step.familiar & (known > other)
    if not offered.size:
        return step._replace(familiar=familiar)
    rivals, best = logsumexp(offered, axis=1), offered.max(axis=1)
    by_name, chance = best > known, np.exp(best - logsumexp([known, rivals, unnamed], axis=0))
    return Step(
        np.where(by_name, names.kinds[~is_shown][offered.argmax(axis=1)], step.kind),
        np.where(by_name, chance, step.confidence * expit(known - rivals)),
        np.where(by_name, best > unnamed, familiar),
        by_name,
    )


def _sample(rows: Longs) -> Longs:
    return np.random.default_rng(0).permutation(rows)[:MOST_OF_AN_ENTITY]


def _fit(looks: Looks, kind: Ints, image: Ints) -> tuple[Ridge, HeldOut]:
    folds = image_folds(np.hstack(looks.parts), kind, image)
    fine, coarse = (hold_out(looks, kind, folds, setting) for setting in SETTINGS)
    is_coarse = int(coarse.correct.sum() - fine.correct.sum() > _CLEAR_GAIN * len(fine.correct))
    return Ridge(looks, kind, SETTINGS[is_coarse]), coarse if is_coarse else fine
