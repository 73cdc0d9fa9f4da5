"""What `export` says of a server that has an embedder."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from natvocab.cli.terminal.text import say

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


def report_suggestions(client: "Client", result: "Result", out: Path) -> None:
    from natvocab.rpc.client.suggestions import write_suggestions

    if written := write_suggestions(client, result, out):
        say(f"{written.accepted:,} accepted suggestions in {written.path}")
        if written.is_behind:
            say("The embedder is behind; --suggestions waits for it.")
