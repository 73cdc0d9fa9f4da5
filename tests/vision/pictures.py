"""Drawn pictures of patterned tiles, which a real network tells apart, and annotations of them."""

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw

from natvocab.vision import missing_packages

needs_extra = pytest.mark.skipif(bool(missing_packages()), reason="needs the vision extra")

KINDS = ("striped tile", "dotted tile")
ONTOLOGY = pl.DataFrame(
    {
        "entity": ["t:tile", "t:striped", "t:dotted"],
        "name": ["tile", *KINDS],
        "parent": [None, "t:tile", "t:tile"],
    }
)


def tile(kind, seed, size=(120, 120)):
    random = np.random.default_rng(seed)
    picture = Image.new("RGB", size, tuple(random.integers(170, 255, 3).tolist()))
    pen, ink, step = (
        ImageDraw.Draw(picture),
        tuple(random.integers(0, 90, 3).tolist()),
        int(random.integers(16, 26)),
    )
    for left in range(int(random.integers(step)), size[0], step):
        if kind == "striped tile":
            pen.rectangle((left, 0, left + step // 3, size[1]), ink)
        else:
            for top in range(step // 2, size[1], step):
                pen.circle((left, top), step // 4, ink)
    return picture


def annotated_tiles(folder, *, examples=12, general=2):
    """So many pictures of each kind that are called by it, and so many that are called a tile."""
    rows = []
    for kind in KINDS:
        for number in range(examples + general):
            name = f"{kind.split()[0]}-{number}"
            tile(kind, len(rows)).save(folder / f"{name}.png")
            text = kind if number < examples else "tile"
            rows.append(
                {"id": name, "image": name, "annotator": "ann", "text": text, "image_uri": f"{name}.png"}
            )
    return pl.DataFrame(rows)


def at(*uris, **columns):
    return pl.DataFrame({"image_uri": list(map(str, uris)), **columns})
