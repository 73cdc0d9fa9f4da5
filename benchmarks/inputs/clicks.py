"""Clicks in pixels, and what the writers of every format share."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

WIDTH, HEIGHT, REACH = 800, 600, 4


class Click(NamedTuple):
    id: int
    image: str
    annotator: int
    text: str
    x: float  # pixels
    y: float


def clicks_in(table: pl.DataFrame) -> list[Click]:
    ordered = table.sort("image", "annotator", maintain_order=True).with_row_index("number", 1)
    x, y = (pl.col("x") * WIDTH).round(2), (pl.col("y") * HEIGHT).round(2)
    columns = "number", "image", pl.col("annotator").rank("dense"), pl.col("text").fill_null(""), x, y
    return [Click(*row) for row in ordered.select(columns).iter_rows()]


def groups(clicks: Iterable[Click], *fields: str) -> Iterator[list[Click]]:
    return (list(group) for _, group in groupby(clicks, lambda one: [getattr(one, name) for name in fields]))


def as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def as_csv(rows: Iterable[dict[str, Any]], separator: str = ",") -> str:
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator)
    for number, row in enumerate(rows):
        if not number:
            writer.writerow(row)
        writer.writerow(as_json(cell) if isinstance(cell, list | dict) else cell for cell in row.values())
    return file.getvalue()


def corners(click: Click) -> list[tuple[float, float]]:
    signs = (-1, -1), (1, -1), (1, 1), (-1, 1)
    return [(round(click.x + across * REACH, 2), round(click.y + down * REACH, 2)) for across, down in signs]
