from pathlib import Path
from typing import Any

import click

from natvocab.cli.backlog import fail_if_parked, timeout_option, wait_for
from natvocab.cli.options import PATH, reading_options
from natvocab.cli.progress import progress_bar
from natvocab.cli.serving import client_options
from natvocab.cli.text import printable

_SHOWN = 10


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@client_options
@click.option("--wait", is_flag=True, help="Return once the vocabulary reflects the files.")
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
    from natvocab.formats import ReadOptions, counted, read_marks
    from natvocab.rpc.client import Client
    from natvocab.rpc.exports import send_loaded

    with Client(server, dataset=dataset) as client:
        client.dataset_info()  # a wrong address or name fails before a large file is read
        with progress_bar(2) as on_step:
            on_step("Reading")
            loaded = read_marks(
                files,
                ReadOptions(**options),
                pseudonyms=lambda names: {who: one.pseudonym for who, one in client.identify(names).items()},
            )
            on_step("Sending")
            sent = send_loaded(client, loaded)

        warnings = [
            f"Left out {file}, row {row}: {cause}" for file, row, cause in loaded.rejected.iter_rows()
        ]
        warnings += [f"Refused submission {index}: {cause}" for index, cause in sent.refusals.items()]
        more = [f"and {len(warnings) - _SHOWN:,} more"] * (len(warnings) > _SHOWN)
        for line in (*loaded.notes, *warnings[:_SHOWN], *more):
            click.echo(printable(line), err=True)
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
