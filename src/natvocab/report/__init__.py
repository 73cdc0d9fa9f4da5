"""report.html, and its plots as files."""

from natvocab.report.charts import chart, plot
from natvocab.report.document import render_report

__all__ = ["chart", "plot", "render_report"]
