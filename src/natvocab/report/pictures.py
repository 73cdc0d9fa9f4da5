"""A chart as an SVG or PNG file, from the specification that the report draws."""

from typing import Literal

import polars as pl

from natvocab.analysis.catalog import find
from natvocab.analysis.drawing import needs_plot_extra
from natvocab.report.charts import chart
from natvocab.report.vega import Spec

_WIDTH = 720


def plot(name: str, table: pl.DataFrame, kind: Literal["svg", "png"] = "svg") -> bytes:
    """The plot of the table that the analysis of that name gave."""
    analysis = find(name)
    return picture(chart(name, table), kind, text=analysis.title, subtitle=analysis.summary)


def picture(spec: Spec, kind: Literal["svg", "png"], **title: str) -> bytes:
    with needs_plot_extra("SVG and PNG files"):
        import vl_convert

    spec = spec | {"width": _WIDTH, "title": title, "padding": 16}
    if kind == "png":
        return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
