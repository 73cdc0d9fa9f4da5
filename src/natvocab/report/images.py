"""A chart as an SVG or PNG file, from the specification that the report draws."""

from typing import Literal

import polars as pl

from natvocab.analysis.catalog import find
from natvocab.analysis.extras import needs_plot_extra
from natvocab.report.charts import chart

_WIDTH = 720


def plot(name: str, table: pl.DataFrame, kind: Literal["svg", "png"] = "svg") -> bytes:
    """The plot of the table that the analysis of that name gave."""
    analysis = find(name)
    title = {"text": analysis.title, "subtitle": analysis.summary}
    spec = chart(name, table) | {"width": _WIDTH, "title": title, "padding": 16}
    with needs_plot_extra("SVG and PNG files"):
        import vl_convert

    if kind == "png":
        return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
