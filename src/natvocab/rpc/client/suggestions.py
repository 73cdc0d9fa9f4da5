"""The files that `export` adds for the embedder's suggestions."""

from typing import NamedTuple

import polars as pl

from natvocab.result import Tables
from natvocab.rpc.client import Client
from natvocab.rpc.messages.suggestions import as_table
from natvocab.vision import REFINEMENT_COLUMNS, REFINEMENTS_FILE, SKIPPED_FILE
from natvocab.vision.features import SKIPPED_SCHEMA


class Suggested(NamedTuple):
    files: dict[str, pl.DataFrame]
    accepted: int
    is_behind: bool


def fetch_suggestions(client: Client, result: Tables) -> Suggested | None:
    """Nothing, unless an embedder has worked on the dataset. A point that an override changed has none."""
    state = client.suggestion_round()
    if not state.HasField("position"):
        return None
    points = result.points.select("id", "image", "entity")
    table = points.join(client.suggestions(), on=points.columns, maintain_order="left")
    files = {REFINEMENTS_FILE: table.select(REFINEMENT_COLUMNS)}
    if state.skipped:
        files[SKIPPED_FILE] = as_table(state.skipped, SKIPPED_SCHEMA)
    return Suggested(files, int(table["accepted"].sum()), state.position < state.now.position)
