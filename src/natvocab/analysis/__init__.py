"""The analyses of Pont-Tuset et al. 2019 (NV) and Silberer et al. 2020 (MN), each from a result to a table.

>>> from natvocab import analysis, load
>>> analysis.naming(load("out"), by="domain")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from natvocab.analysis.catalog import ANALYSES
from natvocab.errors import naming_arguments

if TYPE_CHECKING:
    from natvocab.analysis.classes import (
        cast_objects,
        cast_points,
        class_frequency,
        co_occurrence,
        co_occurrence_graph,
        doubtful_strings,
        frontier,
        funnel,
        hierarchy,
        hierarchy_graph,
        reduce,
        scores,
    )
    from natvocab.analysis.comparison import compare, mapping, missed, placement, precision_recall, too_coarse
    from natvocab.analysis.crowd import (
        annotators,
        classes_per_image,
        discovered_words,
        specialists,
        word_choice,
    )
    from natvocab.analysis.evaluation import evaluate, verdicts
    from natvocab.analysis.lexical import relations, variants, variation
    from natvocab.analysis.objects import prune, sample
    from natvocab.analysis.responses import name_counts, naming, response_sets, statistics, top_names

__all__ = [
    "ANALYSES", "annotators", "cast_objects", "cast_points", "class_frequency", "classes_per_image",
    "co_occurrence", "co_occurrence_graph", "compare", "discovered_words", "doubtful_strings", "evaluate",
    "frontier", "funnel", "hierarchy", "hierarchy_graph", "mapping", "missed", "name_counts", "naming",
    "placement", "precision_recall", "prune", "reduce", "relations", "response_sets", "sample", "scores",
    "specialists", "statistics", "too_coarse", "top_names", "variants", "variation", "verdicts",
    "word_choice",
]  # fmt: skip

# Imported on first use, so that `natvocab --help` can read the catalog without Polars and Numba.
_HOMES = {analysis.function: analysis.home for analysis in ANALYSES.values()}
_HOMES |= dict.fromkeys(("co_occurrence_graph", "hierarchy_graph"), "classes")


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'natvocab.analysis' has no attribute {name!r}")
    return naming_arguments(getattr(import_module(f"natvocab.analysis.{_HOMES[name]}"), name))


def __dir__() -> list[str]:
    return __all__
