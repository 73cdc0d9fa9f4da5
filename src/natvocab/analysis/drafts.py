"""A result's draft class list, with the counts that casting to it gives."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from natvocab.analysis.classes import classes_named
from natvocab.analysis.inputs import check_counts
from natvocab.arrays import Longs
from natvocab.classes.drafting import Steering, choose_classes
from natvocab.classes.reading import read_classes
from natvocab.errors import InputError
from natvocab.parts import summed
from natvocab.result import Tables
from natvocab.result.part import Part
from natvocab.settings import DEFAULT_ALPHA

# Unless told otherwise, a class needs one in this many of the objects, and never more than ten.
_ONE_IN, _MOST_NEEDED = 10_000, 10


def draft_classes(
    result: Tables,
    size: int,
    *,
    min_count: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    keep: Sequence[str] = (),
    bar: Sequence[str] = (),
    bar_under: Sequence[str] = (),
) -> pl.DataFrame:
    """A table of up to `size` classes to train on, which `classes=` takes as it is. Most objects come first.

    `keep` and `bar` are names or ids of classes, and `bar_under` bars all kinds of them too.
    """
    check_counts(size=size, min_count=1 if min_count is None else min_count)
    result, ontology = result.with_classes(None), result.ontology
    steering = Steering(
        *(
            ontology.rows(pl.Series(list(classes_named(result, one)), dtype=pl.String)).tolist()
            for one in (keep, bar, bar_under)
        )
    )
    if both := [entity for entity in steering.keep if entity in steering.bar]:
        name = ontology.entities["name"][both[0]]
        raise InputError(f"The class {name!r} is both kept and barred.\nChoose one of the two.")
    if len(steering.keep) > size:
        raise InputError(
            f"--size is {size}, but {len(steering.keep)} classes are kept.\nRaise it, or keep fewer."
        )

    counts = sum(map(_objects_by_entity, result.parts()), np.zeros(len(ontology.entities), np.int64))
    objects = Counter({entity: int(counts[entity]) for entity in np.flatnonzero(counts).tolist()})
    phrases = summed(map(_phrases, result.parts()), "entity", "phrase")
    least = min_count or min(objects.total() // _ONE_IN + 1, _MOST_NEEDED)
    chosen = choose_classes(
        objects, phrases, ontology, size=size, min_count=least, alpha=alpha, steering=steering
    )

    counted = result.with_classes(read_classes(chosen.with_columns(objects=0), ontology)).class_counts
    table = chosen.join(counted.select("name", "objects", "points", "gloss"), on="name")
    return table.select("name", "entity", "parent", "objects", "points", "folded", "gloss").sort(
        -pl.col("objects"), "name"
    )


def _objects_by_entity(part: Part) -> Longs:
    labels = part.ontology.rows(part.objects["entity"])
    return np.bincount(labels + 1, part.object_weights, len(part.ontology.entities) + 1)[1:].astype(np.int64)


def _phrases(part: Part) -> pl.DataFrame:
    weights = pl.lit(1, pl.Int64) if part.weights is None else part.weights
    points = part.phrases.to_frame().with_columns(entity=part.entity_rows, points=weights)
    return points.filter(pl.col("entity") >= 0).group_by("entity", "phrase").sum()
