"""Ways to hold images out, from mild to harsh.

Photos come in series: the same shelf, the same day. Holding out single images leaves their twins behind,
and promises a precision that new photos do not get. So whole groups of look-alikes are held out too.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from natvocab.arrays import Ints, Longs
from natvocab.vision.features import Vectors
from natvocab.vision.points import rows_by_value

_FOLDS = 5
_LOOK_ALIKE_GROUPS = (5, 3)  # a kind's images are split into so many groups, each a fold
# The first two splits are at random, and the others by look.
MILD_SPLITS, HARSH_SPLITS = (0, 1), (1, 2, 3)


def image_folds(looks: Vectors, kind: Ints, image: Ints) -> Longs:
    """Each example's fold in each split. An image's examples go with its first."""
    _, firsts, image_of = np.unique(image, return_index=True, return_inverse=True)
    folds = np.zeros((len(MILD_SPLITS) + len(_LOOK_ALIKE_GROUPS), len(firsts)), np.int64)
    shuffler = np.random.default_rng(0)
    for turn, rows in enumerate(rows_by_value(kind[firsts]).values()):
        for split in MILD_SPLITS:
            folds[split, rows] = (shuffler.permutation(len(rows)) + turn) % _FOLDS
        tree = ward(looks[firsts[rows]]) if len(rows) > 1 else None
        for split, count in enumerate(_LOOK_ALIKE_GROUPS, start=len(MILD_SPLITS)):
            groups = 0 if tree is None else fcluster(tree, count, "maxclust") - 1
            folds[split, rows] = shuffler.permutation(count)[groups]
    return folds[:, image_of]
