"""The page: a template, the plotting library, and every section's rows as JSON, in one file."""

import json
import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from natvocab import __version__
from natvocab.analysis.catalog import ANALYSES, Analysis, find, flag
from natvocab.analysis.classes import class_parents, default_size
from natvocab.analysis.common import as_tuple
from natvocab.analysis.display import shown
from natvocab.analysis.lists import READERS
from natvocab.errors import InputError
from natvocab.report.charts import chart
from natvocab.report.contents import CHAPTERS, supported
from natvocab.result import Result
from natvocab.settings import DEFAULT_ALPHA

_HERE = Path(__file__).parent
_ROWS = 100
_MOST_CURVES = 4
_CHART_SAYS_IT_ALL = ("frequency", "frontier", "placement", "name-counts", "agreement")


def render_report(result: Result, *, include: Collection[str] = (), **options: Any) -> str:
    """report.html, with the analyses that the result supports, that have their files, or are in `include`.

    An option goes to each analysis that takes it; with `include`, only to those of the same commands.
    The page depends on the result and the options alone.
    """
    if unknown := set(options).difference(*(analysis.options for analysis in ANALYSES.values())):
        raise InputError(f"No analysis takes the option {min(unknown)}.\nCheck its spelling.")
    chosen = supported(result)
    chosen |= {
        name: {}
        for name, analysis in ANALYSES.items()
        if name not in chosen and _is_asked_for(analysis, include, options)
    }
    commands = {_command_of(find(name)) for name in include}
    given = {
        name: options if not include or _command_of(ANALYSES[name]) in commands else {} for name in chosen
    }
    chapters = []
    for title, names in CHAPTERS.items():
        sections = [
            _section(result, ANALYSES[name], chosen[name], given[name]) for name in names if name in chosen
        ]
        if any(sections):
            chapters.append({"title": title, "sections": list(filter(None, sections))})
    counts = {name: count for name, count in result.summary["counts"].items() if name != "rejected"}
    content = {
        "counts": counts,
        "version": __version__,
        "method": result.settings.method,
        "chapters": chapters,
    }
    # With no "<" in it, typed text cannot end the script element that holds it.
    data = json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    template = (_HERE / "page" / "report.html").read_text(encoding="utf-8")
    return re.sub(
        r"\{\{ (\S+) \}\}",
        lambda slot: data if slot[1] == "data" else (_HERE / slot[1]).read_bytes().decode(),
        template,
    )


def _command_of(analysis: Analysis) -> str:
    return analysis.invocation.partition(" --table")[0]


def _is_asked_for(analysis: Analysis, include: Collection[str], options: Mapping[str, Any]) -> bool:
    has_its_files = set(analysis.required) <= set(options) and bool(set(analysis.required) & set(READERS))
    return has_its_files or analysis.name in include


def _section(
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
        return section | _slider(result, own, options.get("sizes", ()))
    table = analysis.run(result, own)
    if len(table) < (2 if analysis.name == "frontier" else 1):
        return {}
    if analysis.name == "hierarchy":
        tree = table.select(
            "name",
            "entity",
            "points",
            "total_points",
            pl.col("gloss").str.slice(0, 120),
            parent=class_parents(result),
        )
        return section | {"tree": tree.to_dict(as_series=False)}
    if analysis.has_plot and (spec := chart(analysis.name, table))["data"]["values"]:
        section["chart"] = spec
    if analysis.name not in _CHART_SAYS_IT_ALL:
        section["table"] = shown(analysis, table, rows=_ROWS)._asdict()
    return section


def _slider(result: Result, options: Mapping[str, Any], asked: Iterable[int]) -> dict[str, Any]:
    """The exact best vocabulary at each stop."""
    fewest, barred = (len(set(as_tuple(options.get(name, ())))) for name in ("keep", "bar"))
    most = len(result.vocabulary) - barred
    start = options.get("size") or min(asked, default=default_size(result, fewest, barred))
    sizes = sorted({start, *asked, *(size for size in _usual_stops(most) if fewest <= size <= most)})
    stops = []
    for size in sizes:
        table, scores = (
            ANALYSES[name].run(result, {**options, "size": size}) for name in ("reduce", "scores")
        )
        table = table.sort("cast_points", descending=True, maintain_order=True)
        stops.append(
            scores.row(0, named=True) | table.select("name", "points", "cast_points").to_dict(as_series=False)
        )
    return {"slider": {"stops": stops, "start": sizes.index(start)}}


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
        if name in READERS or value is True:
            words.append(flag(name) + " FILE" * (name in READERS))
        elif (name, value) != ("alpha", DEFAULT_ALPHA) and (analysis.name, name) != ("reduce", "size"):
            values = value if isinstance(value, list | tuple) else [value]
            words += [f"{flag(name)} {shlex.quote(str(each))}" for each in values]
    return " ".join(words)
