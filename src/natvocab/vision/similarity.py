"""The patches that look most like others."""

import numpy as np

from natvocab.arrays import Longs
from natvocab.vision.features import Features, Vectors, unit

_CHUNK = 8_192


def most_similar(asked: Features, among: Features, *, top: int) -> tuple[Longs, Vectors]:
    """For each asked patch, the rows of the `top` nearest by cosine, nearest first, and their cosines."""
    ours = unit(asked.last_layer)
    rows, cosines = np.empty((len(ours), 0), np.int64), np.empty((len(ours), 0), np.float32)
    for first in range(0, len(among), _CHUNK):
        theirs = unit(among[first : first + _CHUNK].last_layer)
        rows = np.hstack([rows, np.tile(first + np.arange(len(theirs)), (len(ours), 1))])
        cosines = np.hstack([cosines, ours @ theirs.T])
        best = np.argsort(-cosines, axis=1, kind="stable")[:, :top]
        rows, cosines = np.take_along_axis(rows, best, axis=1), np.take_along_axis(cosines, best, axis=1)
    return rows, cosines
