"""`erase` and `purge`, which remove work for good."""

from typing import TYPE_CHECKING

import click

from natvocab.cli.options.clients import pass_server_client

if TYPE_CHECKING:
    from natvocab.rpc.client import Client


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
