from typing import TYPE_CHECKING

import click

from natvocab.cli.options.clients import client_options, timeout_option
from natvocab.cli.terminal.backlog import wait_for
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import first_of, say
from natvocab.plurals import counted

if TYPE_CHECKING:
    from natvocab.rpc.client import Client


@click.command()
@client_options
@click.option("--repair", is_flag=True, help="On drift, compute every image again, and verify once more.")
@timeout_option
def verify(server: str, dataset: str, repair: bool, timeout: float | None) -> None:
    """Compute a dataset again, and report any drift.

    Writes may go on meanwhile. It exits with 1 if anything differs from what the server has stored.

    \b
    Example:
      natvocab verify --dataset shops
    """
    from natvocab.rpc.client import Client

    with Client(server, dataset=dataset) as client:
        if _is_sound(client, timeout):
            return
        if not repair:
            raise click.ClickException(
                "What is served has drifted from the submissions.\n"
                f"Compute it again with `natvocab verify --dataset {dataset} --repair`."
            )
        click.echo("Computing every image again")
        client.recompute()
        if not _is_sound(client, timeout):
            raise click.ClickException("The drift is back.\nCheck that every process runs the same release.")


def _is_sound(client: "Client", timeout: float | None) -> bool:
    if (status := client.status()).recomputing:
        wait_for(client, status.position, timeout)
    with progress_bar(1) as on_step:
        on_step("Verifying")
        report = client.verify()
    for drift in report.drifts:
        click.echo(f"Drift in {drift.kind}: {drift.rows:,}")
        say(*first_of([f"  {example}" for example in drift.examples], drift.rows))
    if not report.drifts:
        click.echo(f"No drift in {counted(report.points, 'point')}.")
    if report.stale_images:
        click.echo(f"Images whose latest writes are not computed yet, nor checked: {report.stale_images:,}")
    return not report.drifts
