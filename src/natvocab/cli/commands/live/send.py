from pathlib import Path
from typing import Any

import click

from natvocab.cli.options.building import files_argument, reading_options
from natvocab.cli.options.clients import client_options, timeout_option, wait_option
from natvocab.cli.terminal.backlog import fail_if_parked, wait_for
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import first_of, left_out, warn
from natvocab.plurals import counted


@click.command()
@files_argument
@client_options
@wait_option(default=False)
@timeout_option
@reading_options
def send(
    files: tuple[Path, ...], server: str, dataset: str, wait: bool, timeout: float | None, **options: Any
) -> None:
    """Stream annotation files to a server.

    One annotator's rows on one image are a submission, which replaces whatever that annotator had there.
    In a platform's export a submission has the platform's id, and replaces only its own earlier versions.
    Sending a file twice changes nothing.

    \b
    Example:
      natvocab send clicks.csv --server 127.0.0.1:7070 --wait
    """
    from natvocab.formats import ReadOptions
    from natvocab.rpc.client import Client
    from natvocab.rpc.client.exports import send_files

    with Client(server, dataset=dataset) as client:
        with progress_bar(2) as on_step:
            loaded, sent = send_files(client, files, ReadOptions(**options), on_step=on_step)
        refusals = [f"Refused submission {index}: {cause}" for index, cause in sent.refusals.items()]
        warn(*loaded.notes, *left_out(loaded.rejected), *first_of(refusals))
        counts = sent.counts
        shown = [
            "new",
            "replaced",
            "unchanged",
            *(name for name in ("deleted", "stale", "refused", "erased") if counts[name]),
        ]
        outcomes = ", ".join(f"{counts[name]:,} {name}" for name in shown)
        points, submissions = counted(len(loaded.marks), "point"), counted(len(sent.outcomes), "submission")
        click.echo(f"Sent {points} in {submissions}: {outcomes}")
        if counts["stale"]:
            click.echo("The dataset has a later version of the stale ones, or has them through a connection")
        if wait:
            fail_if_parked(wait_for(client, sent.position, timeout))
            click.echo("The vocabulary reflects them")
    if sent.refusals:
        raise SystemExit(1)
