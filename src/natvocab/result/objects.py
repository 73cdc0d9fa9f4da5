"""One row for each object: its place, its consensus label and the names it was given."""

import numpy as np
import polars as pl

from natvocab.disambiguate.consensus import consensus
from natvocab.kernels import Ints
from natvocab.marks import BOX
from natvocab.ontology import Ontology
from natvocab.result.codes import NO_NAME, Codes
from natvocab.result.points import entity_columns


def objects_table(points: pl.DataFrame, codes: Codes, entity: Ints, ontology: Ontology) -> pl.DataFrame:
    """`points` is in canonical order."""
    thing, annotator, by_object, starts = codes.thing, codes.annotator, codes.by_object, codes.object_starts
    by_annotator = np.argsort(thing << 31 | annotator, kind="stable")
    label, support = consensus(starts, annotator[by_annotator], entity[by_annotator], ontology.graph.parent)
    is_new_voter = np.diff((thing << 31 | annotator)[by_annotator], prepend=-1) != 0

    def total(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, starts[:-1]) if len(values) else values

    def mean(name: str) -> pl.Series:
        values = points[name].to_numpy()[by_object]
        is_known = ~np.isnan(values)
        means = pl.Series(name, total(np.where(is_known, values, 0))) / pl.Series(
            total(is_known.astype(np.int64))
        )
        return means.round(5).fill_nan(None)

    return pl.DataFrame(
        [
            *points.select("image", "object")[by_object[starts[:-1]]],
            mean("x"),
            mean("y"),
            *entity_columns(label, ontology),
            pl.Series("support", support.round(3)),
            pl.Series("annotators", total(is_new_voter.astype(np.int64))),
            pl.Series("points", np.diff(starts)),
            _names(codes),
            *(mean(name) for name in BOX if name in points),
        ]
    )


def _names(codes: Codes) -> pl.Series:
    """Each object's strings, lower-cased, most given first: `dog (3); puppy`."""
    thing, name, names, starts = codes.thing, codes.name, codes.names, codes.object_starts
    is_answer = name != NO_NAME
    pairs, times = np.unique((thing << 31 | name)[is_answer], return_counts=True)
    order = np.argsort(pairs >> 31 << 31 | (2**31 - 1 - times), kind="stable")
    pairs, times = pairs[order], times[order]
    suffixes = pl.Series(["", "", *(f" ({count})" for count in range(2, times.max(initial=1) + 1))])
    listed = pl.DataFrame(
        {"thing": pairs >> 31, "names": names.gather(pairs & (2**31 - 1)) + suffixes.gather(times)}
    )
    joined = (
        listed.set_sorted("thing").group_by("thing", maintain_order=True).agg(pl.col("names").str.join("; "))
    )
    place = np.full(len(starts) - 1, len(joined))
    place[joined["thing"].to_numpy()] = np.arange(len(joined))
    return joined["names"].extend_constant(None, 1).gather(place)
