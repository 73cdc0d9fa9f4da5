"""NV 4.4: pretend that each point has its parent's label, and see whether its own comes back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.errors import InputError
from natvocab.report.vega import complete, label_of, picture, share_of
from natvocab.settings import Method
from natvocab.vision.features import Points
from natvocab.vision.refinement.kinds import Hierarchy, Names, examples_of_kinds
from natvocab.vision.refinement.refiner import Refiner

_LEAST_POINTS, _LEAST_KINDS, _LEAST_EXAMPLES = 20, 2, 2
_FOLDS = 5
_LINES = {"accuracy": "From the patches", "baseline": "Most frequent child"}


@dataclass(frozen=True)
class Evaluation:
    """`curve` is NV Fig. 8: `accuracy` and `baseline` on the `share` of points that each is surest of."""

    summary: dict[str, Any]
    curve: pl.DataFrame


def evaluate_refinement(
    points: Points, hierarchy: Hierarchy, method: Method, precision: float, names: Mapping[int, Names] = {}
) -> Evaluation:
    """Each fifth of the images is predicted from the others."""
    eligible = _eligible(points.entity, hierarchy)
    tested = np.isin(points.entity, list(eligible))
    images, firsts = np.unique(points.image[tested], return_index=True)
    if len(images) < 2:
        raise InputError(
            f"There is nothing to evaluate on: that takes a class with {_LEAST_POINTS} points, and "
            f"{_LEAST_KINDS} kinds of it with {_LEAST_EXAMPLES} points each, on several images.\n"
            "Add annotations, or leave --evaluate out."
        )
    fold_of_image = np.full(points.image.max() + 1, -1)
    by_kind = np.lexsort((np.random.default_rng(0).random(len(images)), points.entity[tested][firsts]))
    fold_of_image[images[by_kind]] = np.arange(len(images)) % _FOLDS
    fold = fold_of_image[points.image]
    folds = range(min(_FOLDS, len(images)))
    trials = pl.concat(
        _try(
            Refiner(points.at(fold != held), hierarchy, method, names),
            points.at(tested & (fold == held)),
            hierarchy,
            precision,
        )
        for held in folds
    )
    trials = _with_baseline(trials)

    accepted = trials.filter("accepted")
    summary = {
        "method": method,
        "points": len(trials),
        "parents": len(set(eligible.values())),
        "kinds": len(eligible),
        "accuracy": trials["correct"].mean(),
        "baseline_accuracy": trials["baseline_correct"].mean(),
        "requested_precision": precision,
        "accepted": len(accepted) / len(trials),
        "precision": accepted["correct"].mean(),
    }
    shares = np.arange(1, 101) / 100
    curve = {
        "share": shares,
        "accuracy": _accuracy_of_surest(trials["confidence"], trials["correct"], shares),
        "baseline": _accuracy_of_surest(trials["baseline_confidence"], trials["baseline_correct"], shares),
    }
    return Evaluation(summary, pl.DataFrame(curve))


def _eligible(entity: Ints, hierarchy: Hierarchy) -> Hierarchy:
    """A point labelled with a kind counts as labelled with the class too."""
    counts = np.bincount(entity, minlength=max([*hierarchy, *hierarchy.values()], default=0) + 1)
    eligible: Hierarchy = {}
    for parent, (rows, kind) in examples_of_kinds(entity, hierarchy, descendants=True).items():
        kinds = [child for child in np.unique(kind).tolist() if counts[child] >= _LEAST_EXAMPLES]
        if counts[parent] + len(rows) >= _LEAST_POINTS and len(kinds) >= _LEAST_KINDS:
            eligible |= dict.fromkeys(kinds, parent)
    return eligible


def _try(refiner: Refiner, asked: Points, hierarchy: Hierarchy, precision: float) -> pl.DataFrame:
    parent = _parents(asked.entity, hierarchy)
    found = refiner.suggest(asked._replace(entity=parent), precision=precision, descend=False)

    return found.with_columns(parent=parent, truth=asked.entity, correct=found["suggested"] == asked.entity)


def _with_baseline(trials: pl.DataFrame) -> pl.DataFrame:
    """The baseline guesses the commonest child of all points.

    Counting only the training folds would be unfair to it: their commonest is the tested fold's rarest.
    """
    commonest = pl.col("truth") == pl.col("truth").mode().min().over("parent")
    return trials.with_columns(baseline_correct=commonest).with_columns(
        baseline_confidence=pl.mean("baseline_correct").over("parent")
    )


def _parents(entity: Ints, hierarchy: Hierarchy) -> Ints:
    return np.array([hierarchy[kind] for kind in entity.tolist()], np.int32)


def _accuracy_of_surest(confidence: pl.Series, correct: pl.Series, shares: np.ndarray) -> np.ndarray:
    """Points of equal confidence count as their mean, so that their order does not matter."""
    trials = pl.DataFrame({"confidence": confidence, "correct": correct}).sort("confidence", descending=True)
    right = trials.select(pl.mean("correct").over("confidence").cum_sum()).to_series().to_numpy()
    taken = np.ceil(shares * len(right)).astype(int).clip(1, len(right))
    return np.asarray((right[taken - 1] / taken).round(4))


def accuracy_figure(curve: pl.DataFrame) -> bytes:
    """NV Fig. 8, as SVG."""
    rows = curve.rename(_LINES).unpivot(index="share")
    encoding = {
        "x": share_of("share", "Points made more specific, surest first"),
        "y": share_of("value", "Accuracy", scale={"domain": [0, 1]}),
        "color": label_of("variable"),
    }
    spec = complete(rows, {"mark": {"type": "line", "strokeWidth": 2.5}, "encoding": encoding})
    return picture(spec, "svg", text="Making point labels more specific")
