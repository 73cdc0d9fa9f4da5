import click

from natvocab.cli.options.clients import client_options, timeout_option
from natvocab.cli.terminal.backlog import wait_for
from natvocab.plurals import counted


@click.command()
@click.argument("annotator")
@client_options
@timeout_option
def erase(annotator: str, server: str, dataset: str, timeout: float | None) -> None:
    """Remove a person's work from a dataset, for good.

    ANNOTATOR is as points.csv has it, or the name that its pseudonym stands for. Earlier versions go too, and
    no later send, webhook or sync brings the work back. If this is interrupted, run it again.

    \b
    Example:
      natvocab erase p-3f2a9c1e5b7d4086
    """
    from natvocab.rpc.client import Client

    with Client(server, dataset=dataset) as client:
        submissions, versions = client.erase_wholly(
            annotator, lambda position: wait_for(client, position, timeout)
        )
    if versions:
        click.echo(
            f"Erased {counted(submissions, 'submission')}, {counted(versions, 'version')} in all. "
            "The vocabulary reflects it."
        )
    else:
        click.echo("Nothing is left under that name, and any work that arrives will be kept out.")
