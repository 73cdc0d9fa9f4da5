"""From single steps down the hierarchy to suggestions, accepted at a requested precision."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from natvocab.arrays import Floats
from natvocab.errors import InputError
from natvocab.settings import Method
from natvocab.vision import PRECISION
from natvocab.vision.features import Points, rows_by_value
from natvocab.vision.refinement.classifiers import Classifiers
from natvocab.vision.refinement.kinds import NO_KIND, Hierarchy, Names, Predictor, Step, Trials
from natvocab.vision.refinement.paper import NearestNeighbours


class Refiner:
    """Learns each parent's kinds from the points that are labelled with them, and from their `names`."""

    def __init__(
        self,
        points: Points,
        hierarchy: Hierarchy,
        method: Method = "default",
        names: Mapping[int, Names] = {},
    ) -> None:
        self._method = (
            NearestNeighbours(points, hierarchy)
            if method == "paper"
            else Classifiers(points, hierarchy, names)
        )

    def suggest(
        self,
        points: Points,
        chunks: Iterable[Points] | None = None,
        *,
        precision: float = PRECISION,
        descend: bool = True,
    ) -> pl.DataFrame:
        """A row a point: `suggested` (an ontology row, or -1), `confidence`, `accepted` and `reason`.

        A suggestion that is not accepted is the best guess one level down. With `chunks`, the rows are for
        their points, of which `points` are a sample.
        """
        check_precision(precision)
        predictor = self._method.predictor_for(points)
        found = []
        for chunk in [points] if chunks is None else chunks:
            first = self._step(predictor, chunk)
            last = self._descend(predictor, chunk, first, precision) if descend else first
            found.append((chunk.entity, *first, last.kind, last.confidence))
        entity, kind, confidence, familiar, by_name, deepest, chance = map(
            np.concatenate, zip(*found, strict=True)
        )

        unproven = np.isin(entity, predictor.unproven) & ~by_name
        least = self._least_confidence(
            predictor.trials, confidence[familiar & ~unproven & ~by_name], precision
        )
        # No trial speaks for a name, so it must be sure enough on its own.
        bar = np.where(by_name, precision, least)
        accepted = familiar & ~unproven & (confidence >= bar) & (confidence > 0)
        reason = np.select(
            [accepted, kind == NO_KIND, ~familiar, confidence == 0, unproven | (bar == np.inf)],
            ["accepted", "no-known-kinds", "unlike-known-kinds", "one-known-kind", "precision-unproven"],
            "unsure",
        )
        return pl.DataFrame(
            {
                "suggested": np.where(accepted, deepest, kind),
                "confidence": np.where(accepted, chance, confidence).round(4),
                "accepted": accepted,
                "reason": reason,
            }
        )

    def _descend(self, predictor: Predictor, points: Points, first: Step, precision: float) -> Step:
        """A further level must be sure enough on its own, since the threshold is set for one step."""
        kind, confidence = first.kind.copy(), first.confidence.copy()
        going = np.flatnonzero(first.familiar & (confidence >= precision) & self._method.descends)
        while len(going):
            deeper = self._step(predictor, points.at(going)._replace(entity=kind[going]))
            chance = confidence[going] * deeper.confidence
            is_sure = deeper.familiar & (chance >= precision)
            is_sure &= deeper.by_name | ~np.isin(kind[going], predictor.unproven)
            going = going[is_sure]
            kind[going], confidence[going] = deeper.kind[is_sure], chance[is_sure]
        return first._replace(kind=kind, confidence=confidence)

    def _step(self, predictor: Predictor, points: Points) -> Step:
        count = len(points.entity)
        whole = Step(np.full(count, NO_KIND, np.int32), np.zeros(count), *np.zeros((2, count), bool))
        for parent, rows in rows_by_value(points.entity).items():
            if parent in self._method.parents:
                step = predictor.step(parent, points.at(rows))
                whole.kind[rows], whole.confidence[rows], whole.familiar[rows], whole.by_name[rows] = step
        return whole

    def _least_confidence(self, trials: Trials, asked: Floats, precision: float) -> float:
        """The precision must be reached on held-out images, and be expected on these points."""
        confidence, correct, repeats = trials
        least = _threshold(confidence, correct.astype(float), precision, repeats=repeats)
        has_enough_trials = len(correct) >= precision * (len(correct) + repeats)
        if self._method.gives_probabilities and has_enough_trials:
            # A point whose own chance reaches the precision cannot pull the others below it.
            return min(max(least, _threshold(asked, asked, precision, repeats=1)), precision)
        return least


def check_precision(precision: float) -> None:
    if not 0 < precision <= 1:
        raise InputError(f"The precision is {precision}. Give a share above 0 and up to 1, such as 0.95.")


def _threshold(confidence: Floats, correct: Floats, precision: float, *, repeats: int) -> float:
    """The lowest confidence from which upwards the correct share reaches `precision` with room to spare.

    The room is one more wrong example, so that a lucky handful proves nothing, or half a standard error.
    """
    levels, level_of = np.unique(-confidence, return_inverse=True)
    right, count = np.bincount(level_of, correct).cumsum() / repeats, np.bincount(level_of).cumsum() / repeats
    spare = np.maximum(precision, np.sqrt(count * precision * (1 - precision)) / 2)
    return float(np.min(-levels[right - spare >= precision * count], initial=np.inf))
