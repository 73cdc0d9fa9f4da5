"""One section of the report, as the JSON that report.js draws."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from natvocab.analysis.catalog import Analysis, flag
from natvocab.analysis.classes.numbering import class_parents
from natvocab.analysis.classes.reduction import reduced, settled
from natvocab.analysis.display import shown
from natvocab.analysis.inputs import READERS
from natvocab.report.charts import chart
from natvocab.result import Result
from natvocab.settings import DEFAULT_ALPHA

_ROWS = 100
_MOST_CURVES = 4
_CHART_SAYS_IT_ALL = ("frequency", "frontier", "placement", "name-counts", "agreement")


def section_of(
    result: Result, analysis: Analysis, defaults: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Any]:
    """Empty where the table is, and for a frontier of one point."""
    own = {**defaults, **analysis.own(options)}
    if "sizes" in own:
        own["sizes"] = sorted(own["sizes"])[:_MOST_CURVES]
    if analysis.name == "frontier" and options.get("sizes"):
        own.setdefault("size", min(options["sizes"]))
    section: dict[str, Any] = {
        "name": analysis.name,
        "title": analysis.title,
        "paper": analysis.paper,
        "summary": analysis.summary,
        "command": _invocation(analysis, own),
    }
    if analysis.name == "reduce":
        return section | {"slider": _slider(result, own, options.get("sizes", ()))}
    table = analysis.run(result, own)
    if len(table) < (2 if analysis.name == "frontier" else 1):
        return {}
    if analysis.name == "hierarchy":
        return section | {"tree": _tree(result)}
    if analysis.has_plot and (spec := chart(analysis.name, table))["data"]["values"]:
        section["chart"] = spec
    if analysis.name not in _CHART_SAYS_IT_ALL:
        section["table"] = shown(analysis, table, rows=_ROWS)._asdict()
    return section


def _slider(result: Result, options: Mapping[str, Any], asked: Sequence[int]) -> dict[str, Any]:
    """The exact best vocabulary at each stop."""
    alpha = float(options.get("alpha", DEFAULT_ALPHA))
    wanted = options.get("size", min(asked, default=None))
    start, keep, bar = settled(result, wanted, options.get("keep", ()), options.get("bar", ()))
    most = len(result.vocabulary) - len(bar)
    sizes = sorted({start, *asked, *(size for size in _usual_stops(most) if len(keep) <= size <= most)})
    stops = []
    for size in sizes:
        best = reduced(result, size=size, alpha=alpha, keep=keep, bar=bar)
        classes = best.table["name", "points", "cast_points"].sort(
            "cast_points", descending=True, maintain_order=True
        )
        scores = {"coverage": round(best.coverage, 5), "specificity": round(best.specificity, 5)}
        stops.append({"size": size, "alpha": alpha, **scores, **classes.to_dict(as_series=False)})
    return {"stops": stops, "start": sizes.index(start)}


def _tree(result: Result) -> dict[str, list[Any]]:
    gloss = pl.col("gloss").str.slice(0, 120)
    tree = result.vocabulary.select("name", "entity", "points", "total_points", gloss)
    return tree.with_columns(parent=class_parents(result)).to_dict(as_series=False)


def _usual_stops(classes: int) -> Iterable[int]:
    """A stop costs a reduction, so a large vocabulary gets fewer and `build` stays quick."""
    if classes < 20:
        return range(1, classes + 1)
    if classes < 2_000:
        return (5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 150, 200, 300, 400, 600)
    return (10, 20, 40, 80, 200, 600)


def _invocation(analysis: Analysis, options: Mapping[str, Any]) -> str:
    """What gives the whole table. A file's path is no part of the report."""
    words = [analysis.invocation, "DIR"]
    for name, value in sorted(options.items()):
        if name in READERS:
            words.append(f"{flag(name)} FILE")
        elif value is True:
            words.append(flag(name))
        elif (name, value) != ("alpha", DEFAULT_ALPHA) and (analysis.name, name) != ("reduce", "size"):
            values = value if isinstance(value, list | tuple) else [value]
            words += [f"{flag(name)} {shlex.quote(str(each))}" for each in values]
    return " ".join(words)
