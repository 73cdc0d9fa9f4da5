"""From single steps down the hierarchy to suggestions, accepted at a requested precision."""

import numpy as np
import polars as pl

from natvocab.errors import InputError
from natvocab.kernels import Floats
from natvocab.settings import Method
from natvocab.vision.defaults import PRECISION
from natvocab.vision.points import Points, rows_by_value
from natvocab.vision.refinement.classifiers import Classifiers
from natvocab.vision.refinement.kinds import Hierarchy, Step
from natvocab.vision.refinement.paper import NearestNeighbours

_CHUNK = 8_192
_NO_KIND = -1


class Refiner:
    """Learns each parent's kinds from the points that are labelled with them."""

    def __init__(self, points: Points, hierarchy: Hierarchy, method: Method = "default") -> None:
        self._method = (NearestNeighbours if method == "paper" else Classifiers)(points, hierarchy)
        self._trials = self._method.trials()

    def suggest(self, points: Points, *, precision: float = PRECISION, descend: bool = True) -> pl.DataFrame:
        """A row a point: `suggested` (an ontology row, or -1), `confidence`, `accepted` and `reason`.

        A suggestion that is not accepted is the best guess one level down.
        """
        check_precision(precision)
        kind, confidence, familiar = self._step(points)
        least = self._least_confidence(confidence[familiar], precision)
        accepted = familiar & (confidence >= least) & (confidence > 0)
        reason = np.select(
            [accepted, kind == _NO_KIND, ~familiar, confidence == 0, np.full(len(kind), least == np.inf)],
            ["accepted", "no-known-kinds", "unlike-known-kinds", "one-known-kind", "precision-unproven"],
            "unsure",
        )

        going = np.flatnonzero(accepted & (descend and self._method.descends))
        while len(going):
            deeper = self._step(points.at(going)._replace(entity=kind[going]))
            chance = confidence[going] * deeper.confidence
            # A further level must be sure enough on its own, since the threshold was set for one step.
            is_sure = deeper.familiar & (chance >= max(least, precision))
            going = going[is_sure]
            kind[going], confidence[going] = deeper.kind[is_sure], chance[is_sure]
        return pl.DataFrame(
            {"suggested": kind, "confidence": confidence.round(4), "accepted": accepted, "reason": reason}
        )

    def _step(self, points: Points) -> Step:
        count = len(points.entity)
        whole = Step(np.full(count, _NO_KIND, np.int32), np.zeros(count), np.zeros(count, bool))
        for parent, rows in rows_by_value(points.entity).items():
            if parent in self._method.parents:
                for chunk in np.array_split(rows, 1 + len(rows) // _CHUNK):
                    step = self._method.step(parent, points.at(chunk))
                    whole.kind[chunk], whole.confidence[chunk], whole.familiar[chunk] = step
        return whole

    def _least_confidence(self, asked: Floats, precision: float) -> float:
        """The precision must be reached on held-out images, and be expected on these points."""
        confidence, correct, repeats = self._trials
        # Counting one more example as wrong keeps a handful of lucky ones from proving anything.
        least = _threshold(confidence, correct.astype(float), precision, doubt=repeats)
        if self._method.gives_probabilities and least < np.inf:
            least = max(least, min(_threshold(asked, asked, precision, doubt=0), precision))
        return least


def check_precision(precision: float) -> None:
    if not 0 < precision <= 1:
        raise InputError(f"The precision is {precision}. Give a share above 0 and up to 1, such as 0.95.")


def _threshold(confidence: Floats, correct: Floats, precision: float, *, doubt: int) -> float:
    """The lowest confidence from which upwards the share that is correct reaches `precision`."""
    levels, level_of = np.unique(-confidence, return_inverse=True)
    shares = np.bincount(level_of, correct).cumsum() / (np.bincount(level_of).cumsum() + doubt)
    return float(np.min(-levels[shares >= precision], initial=np.inf))
