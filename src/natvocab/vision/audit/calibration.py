"""How far the pixels of one collection can be trusted, learned from its own labels and from decoys."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from natvocab.arrays import Floats

_MOST_FITS = 10_000
# The model is rough, so a large collection counts as only so many marks against the defaults. Otherwise its
# hard photos would pass for confusions.
_MOST_TRUSTED = 500


class Calibration(NamedTuple):
    """A label is right, or a slip that names any class, or a confusion that names a similar one.

    A fit is `exp(slope * fit + offset)` times as common under a right label as under a slip, and
    `exp(near_slope * fit + near_offset)` times as common as under a confusion.
    """

    slope: float
    offset: float
    near_slope: float
    near_offset: float
    slips: float  # the shares of all labels
    confusions: float

    def log_ratios(self, fits: Floats) -> Floats:
        """For right labels, slips and confusions: how common each fit is, beside right labels."""
        return -np.stack(
            [0 * fits, self.slope * fits + self.offset, self.near_slope * fits + self.near_offset]
        )

    @property
    def shares(self) -> Floats:
        return np.array([1 - self.slips - self.confusions, self.slips, self.confusions])

    def log_odds_wrong(self, fits: Floats) -> Floats:
        right, slip, confusion = self.log_ratios(fits) + np.log(self.shares)[:, None]
        return np.asarray(np.logaddexp(slip, confusion) - right)


# Where a collection is too small to say more. A box or a click is small, and holds other things too.
WHOLE_PHOTOS = Calibration(1.1, -0.5, 0.7, -1.0, 0.05, 0.02)
PARTS = Calibration(0.8, 0.0, 0.4, 0.0, 0.05, 0.01)

# How far a collection is expected to differ from those. Slopes and shares are fitted as their logs.
_IS_LOG = np.array([True, False, True, False, True, True])
_SPREADS = np.array([0.3, 1.0, 0.5, 1.5, 0.7, 0.7])
_BOUNDS = [(-3, 2), (-10, 10), (-3, 2), (-20, 10), (-8, -0.8), (-8, -1.2)]


def calibrated(
    default: Calibration, given: Floats, slips: Floats, confusions: Floats, *, classes: int
) -> Calibration:
    """The most probable one, by telling the fits of the given labels from those of the two kinds of decoys.

    This is noise-contrastive estimation: wrong labels are the given ones that fit as decoys do.
    """
    if not len(slips) or not len(confusions):
        return default
    groups = [fits[:: 1 + len(fits) // _MOST_FITS] for fits in (given, slips, confusions)]
    sizes = np.array([len(fits) for fits in groups])
    fits, group = np.concatenate(groups), np.repeat(np.arange(3), sizes)
    weight = min(_MOST_TRUSTED / sizes[0], 1)
    start = np.log(default, out=np.array(default), where=_IS_LOG)

    def unpacked(numbers: Floats) -> Calibration:
        return Calibration(*np.where(_IS_LOG, np.exp(numbers), numbers).tolist())

    def loss(numbers: Floats) -> float:
        tried = unpacked(numbers)
        # Where the given label is wrong, its decoy may happen to be right.
        lucky = (tried.slips + tried.confusions) / max(classes - 1, 1)
        mixtures = np.array([tried.shares, [lucky, 1 - lucky, 0], [lucky, 0, 1 - lucky]])
        ratios = tried.log_ratios(fits)
        odds = sizes[:, None] * mixtures @ np.exp(ratios - ratios.max(axis=0))
        surprise = np.log(odds.sum(axis=0) / odds[group, np.arange(len(fits))].clip(1e-300)).sum()
        return float(weight * surprise + (((numbers - start) / _SPREADS) ** 2).sum() / 2)

    return unpacked(minimize(loss, start, method="L-BFGS-B", bounds=_BOUNDS).x)
