"""audit.html: the surest findings, each with its part of the picture."""

import base64
import io
from html import escape
from typing import Any

import polars as pl
from PIL import Image, ImageDraw

from natvocab.marks import BOX
from natvocab.vision import FINDINGS
from natvocab.vision.patches import decode
from natvocab.vision.sources import ImageSources, UnusableImage

_SHOWN = 60  # of each kind of finding
_SIDE = 224
_AROUND = 0.15  # so much of the picture is shown on each side of a box or a click
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Audit</title>
<style>
body { font: 14px/1.35 system-ui, sans-serif; margin: 1.5rem }
div { display: grid; grid-template-columns: repeat(auto-fill, 224px); gap: 1.5rem 1rem }
figure { margin: 0; overflow-wrap: anywhere }
img { width: 224px; height: 224px; object-fit: contain; background: #eee }
small { display: block; color: #555 }
</style>
<h1>Audit</h1>
"""


def contact_sheet(table: pl.DataFrame, marks: pl.DataFrame, sources: ImageSources) -> str:
    """A page that needs no other file. `marks` have the findings' ids, places and `image_uri`."""
    shown = table.filter(pl.int_range(pl.len()).over("finding") < _SHOWN)
    shown = shown.join(marks.select("id", "image_uri", "x", "y", *BOX), on="id", maintain_order="left")
    pictures: dict[str, str] = {}
    for (uri,), rows in shown.group_by("image_uri"):
        try:
            picture = decode(sources.read(str(uri)))
        except UnusableImage:  # it has gone since it was looked at
            continue
        pictures |= {row["id"]: _thumbnail(picture, row) for row in rows.iter_rows(named=True)}
    sections = []
    for finding in FINDINGS:
        if rows_shown := shown.filter(finding=finding).to_dicts():
            count = len(table.filter(finding=finding))
            heading = (
                f"{count:,}" if count == len(rows_shown) else f"the first {len(rows_shown)} of {count:,}"
            )
            figures = "\n".join(_figure(row, pictures.get(row["id"], "")) for row in rows_shown)
            sections.append(f"<h2>{finding}: {heading}</h2>\n<div>\n{figures}\n</div>\n")
    return f"{_HEAD}{''.join(sections) or '<p>No findings.</p>'}\n</html>\n"


def _figure(row: dict[str, Any], jpeg: str) -> str:
    cells = {name: escape(str("" if cell is None else cell)[:200]) for name, cell in row.items()}
    was = f"<small>Was: {cells['gloss'] or cells['name']}</small>" if row["entity"] else ""
    now = f"<small>Now: {cells['suggested_gloss']}</small>" if row["suggested_gloss"] else ""
    return (
        f'<figure><img alt="{cells["image"]}" src="data:image/jpeg;base64,{jpeg}"><figcaption>'
        f"{cells['text']} → <b>{cells['suggested_name']}</b>"
        f"<small>{row['confidence']:.0%}{', sure' * row['sure']} · {cells['id']}</small>{was}{now}"
        "</figcaption></figure>"
    )


def _thumbnail(picture: Image.Image, mark: dict[str, Any]) -> str:
    """As base64, with the box or the click drawn in."""
    window, corners = [0.0, 0.0, *picture.size], []
    if mark["x"] is not None:
        places = (mark[name[0]] if mark[name] is None else mark[name] for name in BOX)
        corners = [place * length for place, length in zip(places, 2 * picture.size, strict=True)]
        margin = _AROUND * min(picture.size)
        window = [max(one - margin, 0) for one in corners[:2]]
        window += [min(one + margin, length) for one, length in zip(corners[2:], picture.size, strict=True)]
    left, top, right, bottom = window
    scale = _SIDE / max(right - left, bottom - top)
    size = max(round(scale * (right - left)), 1), max(round(scale * (bottom - top)), 1)
    small = picture.resize(size, box=(left, top, right, bottom), reducing_gap=2)
    if corners:
        starts, margins = 2 * (left, top), (-3, -3, 3, 3)
        outline = [
            scale * (one - start) + out for one, start, out in zip(corners, starts, margins, strict=True)
        ]
        ImageDraw.Draw(small).rectangle(outline, outline="magenta", width=2)
    small.save(file := io.BytesIO(), "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()
