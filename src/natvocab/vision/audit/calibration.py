"""How far the pixels of one collection can be trusted, learned from its own labels and from decoys."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from natvocab.arrays import Floats

_MOST_FITS = 20_000
# How far a collection is expected to differ from the default: in the log of the slope, in the offset, and
# in the log odds of a wrong label.
_SPREADS = np.array([0.3, 1.0, 0.7])


class Calibration(NamedTuple):
    """A fit is `exp(slope * fit + offset)` times as common under a right label as under a wrong one."""

    slope: float
    offset: float
    wrong: float  # the share of labels that are

    def chance_wrong(self, fits: Floats) -> Floats:
        chances: Floats = expit(logit(self.wrong) - self.slope * fits - self.offset)
        return chances


# Where a collection is too small to say more. A box or a click is small, and holds other things too.
WHOLE_PHOTOS, PARTS = Calibration(1.0, 0.0, 0.05), Calibration(0.7, 0.0, 0.03)


def calibrated(default: Calibration, fits: Floats, decoys: Floats, *, classes: int) -> Calibration:
    """The most probable one, by telling the given labels from the decoys (noise-contrastive estimation).

    Wrong labels are those that fit as decoys do. With few `classes`, their decoys are often right.
    """
    if not len(fits) or not len(decoys):
        return default
    fits, decoys = (one[:: 1 + len(one) // _MOST_FITS] for one in (fits, decoys))
    start = np.array([np.log(default.slope), default.offset, logit(default.wrong)])

    def unpacked(numbers: Floats) -> Calibration:
        return Calibration(np.exp(numbers[0]), numbers[1], expit(numbers[2]))

    def loss(numbers: Floats) -> float:
        slope, offset, wrong = unpacked(numbers)
        lucky = wrong / max(classes - 1, 1)

        def odds_of_given(values: Floats) -> Floats:
            ratio = slope * values + offset
            given = np.logaddexp(np.log(wrong), np.log1p(-wrong) + ratio)
            decoy = np.logaddexp(np.log1p(-lucky), np.log(lucky) + ratio)
            return np.asarray(given - decoy + np.log(len(fits) / len(decoys)))

        surprise = np.logaddexp(0, -odds_of_given(fits)).sum() + np.logaddexp(0, odds_of_given(decoys)).sum()
        return float(surprise + (((numbers - start) / _SPREADS) ** 2).sum() / 2)

    return unpacked(minimize(loss, start, method="L-BFGS-B", bounds=[(-3, 2), (-10, 10), (-8, -0.5)]).x)
