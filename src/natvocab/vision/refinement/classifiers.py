"""The default method: a ridge classifier for each parent, and the chance that it is right.

That chance is learned from how the classifier does on held-out images. Photos come in series: the same
shelf, the same day. Holding out single images leaves their near twins in the training set, and promises a
precision that new photos do not get. So whole groups of look-alikes are held out too.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from natvocab.arrays import Flags, Floats, Ints, Longs
from natvocab.vision.features import Points, Vectors, rows_by_value, unit
from natvocab.vision.refinement.kinds import Hierarchy, Predictor, Step, Trials, examples_of_kinds

_FOLDS = 5
_LOOK_ALIKE_GROUPS = (5, 3)  # a kind's images are split into so many groups, each a fold
# The first two splits are at random, and the others by look.
MILD_SPLITS, HARSH_SPLITS = (0, 1), (1, 2, 3)
_ATYPICAL_SHARE = 0.03  # about the share of true members that are declined as none of the kinds
_LIKENESS = np.array([0, 1, 2, 1])  # how much each of the signals says that a point is of a known kind
_SHARED_PENALTY, _OWN_PENALTY = 0.03, 0.3
_SAMPLE = 500  # points of an entity; more cost time and add little
_SAME_SERIES = 0.42  # a mean rank, which is 0.5 for points that are drawn as the examples were


class Hyperparameters(NamedTuple):
    """How much each part of the features counts, and the penalty as a share of an example's variance."""

    weights: tuple[float, float, float]
    penalty: float


class Prediction(NamedTuple):
    """`signals` has a row a point: its lead over the next kind, its score, its closeness and resemblance."""

    kind: Ints
    signals: Vectors


# Varieties of one thing are told apart by colour and finer detail; other kinds, by the last layer alone.
_SETTINGS = (Hyperparameters((1, 1, 0.5), 0.1), Hyperparameters((1, 0, 0), 0.3))
SIGNALS = 4
LEAD, SCORE, CLOSENESS, RESEMBLANCE = range(SIGNALS)


class Ridge:
    """Least squares on indicators of the kinds, which needs two kinds or more."""

    def __init__(self, parts: Sequence[Vectors], kind: Ints, setting: Hyperparameters) -> None:
        self._centres = [part.mean(axis=0) for part in parts]
        # Each part is scaled by how much it varies among these kinds, unless it hardly does.
        self._scales = [
            weight / float(np.sqrt(part.var(axis=0).sum() + 1e-3))
            for weight, part in zip(setting.weights, parts, strict=True)
        ]
        inputs = self._inputs(parts)
        self._kinds = np.unique(kind)
        targets = (kind[:, None] == self._kinds).astype(np.float32)
        self._shares = targets.mean(axis=0)
        penalty = setting.penalty * sum(weight**2 for weight in setting.weights)
        self._coefficients = _solve(inputs, targets - self._shares, penalty)
        self._examples = {
            value: (unit(inputs[rows]), parts[0][rows]) for value, rows in rows_by_value(kind).items()
        }

    def predict(self, parts: Sequence[Vectors]) -> Prediction:
        """Closeness and resemblance are cosines with the nearest example of the predicted kind.

        Closeness uses the centred features, which tell these kinds apart. Resemblance uses the plain last
        layer, and so is low for a thing that is none of them.
        """
        inputs = self._inputs(parts)
        scores = inputs @ self._coefficients + self._shares
        kind = self._kinds[scores.argmax(axis=1)]
        second, best = np.sort(scores, axis=1)[:, -2:].T
        signals = np.empty((len(kind), SIGNALS), np.float32)
        signals[:, LEAD], signals[:, SCORE] = best - second, best
        for value, rows in rows_by_value(kind).items():
            centred, plain = self._examples[value]
            signals[rows, CLOSENESS] = (unit(inputs[rows]) @ centred.T).max(axis=1)
            signals[rows, RESEMBLANCE] = (parts[0][rows] @ plain.T).max(axis=1)
        return Prediction(kind, signals)

    def _inputs(self, parts: Sequence[Vectors]) -> Vectors:
        scaled = zip(parts, self._centres, self._scales, strict=True)
        return np.hstack([(part - centre) * scale for part, centre, scale in scaled if scale])


def _solve(inputs: Vectors, targets: Vectors, penalty: float) -> Vectors:
    """Whichever of the primal and the dual system is smaller."""
    is_wide = inputs.shape[1] > len(inputs)
    gram = inputs @ inputs.T if is_wide else inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += penalty
    solved = (
        inputs.T @ np.linalg.solve(gram, targets) if is_wide else np.linalg.solve(gram, inputs.T @ targets)
    )
    return np.asarray(solved, np.float32)


def image_folds(vectors: Vectors, kind: Ints, image: Ints) -> Longs:
    """Each example's fold in each split. All the examples of one image are in the fold of its first."""
    _, firsts, image_of = np.unique(image, return_index=True, return_inverse=True)
    folds = np.zeros((len(MILD_SPLITS) + len(_LOOK_ALIKE_GROUPS), len(firsts)), np.int64)
    shuffler = np.random.default_rng(0)
    for turn, rows in enumerate(rows_by_value(kind[firsts]).values()):
        for split in MILD_SPLITS:
            folds[split, rows] = (shuffler.permutation(len(rows)) + turn) % _FOLDS
        tree = ward(vectors[firsts[rows]]) if len(rows) > 1 else None
        for split, count in enumerate(_LOOK_ALIKE_GROUPS, start=len(MILD_SPLITS)):
            groups = 0 if tree is None else fcluster(tree, count, "maxclust") - 1
            folds[split, rows] = shuffler.permutation(count)[groups]
    return folds[:, image_of]


class HeldOut(NamedTuple):
    signals: Vectors
    correct: Flags
    split: Longs

    def within(self, splits: tuple[int, ...]) -> "HeldOut":
        rows = np.isin(self.split, splits)
        return HeldOut(self.signals[rows], self.correct[rows], self.split[rows])

    @classmethod
    def joined(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        nothing = cls(np.empty((0, SIGNALS), np.float32), np.empty(0, bool), np.empty(0, np.int64))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


class Calibration:
    """A logistic regression for each parent, from the signals to the chance of being right.

    It learns from the held-out points of `splits`. A parent that has few stays near the fit of all parents.
    """

    def __init__(self, held_out: Mapping[int, HeldOut], splits: tuple[int, ...]) -> None:
        self._held_out = {parent: trials.within(splits) for parent, trials in held_out.items()}
        everything = HeldOut.joined(self._held_out.values())
        shared = _logistic(everything, np.zeros(SIGNALS + 1), _SHARED_PENALTY)
        self._odds = {parent: _logistic(own, shared, _OWN_PENALTY) for parent, own in self._held_out.items()}
        chances = [self.chance(parent, own.signals) for parent, own in self._held_out.items()]
        self.trials = Trials(np.concatenate([[], *chances]), everything.correct, repeats=len(splits))
        self.unproven = tuple(parent for parent, own in self._held_out.items() if not own.correct.any())

    def chance(self, parent: int, signals: Vectors) -> Floats:
        return _sigmoid(_with_constant(signals) @ self._odds[parent])

    def are_familiar(self, parent: int, signals: Vectors) -> Flags:
        """Whether each point is at least as like its kind as the least typical true members are."""
        members = self._held_out[parent].signals[self._held_out[parent].correct]
        if not len(members):
            return np.ones(len(signals), bool)
        weights = _LIKENESS / (members.std(axis=0) + 1e-6)
        is_like = signals @ weights >= np.quantile(members @ weights, _ATYPICAL_SHARE)
        return np.asarray(
            is_like & (signals[:, RESEMBLANCE] >= np.quantile(members[:, RESEMBLANCE], _ATYPICAL_SHARE / 2))
        )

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
        gradient = inputs.T @ (trials.correct - _sigmoid(inputs @ odds)) - penalty * (odds - prior)
        odds = odds + inverse @ gradient
    return odds


def _with_constant(signals: Vectors) -> Floats:
    return np.column_stack([signals - 0.5, np.ones(len(signals))])


def _sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + np.tanh(log_odds / 2) / 2)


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

    def predictor_for(self, points: Points) -> Predictor:
        """The harsh calibration applies to points further from the examples than held-out images are."""
        ranks = [
            self._mild.ranks(
                parent, self._ridges[parent].predict(points.features[_sample(rows)].parts).signals
            )
            for parent, rows in rows_by_value(points.entity).items()
            if parent in self._ridges
        ]
        is_same_series = bool(ranks) and np.concatenate(ranks).mean() >= _SAME_SERIES
        calibration = self._mild if is_same_series else self._harsh
        return Predictor(partial(self._step, calibration), calibration.trials, calibration.unproven)

    def _step(self, calibration: Calibration, parent: int, points: Points) -> Step:
        if parent in self._only_kind:
            kind = np.full(len(points.entity), self._only_kind[parent], np.int32)
            return Step(kind, np.zeros(len(kind)), np.ones(len(kind), bool))
        kind, signals = self._ridges[parent].predict(points.features.parts)
        return Step(kind, calibration.chance(parent, signals), calibration.are_familiar(parent, signals))


def _sample(rows: Longs) -> Longs:
    return np.random.default_rng(0).permutation(rows)[:_SAMPLE]


def _fit(examples: Points, kind: Ints) -> tuple[Ridge, HeldOut]:
    parts = examples.features.parts
    folds = image_folds(np.hstack(parts), kind, examples.image)
    tried = {setting: _hold_out(parts, kind, folds, setting) for setting in _SETTINGS}
    best = max(_SETTINGS, key=lambda setting: tried[setting].correct.sum())
    return Ridge(parts, kind, best), tried[best]


def _hold_out(parts: list[Vectors], kind: Ints, folds: Longs, setting: Hyperparameters) -> HeldOut:
    found = []
    for split, fold in enumerate(folds):
        for held in (fold == number for number in np.unique(fold)):
            if len(np.unique(kind[~held])) > 1:
                ridge = Ridge([part[~held] for part in parts], kind[~held], setting)
                guess, signals = ridge.predict([part[held] for part in parts])
                found.append(HeldOut(signals, guess == kind[held], np.full(len(guess), split)))
    return HeldOut.joined(found)
