"""report.html: one file with the template, the plotting library, and each section's rows as JSON."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from natvocab import __version__
from natvocab.analysis.catalog import ANALYSES, Analysis, find, flag
from natvocab.analysis.classes import checked_choice, reduced
from natvocab.analysis.crowd import annotator_rows, tallies
from natvocab.analysis.display import shown
from natvocab.analysis.inputs import READERS
from natvocab.analysis.lookups import class_parents
from natvocab.errors import InputError
from natvocab.formats import INPUT_COLUMNS
from natvocab.report.charts import chart, plot
from natvocab.result import Tables
from natvocab.settings import DEFAULT_ALPHA

__all__ = ["chart", "plot", "render_report"]


_HERE = Path(__file__).parent

# `points` and `objects` have no section, as the files have them, and `scores` none, as the slider shows it.
CHAPTERS = {
    "Vocabulary": ("reduce", "frontier", "hierarchy", "frequency"),
    "Predefined vocabularies": ("compare", "placement", "missed", "coarse", "precision", "mapping"),
    "Annotators": ("annotators", "agreement", "specialists", "word-choice"),
    "Words": ("funnel", "doubtful", "discovered", "co-occurrence"),
    "Naming": ("naming", "statistics", "top-names", "name-counts", "responses",
               "relations", "variation", "variants"),
    "Objects and models": ("prune", "sample", "evaluate", "verdicts"),
}  # fmt: skip

# With fewer answers an object than this, nobody can tell which name people prefer (MN 3).
_ANSWERS_FOR_NAMING = 3
_MOST_GROUPS = 25
_FRONTIER_POINTS = 12
_ROWS = 100
_MOST_CURVES = 4
_CHART_SAYS_IT_ALL = ("frequency", "frontier", "placement", "name-counts", "agreement")


def render_report(result: Tables, *, include: Collection[str] = (), **options: Any) -> str:
    """report.html, with the analyses that the result supports, that have their files, or are in `include`.

    An option goes to each analysis that takes it; with `include`, only to those of the same commands.
    The page depends on the result and the options alone.
    """
    if unknown := set(options).difference(*(analysis.options for analysis in ANALYSES.values())):
        raise InputError(f"No analysis takes the option {min(unknown)}.\nCheck its spelling.")
    chosen = _supported(result)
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
            _section_of(result, ANALYSES[name], chosen[name], given[name]) for name in names if name in chosen
        ]
        if any(sections):
            chapters.append({"title": title, "sections": list(filter(None, sections))})
    counts = {name: count for name, count in result.summary["counts"].items() if name != "rejected"}
    return _page(counts=counts, version=__version__, method=result.settings.method, chapters=chapters)


def _page(**content: object) -> str:
    """Each slot of the template is `data`, or names a file to put there."""
    # With every "<" escaped, typed text cannot end the script element that holds it.
    data = msgspec.json.encode(content).decode().replace("<", "\\u003c")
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


def _supported(result: Tables) -> dict[str, dict[str, Any]]:
    """The analyses that need nothing but this result, each with its options. Some may give no rows."""
    if not result.mark_count:
        return {}
    counted, filled = tallies(result), result.filled_columns
    names = ["funnel", "hierarchy", "doubtful", "discovered", "co-occurrence"]
    if len(result.vocabulary) > 1:
        names += ["reduce", "frequency"]
    if len(counted.by_annotator) > 1:
        names += ["annotators", "specialists"]
    if int(counted.by_annotator["images"].sum()) > counted.images:
        names.append("agreement")
        if int(counted.by_annotator["answers"].sum()) >= _ANSWERS_FOR_NAMING * counted.objects:
            names += CHAPTERS["Naming"]
            if "flag" in filled or "reference" in filled:
                names.append("prune")
    if "x_min" in filled:
        names.append("sample")

    chosen: dict[str, dict[str, Any]] = {name: {} for name in names}
    if "reduce" in chosen:
        chosen["frontier"] = {"top": _FRONTIER_POINTS}
    columns = _grouping_columns(result)
    if of_annotators := [name for name, is_of_annotators in columns.items() if is_of_annotators]:
        chosen["word-choice"] = chosen["discovered"] = {"by": of_annotators[0]}
    if "naming" in chosen:
        by = {"by": "domain" if "domain" in columns else next(iter(columns))} if columns else {}
        chosen |= {"naming": {"std": True, **by}, "statistics": by, "top-names": by}
    return chosen


def _grouping_columns(result: Tables) -> dict[str, bool]:
    """The attributes with a few values, each with whether every annotator has just one of them."""
    names = sorted(set(result.filled_columns) - set(INPUT_COLUMNS))
    values: dict[str, dict[Any, int]] = {name: {} for name in names}  # numbered as they come
    # Each annotator's lowest and highest number.
    people = len(tallies(result).by_annotator)
    lowest, highest = (
        {name: np.full(people, start, np.int8) for name in names} for start in (_MOST_GROUPS, 0)
    )
    for part in result.parts() if names else ():
        for name, known in list(values.items()):
            # Renamed, since Polars would read a name like ^a$ as a pattern.
            column = part.marks_with(name).to_series().alias("cells")
            for value in column.unique().head(_MOST_GROUPS + 1):
                known.setdefault(value, len(known))
            if len(known) > _MOST_GROUPS:
                del values[name]
                continue
            numbers = column.replace_strict(known, return_dtype=pl.Int8).to_numpy()
            annotator = annotator_rows(result, part).to_numpy()[part.codes.annotator]
            np.minimum.at(lowest[name], annotator, numbers)
            np.maximum.at(highest[name], annotator, numbers)
    return {name: np.array_equal(lowest[name], highest[name]) for name in values if len(values[name]) > 1}


def _section_of(
    result: Tables, analysis: Analysis, defaults: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Any]:
    """The JSON that report.js draws. It is empty if the table is, or if a frontier has only one point."""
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
    table = analysis.parts(result, own)
    if sum(table.heights) < (2 if analysis.name == "frontier" else 1):
        return {}
    if analysis.name == "hierarchy":
        return section | {"tree": _tree(result)}
    if analysis.has_plot and (spec := chart(analysis.name, table))["data"]["values"]:
        section["chart"] = spec
    if analysis.name not in _CHART_SAYS_IT_ALL:
        section["table"] = shown(analysis, table, rows=_ROWS)._asdict()
    return section


def _slider(result: Tables, options: Mapping[str, Any], asked: Sequence[int]) -> dict[str, Any]:
    """The best vocabulary of each size at which the size slider stops."""
    alpha = float(options.get("alpha", DEFAULT_ALPHA))
    wanted = options.get("size", min(asked, default=None))
    start, keep, bar = checked_choice(result, wanted, options.get("keep", ()), options.get("bar", ()))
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


def _tree(result: Tables) -> dict[str, list[Any]]:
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
    """The command that gives the whole table. Files show as FILE, so that no path gets into the report."""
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
