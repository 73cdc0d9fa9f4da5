"""report.html, and its plots as files."""

from natvocab.report.charts import chart
from natvocab.report.document import render_report
from natvocab.report.pictures import plot

__all__ = ["chart", "plot", "render_report"]
