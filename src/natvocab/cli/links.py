import click

from natvocab.cli.gateway import Gateway, gateway_options
from natvocab.cli.serving import client_options, console_url_option
from natvocab.cli.text import printable
from natvocab.rpc.defaults import ANNOTATOR, ROLES


@click.group()
def links() -> None:
    """Hand out, list and revoke links to the console.

    An annotator can only annotate and a reader can only look. A reviewer can look, decide and release.

    \b
    Examples:
      natvocab links add ann bob eve
      natvocab links add me --role reviewer
    """


@links.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--role", type=click.Choice(ROLES), default=ANNOTATOR, show_default=True)
@console_url_option
@gateway_options
def add(
    names: tuple[str, ...], role: str, console_url: str | None, server: str, gateway: str | None, dataset: str
) -> None:
    """Print a link for each person. It is shown only now, and replaces any that they had."""
    from natvocab.rpc.client import Client
    from natvocab.v1.tasks_pb2 import CreateLinkRequest

    url = console_url or Gateway.at(server, gateway, dataset).url
    with Client(server, dataset=dataset) as client:
        for name in dict.fromkeys(names):
            token = client.ask(client.tasks.CreateLink, CreateLinkRequest(name=name, role=role)).token
            click.echo(printable(f"{name}  {url}/#/join?token={token}"))


@links.command("list")
@client_options
def list_links(server: str, dataset: str) -> None:
    """Show who has a link, and how many images each annotator has finished."""
    from natvocab.rpc.client import Client
    from natvocab.v1.tasks_pb2 import ListLinksRequest

    with Client(server, dataset=dataset) as client:
        found = client.ask(client.tasks.ListLinks, ListLinksRequest()).links
    for link in found:
        click.echo(
            printable(
                f"{link.name}: {link.role}" + f", {link.finished:,} finished" * (link.role == ANNOTATOR)
            )
        )
    if not found:
        click.echo("Nobody has a link. Make one with `natvocab links add NAME`.")


@links.command()
@click.argument("name")
@client_options
def revoke(name: str, server: str, dataset: str) -> None:
    """End a person's link. Their work stays, which `natvocab erase` would remove."""
    from natvocab.rpc.client import Client
    from natvocab.v1.tasks_pb2 import RevokeLinkRequest

    with Client(server, dataset=dataset) as client:
        client.ask(client.tasks.RevokeLink, RevokeLinkRequest(name=name))
    click.echo(printable(f"Revoked the link of {name}"))
