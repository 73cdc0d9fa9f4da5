"""Each plot once, as a Vega-Lite specification that carries its rows."""

from collections.abc import Callable
from typing import Literal

import polars as pl

from natvocab.analysis.catalog import find
from natvocab.errors import InputError
from natvocab.parts import Parts, joined, summed
from natvocab.report.vega import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    TEAL,
    Spec,
    bars,
    complete,
    count_of,
    label_of,
    logarithm_of,
    named_dots,
    number_of,
    picture,
    share_of,
    stacked_bars,
)

_MOST_BARS = 12
_MOST_DOTS = 1_500


def chart(name: str, table: pl.DataFrame | Parts) -> Spec:
    """The specification for an analysis's table. It has no width, which the page or the file sets."""
    if name not in CHARTS:
        raise InputError(f"The table {name} has no plot.\nThese have: {', '.join(CHARTS)}.")
    tables = table if isinstance(table, Parts) else [table]
    rows = summed(map(_outcomes, tables), "outcome") if name == "prune" else joined(list(tables))
    return complete(*CHARTS[name](rows))


def plot(name: str, table: pl.DataFrame | Parts, kind: Literal["svg", "png"] = "svg") -> bytes:
    """The plot of the table that the analysis of that name gave, as the report would draw it."""
    analysis = find(name)
    return picture(chart(name, table), kind, text=analysis.title, subtitle=analysis.summary)


def _funnel(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    parts = {"unambiguous": BLUE, "ambiguous": ORANGE, "unrecognized": RED}
    return table, stacked_bars(label_of("after"), parts, "Answers after the step")


def _frequency(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    points, rank = pl.col("points"), pl.col("rank")
    # Inside a run of equal counts the line is straight.
    bends = points.ne_missing(points.shift(1)) | points.ne_missing(points.shift(-1))
    rows = table.select("vocabulary", "rank", "points", is_last=rank == rank.max().over("vocabulary"))
    colours = label_of("vocabulary", scale={"range": [GREY, BLUE, ORANGE, TEAL, RED]})
    return rows.filter(bends | pl.col("is_last")), {
        "encoding": {
            "x": logarithm_of(rows["rank"], "Class, by rank"),
            "y": logarithm_of(rows["points"], "Points"),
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
    return table, bars("agreement", number_of("classes_per_image", "Classes per image"), ".1f")


def _co_occurrence(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = table.head(_MOST_BARS).select("objects", pair=pl.format("{} + {}", "name", "other_name"))
    return rows.unique("pair", keep="first", maintain_order=True), bars(
        "pair", count_of("objects", "Objects"), ","
    )


def _specialists(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = table.select("name", "annotator", "points", "specific", "kinds", "score")
    rows = rows.sort("points", descending=True, maintain_order=True).head(_MOST_DOTS)
    habits = {"more specific": BLUE, "like peers": GREY, "more general": ORANGE}
    habit = "['{}', '{}', '{}'][datum.score > 3 ? 0 : datum.score < -3 ? 2 : 1]".format(*habits)
    return rows, {
        "row_height": 30,
        "transform": [{"calculate": habit, "as": "habit"}],
        "mark": {"type": "circle", "opacity": 0.5},
        "encoding": {
            "y": label_of("name", axis={"grid": True, "labelPadding": 14}),
            "x": share_of(
                "specific", "Points that name a kind (a dot is an annotator)", scale={"domain": [0, 1]}
            ),
            "size": number_of("points", None, scale={"range": [20, 450]}, legend=None),
            "color": label_of("habit", scale={"domain": list(habits), "range": list(habits.values())}),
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
    across = share_of("exhaustiveness", "Exhaustiveness: peers' objects also marked", scale=whole)
    if rows["exhaustiveness"].n_unique() == 1:  # as when everyone names the same given objects
        across = logarithm_of(rows["answers"], "Answers")
    return rows, {
        "mark": {"type": "circle", "opacity": 0.55},
        "encoding": {
            "x": across,
            "y": share_of("agreement", "Agreement: answers that a peer backs", scale=whole),
            "size": number_of("answers", None, scale={"range": [40, 220]}, legend=None),
            "color": label_of("kind", scale={"domain": ["annotator", "likely spam"], "range": [BLUE, RED]}),
            "tooltip": [{"field": "annotator"}, {"field": "answers"}],
        },
    }


_PLANE = {
    "x": share_of("coverage", "Coverage", scale={"zero": False, "padding": 36, "nice": False}),
    "y": share_of("specificity", "Specificity", scale={"zero": False, "padding": 28, "nice": False}),
}
_CURVE = {"type": "line", "strokeWidth": 2.5, "point": {"size": 28}}


def _frontier(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = table.select("coverage", "specificity", vocabulary=pl.format("natural {}", "size"))
    return rows, {"mark": _CURVE, "encoding": _PLANE | {"color": label_of("vocabulary")}}


def _placement(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    curves = {
        "transform": [{"filter": "datum.kind == 'natural'"}],
        "mark": _CURVE,
        "encoding": {"color": label_of("vocabulary")},
    }
    return table, {
        "height": 320,
        "encoding": _PLANE,
        "layer": [curves, *named_dots("vocabulary", where="datum.kind != 'natural'")],
    }


def _precision(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    near = {"zero": False, "padding": 28, "nice": False}
    agreeing = [{"filter": "datum.annotators != 'mean'"}]
    return table.drop_nulls(), {
        "encoding": {
            "x": share_of("recall", "Recall, with the annotators who must agree", scale=near),
            "y": share_of("precision", "Precision", scale=near),
        },
        "layer": [
            {"transform": agreeing, "mark": _CURVE, "encoding": {"color": label_of("vocabulary")}},
            {
                "transform": agreeing,
                "mark": {"type": "text", "dy": -11},
                "encoding": {"text": {"field": "annotators"}},
            },
            *named_dots("annotators", where="datum.annotators == 'mean'"),
        ],
    }


def _naming(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = table.head(_MOST_BARS).unique("group", keep="first", maintain_order=True)
    return rows.select("group", "top_share"), bars(
        "group", share_of("top_share", "Answers that are the top name"), ".0%"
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
            "y": label_of("group"),
            "x": share_of("start", "Objects with that top name", scale={"domain": [0, 1]}),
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


def _outcomes(pruned: pl.DataFrame) -> pl.DataFrame:
    outcomes = pruned.select(outcome=pl.col("reason").fill_null("kept").str.split(", ")).explode("outcome")
    return outcomes.group_by("outcome").agg(objects=pl.len())


def _prune(outcomes: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    rows = outcomes.sort("objects", "outcome", descending=True)
    return rows, bars("outcome", count_of("objects", "Objects kept, or breaking each rule"), ",")


def _name_counts(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    return table.with_columns(threshold=pl.format("t = {}", "min_count")), {
        "mark": _CURVE,
        "encoding": {
            "x": number_of(
                "names", "Names given at least t times", axis={"tickMinStep": 1}, scale={"zero": False}
            ),
            "y": share_of("at_most", "Objects with at most that many"),
            "color": label_of("threshold"),
        },
    }


def _relations(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    senses = label_of(
        "senses", legend={"labelExpr": "datum.label == 'first' ? 'by first sense' : 'by resolved entity'"}
    )
    encoding = {
        "y": label_of("relation"),
        "yOffset": label_of("senses"),
        "x": share_of("tokens", "Answers"),
        "color": senses,
    }
    return table.drop("examples"), {
        "height": 240,
        "mark": {"type": "bar", "cornerRadiusEnd": 3},
        "encoding": encoding,
    }


def _evaluate(table: pl.DataFrame) -> tuple[pl.DataFrame, Spec]:
    parts = {"top_name": BLUE, "alternative": TEAL, "plausible": ORANGE, "wrong": RED}
    return table.with_columns(top=pl.format("top {}", "k")), stacked_bars(
        label_of("top"), parts, "Objects, by their best prediction"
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
