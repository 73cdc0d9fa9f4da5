"""Which analyses a result can support, and the options that they get when nobody chose any."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from natvocab.formats import INPUT_COLUMNS
from natvocab.result import Result
from natvocab.result.codes import NO_NAME

# Every point, object or prediction is in the files, and the size slider has the scores.
CHAPTERS = {
    "Vocabulary": ("reduce", "frontier", "hierarchy", "frequency"),
    "Predefined vocabularies": ("compare", "placement", "missed", "coarse", "precision", "mapping"),
    "Annotators": ("annotators", "agreement", "specialists", "word-choice"),
    "Words": ("funnel", "doubtful", "discovered", "co-occurrence"),
    "Naming": ("naming", "statistics", "top-names", "name-counts", "responses",
               "relations", "variation", "variants"),
    "Objects and models": ("prune", "sample", "evaluate", "verdicts"),
}  # fmt: skip

# MN 3: with the one to three answers an object of earlier data sets, a preferred name cannot be told.
_ANSWERS_FOR_NAMING = 3
_MOST_GROUPS = 25
_FRONTIER_POINTS = 12


def supported(result: Result) -> dict[str, dict[str, Any]]:
    """The analyses that need nothing but this result, each with its options. Empty tables go later."""
    if result.marks.is_empty():
        return {}
    codes = result.codes
    names = ["funnel", "hierarchy", "doubtful", "discovered", "co-occurrence"]
    if len(result.vocabulary) > 1:
        names += ["reduce", "frequency"]
    if len(codes.annotators) > 1:
        names += ["annotators", "specialists"]
    firsts = np.repeat(codes.annotator[codes.image_starts[:-1]], np.diff(codes.image_starts))
    if (codes.annotator != firsts).any():
        names.append("agreement")
        if np.count_nonzero(codes.name != NO_NAME) >= _ANSWERS_FOR_NAMING * (len(codes.object_starts) - 1):
            names += CHAPTERS["Naming"]
            if result.marks["flag"].count() or result.marks["reference"].count():
                names.append("prune")
    if result.marks["x_min"].count():
        names.append("sample")

    chosen: dict[str, dict[str, Any]] = {name: {} for name in names}
    if "reduce" in chosen:
        chosen["frontier"] = {"top": _FRONTIER_POINTS}
    columns = dict(_grouping_columns(result))
    if of_annotators := [name for name, is_of_annotators in columns.items() if is_of_annotators]:
        chosen["word-choice"] = chosen["discovered"] = {"by": of_annotators[0]}
    if "naming" in chosen:
        by = {"by": "domain" if "domain" in columns else next(iter(columns))} if columns else {}
        chosen |= {"naming": {"std": True, **by}, "statistics": by, "top-names": by}
    return chosen


def _grouping_columns(result: Result) -> Iterator[tuple[str, bool]]:
    """The attributes with a few values, each with whether every annotator has just one of them."""
    annotator = result.codes.annotator
    for name in sorted(set(result.marks.columns) - set(INPUT_COLUMNS)):
        column = result.marks[name].alias("cells")  # its own name could pass for a pattern
        if 1 < column.n_unique() <= _MOST_GROUPS:
            some_mark = np.zeros(len(result.codes.annotators), np.int64)
            some_mark[annotator] = np.arange(len(annotator))
            yield name, column.equals(column.gather(some_mark[annotator]))
