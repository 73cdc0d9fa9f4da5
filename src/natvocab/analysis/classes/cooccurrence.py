"""Which classes are given to the same object: NV's co-occurrence graph (3.4), over final meanings."""

import numpy as np
import polars as pl

from natvocab.analysis.classes.numbering import point_classes
from natvocab.kernels import Ints, Longs, kernel
from natvocab.result import Result

# An object with more classes than this is a heap of things, and its pairs would be many and mean little.
_MOST_CLASSES = 100


def co_occurrence(result: Result) -> pl.DataFrame:
    """A row for each pair of classes, the commoner one first, with the `objects` that have both."""
    codes = result.codes
    met = _pairs(codes.object_starts, codes.by_object, point_classes(result), len(result.vocabulary))
    pairs, objects = np.unique(met, return_counts=True)
    order = np.argsort(-objects, kind="stable")
    classes = result.vocabulary.select("entity", "name")
    first, second = np.divmod(pairs[order], max(len(classes), 1))
    others = classes[second].select(pl.all().name.prefix("other_"))
    return classes[first].hstack(others).with_columns(objects=objects[order])


@kernel
def _pairs(object_starts: Longs, by_object: Longs, named: Ints, classes: int) -> Longs:
    """`lower * classes + higher` for every two classes of one object."""
    pairs = [np.int64(0) for _ in range(0)]  # tells Numba the type
    last_object, own = np.full(classes, -1), np.empty(classes, np.int64)
    for thing in range(len(object_starts) - 1):
        count = 0
        for place in range(object_starts[thing], object_starts[thing + 1]):
            found = named[by_object[place]]
            if found >= 0 and last_object[found] != thing:
                last_object[found], own[count] = thing, found
                count += 1
        for one in range(count if count <= _MOST_CLASSES else 0):
            for other in range(one):
                pairs.append(min(own[one], own[other]) * classes + max(own[one], own[other]))
    return np.array(pairs)
