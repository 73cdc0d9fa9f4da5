"""NV Fig. 8, as SVG."""

import polars as pl

from natvocab.report.vega import complete, label_of, picture, share_of

_LINES = {"accuracy": "From the patches", "baseline": "Most frequent child"}


def accuracy_figure(curve: pl.DataFrame) -> bytes:
    rows = curve.rename(_LINES).unpivot(index="share")
    encoding = {
        "x": share_of("share", "Points made more specific, surest first"),
        "y": share_of("value", "Accuracy", scale={"domain": [0, 1]}),
        "color": label_of("variable"),
    }
    spec = complete(rows, {"mark": {"type": "line", "strokeWidth": 2.5}, "encoding": encoding})
    return picture(spec, "svg", text="Making point labels more specific")
