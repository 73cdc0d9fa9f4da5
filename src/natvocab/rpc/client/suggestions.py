"""The files that `export` adds for the embedder's suggestions."""

from pathlib import Path
from typing import NamedTuple

from natvocab.formats import write_folder
from natvocab.result import Result
from natvocab.rpc.client import Client
from natvocab.rpc.messages.suggestions import as_table
from natvocab.vision.defaults import REFINEMENT_COLUMNS, SKIPPED_FILE
from natvocab.vision.embedded import SKIPPED_SCHEMA


class Written(NamedTuple):
    path: Path
    accepted: int
    is_behind: bool


def write_suggestions(client: Client, result: Result, folder: Path) -> Written | None:
    """Nothing, unless an embedder has worked on the dataset. A point that an override changed has none."""
    state = client.suggestion_round()
    if not state.HasField("position"):
        return None
    points = result.points.select("id", "image", "entity")
    table = points.join(client.suggestions(), on=points.columns, maintain_order="left")
    files = {"refinements.csv": table.select(REFINEMENT_COLUMNS)}
    if state.skipped:
        files[SKIPPED_FILE] = as_table(state.skipped, SKIPPED_SCHEMA)
    write_folder(folder, files, stale=[SKIPPED_FILE])
    return Written(
        folder / "refinements.csv", int(table["accepted"].sum()), state.position < state.now.position
    )
