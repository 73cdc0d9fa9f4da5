"""The look of every plot, the pieces of Vega-Lite that several share, and drawing one as SVG or PNG."""

from typing import Any, Literal

import polars as pl

from natvocab.analysis.display import fit_for_xml, needs_plot_extra

Spec = dict[str, Any]

_INK, _MUTED, _GRID = "#1d2733", "#5b6776", "#e9edf2"
BLUE, ORANGE, TEAL, RED, GREY = "#2f6fd0", "#e8912d", "#1f9e89", "#d1495b", "#a9b4c2"
_THEME = {
    "font": "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "mark": {"color": BLUE, "tooltip": True},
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
    "range": {"category": [BLUE, ORANGE, TEAL, RED, "#8a63d2", "#7a8699"]},
}  # fmt: skip
_WIDTH = 720  # of a picture, in pixels


def complete(rows: pl.DataFrame, spec: Spec) -> Spec:
    """With the theme, the rows and a height, which a `row_height` in `spec` sets by their number."""
    frame = {"autosize": {"type": "fit-x", "contains": "padding"}, "height": 280, "config": _THEME}
    if "row_height" in spec:
        frame["height"] = spec.pop("row_height") * max(rows[spec["encoding"]["y"]["field"]].n_unique(), 1)
    return frame | spec | {"data": {"values": fit_for_xml(rows).to_dicts()}}


def number_of(field: str, title: str | None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def share_of(field: str, title: str | None, **more: Any) -> Spec:
    return number_of(field, title, axis={"format": ".0%"}, **more)


def count_of(field: str, title: str) -> Spec:
    return number_of(field, title, axis={"tickMinStep": 1})


def logarithm_of(counts: pl.Series, title: str) -> Spec:
    steps = (1,) if (counts >= 100).any() else (1, 2, 5)
    ticks = [step * 10**power for power in range(10) for step in steps]
    return number_of(
        counts.name, title, scale={"type": "log", "nice": False, "padding": 8}, axis={"values": ticks}
    )


def label_of(field: str, **more: Any) -> Spec:
    """In the table's order."""
    return {"field": field, "type": "nominal", "title": None, "sort": None, **more}


def bars(label: str, value: Spec, written: str) -> Spec:
    text = {"text": {"field": value["field"], "format": written}}
    return {
        "row_height": 26,
        "encoding": {"y": label_of(label), "x": value},
        "layer": [
            {"mark": {"type": "bar", "cornerRadiusEnd": 3, "height": {"band": 0.75}}},
            {"mark": {"type": "text", "align": "left", "dx": 5}, "encoding": text},
        ],
    }


def stacked_bars(label: Spec, parts: dict[str, str], title: str) -> Spec:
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
            "x": share_of("share", title, scale={"domain": [0, 1]}),
            "color": label_of(
                "part",
                scale=colours,
                legend={"labelExpr": "replace(datum.label, '_', ' ')", "columnPadding": 6},
            ),
            "order": {"field": "place"},
            "tooltip": [{"field": "part"}, {"field": "share", "format": ".1%"}],
        },
    }


def named_dots(name: str, *, where: str) -> list[Spec]:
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
                "color": RED,
            },
        },
        {"transform": only, "mark": {"type": "text", "dy": 17}, "encoding": {"text": {"field": name}}},
    ]


def picture(spec: Spec, kind: Literal["svg", "png"], **title: str) -> bytes:
    with needs_plot_extra("SVG and PNG files"):
        import vl_convert

    spec = spec | {"width": _WIDTH, "title": title, "padding": 16}
    if kind == "png":
        return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
