"""Which classes are given to the same object: NV's co-occurrence graph (3.4), over final meanings."""

import numpy as np
import polars as pl

from natvocab.analysis.tallies import tallies
from natvocab.result import Result


def co_occurrence(result: Result) -> pl.DataFrame:
    """A row for each pair of classes, the commoner one first, with the `objects` that have both."""
    pairs, objects = np.unique(tallies(result).pairs, return_counts=True)
    order = np.argsort(-objects, kind="stable")
    classes = result.vocabulary.select("entity", "name")
    first, second = np.divmod(pairs[order], max(len(classes), 1))
    others = classes[second].select(pl.all().name.prefix("other_"))
    return classes[first].hstack(others).with_columns(objects=objects[order])
