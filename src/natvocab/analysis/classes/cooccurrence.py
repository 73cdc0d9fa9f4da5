"""Which classes are given to the same object: NV's co-occurrence graph (3.4), over final meanings."""

import numpy as np
import polars as pl

from natvocab.analysis.classes.numbering import point_classes
from natvocab.analysis.classes.pairs import pairs_within
from natvocab.result import Result

# An object with more classes than this is a heap of things, and its pairs would be many and mean little.
_MOST_CLASSES = 100


def co_occurrence(result: Result) -> pl.DataFrame:
    """A row for each pair of classes, the commoner one first, with the `objects` that have both."""
    classes, codes = result.vocabulary.select("entity", "name"), result.codes
    met = pairs_within(
        codes.object_starts, point_classes(result)[codes.by_object], len(classes), _MOST_CLASSES
    )
    pairs, objects = np.unique(met, return_counts=True)
    order = np.argsort(-objects, kind="stable")
    first, second = np.divmod(pairs[order], max(len(classes), 1))
    others = classes[second].select(pl.all().name.prefix("other_"))
    table: pl.DataFrame = classes[first].hstack(others)
    return table.with_columns(objects=objects[order])
