"""Each plot once, as a Vega-Lite specification that carries its rows."""

from collections.abc import Callable
from typing import Any

import polars as pl

from natvocab.analysis.common import fit_for_xml
from natvocab.errors import InputError

Spec = dict[str, Any]

_INK, _MUTED, _GRID = "#1d2733", "#5b6776", "#e9edf2"
_BLUE, _ORANGE, _TEAL, _RED, _GREY = "#2f6fd0", "#e8912d", "#1f9e89", "#d1495b", "#a9b4c2"
_THEME = {
    "font": "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "mark": {"color": _BLUE, "tooltip": True},
    "text": {"color": _INK, "fontSize": 12},
    "title": {"anchor": "start", "color": _INK, "fontSize": 16, "subtitleColor": _MUTED, "offset": 14},
    "axis": {
        "labelColor": _MUTED, "labelFontSize": 12, "labelLimit": 150, "labelPadding": 6,
        "ticks": False, "domain": False, "gridColor": _GRID,
        "titleColor": _MUTED, "titleFontSize": 12, "titleFontWeight": "normal", "titlePadding": 8,
    },
    "axisQuantitative": {"tickCount": 6},
    "axisXQuantitative": {"tickCount": {"expr": "clamp(round(width / 80), 2, 8)"}},
    "axisBand": {"labelColor": _INK},
    "legend": {"orient": "top", "title": None, "labelColor": _INK, "labelFontSize": 12,
               "columns": {"expr": "width < 420 ? 2 : 0"}},
    "range": {"category": [_BLUE, _ORANGE, _TEAL, _RED, "#8a63d2", "#7a8699"]},
}  # fmt: skip
_MOST_BARS = 12
_MOST_DOTS = 1_500


def chart(name: str, table: pl.DataFrame) -> Spec:
    """The specification for an analysis's table. It has no width, which the page or the file sets."""
    if name not in CHARTS:
        raise InputError(f"The table {name} has no plot.\nThese have: {', '.join(CHARTS)}.")
    rows, spec = CHARTS[name](table)
    frame = {"autosize": {"type": "fit-x", "contains": "padding"}, "height": 280, "config": _THEME}
    if "row_height" in spec:
        frame["height"] = spec.pop("row_height") * max(rows[spec["encoding"]["y"]["field"]].n_unique(), 1)
    return frame | spec | {"data": {"values": fit_for_xml(rows).to_dicts()}}


def _number(field: str, title: str | None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def _share(field: str, title: str | None, **more: Any) -> Spec:
    return _number(field, title, axis={"format": ".0%"}, **more)


def _count(field: str, title: str) -> Spec:
    return _number(field, title, axis={"tickMinStep": 1})


def _logarithm(counts: pl.Series, title: str) -> Spec:
    steps = (1,) if (counts >= 100).any() else (1, 2, 5)
    ticks = [step * 10**power for power in range(10) for step in steps]
    return _number(
        counts.name, title, scale={"type": "log", "nice": False, "padding": 8}, axis={"values": ticks}
    )


def _label(field: str, **more: Any) -> Spec:
    """In the table's order."""
    return {"field": field, "type": "nominal", "title": None, "sort": None, **more}


def _bars(label: str, value: Spec, written: str) -> Spec:
    text = {"text": {"field": value["field"], "format": written}}
    return {
        "row_height": 26,
        "encoding": {"y": _label(label), "x": value},
        "layer": [
            {"mark": {"type": "bar", "cornerRadiusEnd": 3, "height": {"band": 0.75}}},
            {"mark": {"type": "text", "align": "left", "dx": 5}, "encoding": text},
        ],
    }


def _stacked(label: Spec, parts: dict[str, str], title: str) -> Spec:
    """`parts` has each column of shares with its colour."""
    colours = {"domain": list(parts), "range": list(parts.values())}
    return {
        "row_height": 32,
        "transform": [
            {"fold": list(parts), "as": ["part", "share"]},
            {"window": [{"op": "row_number", "as": "place"}]},
        ],
        "mark": {"type": "bar", "height": {"band": 0.75}},
        "encoding": {
            "y": label,
            "x": _share("share", title, scale={"domain": [0, 1]}),
            "color": _label(
                "part",
                scale=colours,
                legend={"labelExpr": "replace(datum.label, '_', ' ')", "columnPadding": 6},
            ),
            "order": {"field": "place"},
            "tooltip": [{"field": "part"}, {"field": "share", "format": ".1%"}],
        },
    }


def _dots_with_names(name: str, *, where: str) -> list[Spec]:
    only = [{"filter": where}]
    return [
        {
            "transform": only,
            "mark": {
                "type": "point",
                "shape": "diamond",
                "filled": True,
                "size": 150,
                "opacity": 1,
                "color": _RED,
            },
        },
        {"transform": only, "mark": {"type": "text", "dy": 17}, "encoding": {"text": {"field": name}}},
    ]


def _funnel(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    parts = {"unambiguous": _BLUE, "ambiguous": _ORANGE, "unrecognized": _RED}
    return table, _stacked(_label("after"), parts, "Answers after the step")


def _frequency(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    points, rank = pl.col("points"), pl.col("rank")
    # Inside a run of equal counts the line is straight.
    bends = points.ne_missing(points.shift(1)) | points.ne_missing(points.shift(-1))
    rows = table.select("vocabulary", "rank", "points", is_last=rank == rank.max().over("vocabulary"))
    colours = _label("vocabulary", scale={"range": [_GREY, _BLUE, _ORANGE, _TEAL, _RED]})
    return rows.filter(bends | pl.col("is_last")), {
        "encoding": {
            "x": _logarithm(rows["rank"], "Class, by rank"),
            "y": _logarithm(rows["points"], "Points"),
            "color": colours,
        },
        "layer": [
            {"mark": {"type": "line", "strokeWidth": 2}},
            {
                "transform": [{"filter": "datum.is_last"}],
                "mark": {"type": "circle", "size": 90, "opacity": 1},
            },
        ],
    }


def _agreement(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    return table, _bars("agreement", _number("classes_per_image", "Classes per image"), ".1f")


def _co_occurrence(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = table.head(_MOST_BARS).select("objects", pair=pl.format("{} + {}", "name", "other_name"))
    return rows.unique("pair", keep="first", maintain_order=True), _bars(
        "pair", _count("objects", "Objects"), ","
    )


def _specialists(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = table.select("name", "annotator", "points", "specific", "kinds", "score")
    rows = rows.sort("points", descending=True, maintain_order=True).head(_MOST_DOTS)
    habits = {"more specific": _BLUE, "like peers": _GREY, "more general": _ORANGE}
    habit = "['{}', '{}', '{}'][datum.score > 3 ? 0 : datum.score < -3 ? 2 : 1]".format(*habits)
    return rows, {
        "row_height": 30,
        "transform": [{"calculate": habit, "as": "habit"}],
        "mark": {"type": "circle", "opacity": 0.5},
        "encoding": {
            "y": _label("name", axis={"grid": True, "labelPadding": 14}),
            "x": _share(
                "specific", "Points that name a kind (a dot is an annotator)", scale={"domain": [0, 1]}
            ),
            "size": _number("points", None, scale={"range": [20, 450]}, legend=None),
            "color": _label("habit", scale={"domain": list(habits), "range": list(habits.values())}),
            "tooltip": [{"field": name} for name in ("annotator", "points", "kinds")],
        },
    }


def _annotators(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    kind = pl.when("likely_spam").then(pl.lit("likely spam")).otherwise(pl.lit("annotator"))
    rows = (
        table.drop_nulls("agreement")
        .head(_MOST_DOTS)
        .select("annotator", "answers", "exhaustiveness", "agreement", kind=kind)
    )
    whole = {"domain": [0, 1], "padding": 10}
    across = _share("exhaustiveness", "Exhaustiveness: peers' objects also marked", scale=whole)
    if rows["exhaustiveness"].n_unique() == 1:  # as when everyone names the same given objects
        across = _logarithm(rows["answers"], "Answers")
    return rows, {
        "mark": {"type": "circle", "opacity": 0.55},
        "encoding": {
            "x": across,
            "y": _share("agreement", "Agreement: answers that a peer backs", scale=whole),
            "size": _number("answers", None, scale={"range": [40, 220]}, legend=None),
            "color": _label("kind", scale={"domain": ["annotator", "likely spam"], "range": [_BLUE, _RED]}),
            "tooltip": [{"field": "annotator"}, {"field": "answers"}],
        },
    }


_PLANE = {
    "x": _share("coverage", "Coverage", scale={"zero": False, "padding": 36, "nice": False}),
    "y": _share("specificity", "Specificity", scale={"zero": False, "padding": 28, "nice": False}),
}
_CURVE = {"type": "line", "strokeWidth": 2.5, "point": {"size": 28}}


def _frontier(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = table.select("coverage", "specificity", vocabulary=pl.format("natural {}", "size"))
    return rows, {"mark": _CURVE, "encoding": _PLANE | {"color": _label("vocabulary")}}


def _placement(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    curves = {
        "transform": [{"filter": "datum.kind == 'natural'"}],
        "mark": _CURVE,
        "encoding": {"color": _label("vocabulary")},
    }
    return table, {
        "height": 320,
        "encoding": _PLANE,
        "layer": [curves, *_dots_with_names("vocabulary", where="datum.kind != 'natural'")],
    }


def _precision(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    near = {"zero": False, "padding": 28, "nice": False}
    agreeing = [{"filter": "datum.annotators != 'mean'"}]
    return table.drop_nulls(), {
        "encoding": {
            "x": _share("recall", "Recall, with the annotators who must agree", scale=near),
            "y": _share("precision", "Precision", scale=near),
        },
        "layer": [
            {"transform": agreeing, "mark": _CURVE, "encoding": {"color": _label("vocabulary")}},
            {
                "transform": agreeing,
                "mark": {"type": "text", "dy": -11},
                "encoding": {"text": {"field": "annotators"}},
            },
            *_dots_with_names("annotators", where="datum.annotators == 'mean'"),
        ],
    }


def _naming(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = table.head(_MOST_BARS).unique("group", keep="first", maintain_order=True)
    return rows.select("group", "top_share"), _bars(
        "group", _share("top_share", "Answers that are the top name"), ".0%"
    )


def _top_names(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    groups = table["group"].unique(maintain_order=True).head(_MOST_BARS)
    stop = pl.col("objects").cum_sum().over("group") / pl.col("group_objects")
    rows = table.filter(pl.col("group").is_in(groups.implode())).select(
        "name",
        "objects",
        group=pl.format("{} ({})", "group", "group_objects"),
        start=(stop - pl.col("share")).round(4),
        stop=stop.round(4),
    )
    fits = "scale('x', datum.stop - datum.start) > 6.5 * length(datum.name) + 6 ? 1 : 0"
    return rows, {
        "row_height": 36,
        "encoding": {
            "y": _label("group"),
            "x": _share("start", "Objects with that top name", scale={"domain": [0, 1]}),
            "tooltip": [{"field": "name"}, {"field": "objects"}],
        },
        "layer": [
            {
                "mark": {"type": "bar", "height": {"band": 0.8}, "stroke": "white"},
                "encoding": {"x2": {"field": "stop"}},
            },
            {
                "mark": {
                    "type": "text",
                    "align": "left",
                    "dx": 4,
                    "color": "white",
                    "opacity": {"expr": fits},
                },
                "encoding": {"text": {"field": "name"}},
            },
        ],
    }


def _prune(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    outcomes = table.select(outcome=pl.col("reason").fill_null("kept").str.split(", ")).explode("outcome")
    rows = outcomes.group_by("outcome").agg(objects=pl.len()).sort("objects", "outcome", descending=True)
    return rows, _bars("outcome", _count("objects", "Objects kept, or breaking each rule"), ",")


def _name_counts(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    return table.with_columns(threshold=pl.format("t = {}", "min_count")), {
        "mark": _CURVE,
        "encoding": {
            "x": _number(
                "names", "Names given at least t times", axis={"tickMinStep": 1}, scale={"zero": False}
            ),
            "y": _share("at_most", "Objects with at most that many"),
            "color": _label("threshold"),
        },
    }


def _relations(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    senses = _label(
        "senses", legend={"labelExpr": "datum.label == 'first' ? 'by first sense' : 'by resolved entity'"}
    )
    encoding = {
        "y": _label("relation"),
        "yOffset": _label("senses"),
        "x": _share("tokens", "Answers"),
        "color": senses,
    }
    return table.drop("examples"), {
        "height": 240,
        "mark": {"type": "bar", "cornerRadiusEnd": 3},
        "encoding": encoding,
    }


def _evaluate(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    parts = {"top_name": _BLUE, "alternative": _TEAL, "plausible": _ORANGE, "wrong": _RED}
    return table.with_columns(top=pl.format("top {}", "k")), _stacked(
        _label("top"), parts, "Objects, by their best prediction"
    )


CHARTS: dict[str, Callable[[pl.DataFrame], tuple[pl.DataFrame, Spec]]] = {
    "funnel": _funnel,
    "frequency": _frequency,
    "agreement": _agreement,
    "co-occurrence": _co_occurrence,
    "specialists": _specialists,
    "annotators": _annotators,
    "prune": _prune,
    "frontier": _frontier,
    "placement": _placement,
    "precision": _precision,
    "naming": _naming,
    "top-names": _top_names,
    "name-counts": _name_counts,
    "relations": _relations,
    "evaluate": _evaluate,
}
