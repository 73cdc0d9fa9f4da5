"""The loop behind `co_occurrence`. It imports little, since a change to any import compiles it again."""

import numpy as np

from natvocab.arrays import Ints, Longs
from natvocab.kernels import kernel


@kernel
def pairs_within(starts: Longs, named: Ints, classes: int, most: int) -> Longs:
    """`lower * classes + higher` for every two classes of one object, unless it has over `most`."""
    pairs = [np.int64(0) for _ in range(0)]  # tells Numba the type
    last_object, own = np.full(classes, -1), np.empty(classes, np.int64)
    for thing in range(len(starts) - 1):
        count = 0
        for mark in range(starts[thing], starts[thing + 1]):
            if named[mark] >= 0 and last_object[named[mark]] != thing:
                last_object[named[mark]], own[count] = thing, named[mark]
                count += 1
        for one in range(count if count <= most else 0):
            for other in range(one):
                pairs.append(min(own[one], own[other]) * classes + max(own[one], own[other]))
    return np.array(pairs)
