import click

from natvocab.cli.options.clients import server_option


@click.command()
@server_option
def purge(server: str) -> None:
    """Take all that was deleted out of the database's files.

    `erase` and `dataset delete` do this themselves where they can, and otherwise ask for it. It rewrites the
    database, and every dataset's writes wait meanwhile.

    \b
    Example:
      natvocab purge
    """
    from natvocab.rpc.client import Client

    with Client(server) as client:
        client.purge()
    click.echo("Nothing that was deleted is left in the database's tables or indexes")
