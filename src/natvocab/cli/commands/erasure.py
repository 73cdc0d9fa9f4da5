"""`erase` and `purge`, which remove work for good."""

from functools import partial
from typing import TYPE_CHECKING

import click

from natvocab.cli.options.clients import pass_client, pass_server_client, timeout_option
from natvocab.plurals import counted

if TYPE_CHECKING:
    from natvocab.rpc.client import Client


@click.command()
@click.argument("annotator")
@click.option("--origin", type=click.Choice(["platform", "own"]),
              help="For a number that is a platform's account and your own annotator.")  # fmt: skip
@pass_client
@timeout_option
def erase(client: "Client", annotator: str, origin: str | None, timeout: float | None) -> None:
    """Remove a person's work from a dataset, for good.

    ANNOTATOR is as points.csv has it, or the name that its pseudonym stands for. Earlier versions go too, and
    no later send, webhook or sync brings the work back. If this is interrupted, run it again.

    \b
    Example:
      natvocab erase p-3f2a9c1e5b7d4086
    """
    submissions, versions = client.erase_wholly(
        annotator, partial(client.wait, timeout=timeout), origin=origin or ""
    )
    if versions:
        click.echo(
            f"Erased {counted(submissions, 'submission')}, {counted(versions, 'version')} in all. "
            "The vocabulary reflects it."
        )
    else:
        click.echo("Nothing is left under that name, and any work that arrives will be kept out.")


@click.command()
@pass_server_client
def purge(client: "Client") -> None:
    """Take all that was deleted out of the database's files.

    `erase` and `dataset delete` do this themselves where they can, and otherwise ask for it. It rewrites the
    database, and every dataset's writes wait meanwhile.

    \b
    Example:
      natvocab purge
    """
    client.purge()
    click.echo("Nothing that was deleted is left in the database's tables or indexes")
