"""What `export` adds for a server that has an embedder."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from natvocab.cli.text import printable
from natvocab.vision.defaults import REFINEMENT_COLUMNS, SKIPPED_FILE

if TYPE_CHECKING:
    from natvocab.result import Result
    from natvocab.rpc.client import Client

_POLL_SECONDS, _QUIET_SECONDS = 0.25, 15


def wait_for_suggestions(client: "Client", position: int, timeout: float | None) -> None:
    from natvocab.rpc.errors import TimedOut

    started = said = time.monotonic()
    while client.suggestion_round().position < position:
        if timeout and time.monotonic() - started > timeout:
            raise TimedOut(
                f"The suggestions have not caught up after {timeout:g} s.\n"
                "Check that the embedder is running: `natvocab up` starts it when given --images."
            )
        if time.monotonic() - said > _QUIET_SECONDS:
            click.echo("Waiting for the embedder, which `natvocab up` starts when given --images", err=True)
            said = time.monotonic()
        time.sleep(_POLL_SECONDS)


def write_suggestions(client: "Client", result: "Result", out: Path) -> None:
    """Nothing, unless an embedder has worked on the dataset. A point that an override changed has none."""
    from natvocab.formats import write_folder
    from natvocab.rpc.suggestions import as_table
    from natvocab.vision.embedded import SKIPPED_SCHEMA

    state = client.suggestion_round()
    if not state.HasField("position"):
        return
    points = result.points.select("id", "image", "entity")
    table = points.join(client.suggestions(), on=points.columns, maintain_order="left")
    files = {"refinements.csv": table.select(REFINEMENT_COLUMNS)}
    if state.skipped:
        files[SKIPPED_FILE] = as_table(state.skipped, SKIPPED_SCHEMA)
    write_folder(out, files, stale=[SKIPPED_FILE])
    behind = (
        ". The embedder is behind; --suggestions waits for it." if state.position < state.now.position else ""
    )
    click.echo(
        printable(f"{table['accepted'].sum():,} accepted suggestions in {out / 'refinements.csv'}{behind}")
    )
