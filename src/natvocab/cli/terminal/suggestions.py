"""What `export` says of a server that has an embedder."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from natvocab.cli.terminal.text import say
from natvocab.vision import REFINEMENTS_FILE

if TYPE_CHECKING:
    from natvocab.rpc.client import Client
    from natvocab.rpc.client.suggestions import Suggested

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


def report_suggestions(suggested: "Suggested", out: Path) -> None:
    say(f"{suggested.accepted:,} accepted suggestions in {out / REFINEMENTS_FILE}")
    if suggested.is_behind:
        say("The embedder is behind; --suggestions waits for it.")
