"""The embedder's suggestions as tables, and the files that `export` adds for them."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import polars as pl
from google.protobuf.message import Message

from natvocab.formats import write_folder
from natvocab.vision.defaults import REFINEMENT_COLUMNS, SKIPPED_FILE
from natvocab.vision.embedded import SKIPPED_SCHEMA

if TYPE_CHECKING:
    from natvocab.result import Result
    from natvocab.rpc.client import Client

SUGGESTION_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("id", "image", "entity", "suggested"), pl.String()),
        "confidence": pl.Float64(),
        "accepted": pl.Boolean(),
        "reason": pl.String(),
    }
)
# With what decided the point's entity, so that a change to that withdraws the suggestion.
ROUND_SCHEMA = pl.Schema(
    {**SUGGESTION_SCHEMA, "vertex": pl.Int64(), "text": pl.String(), "pinned": pl.Boolean()}
)


def as_table(messages: Iterable[Message], schema: pl.Schema) -> pl.DataFrame:
    """An empty string is a null."""
    rows = [[getattr(message, name) for name in schema] for message in messages]
    return pl.DataFrame(rows, schema=schema, orient="row").with_columns(pl.col(pl.String).replace("", None))


class Written(NamedTuple):
    path: Path
    accepted: int
    is_behind: bool


def write_suggestions(client: "Client", result: "Result", folder: Path) -> Written | None:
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
