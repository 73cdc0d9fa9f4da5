import click

from natvocab.cli.options.clients import client_options, gateway_at, gateway_options
from natvocab.cli.options.services import console_url_option
from natvocab.cli.terminal.tables import csv_option, print_rows
from natvocab.cli.terminal.text import say
from natvocab.rpc.defaults import ANNOTATOR, ROLES


@click.group()
def links() -> None:
    """Hand out, list and revoke links to the console.

    \b
    Examples:
      natvocab links add ann bob eve
      natvocab links add me --role reviewer
    """


@links.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--role", type=click.Choice(ROLES), default=ANNOTATOR, show_default=True,
              help="An annotator annotates, a reader looks, and a reviewer also decides.")  # fmt: skip
@console_url_option
@gateway_options
def add(
    names: tuple[str, ...], role: str, console_url: str | None, server: str, gateway: str | None, dataset: str
) -> None:
    """Print a link for each person.

    It is shown only now, and replaces any that they had.

    \b
    Example:
      natvocab links add ann bob eve
    """
    from natvocab.rpc.client import Client
    from natvocab.v1.tasks_pb2 import CreateLinkRequest

    url = console_url or gateway_at(server, gateway, dataset).url
    with Client(server, dataset=dataset) as client:
        for name in dict.fromkeys(names):
            token = client.ask(client.tasks.CreateLink, CreateLinkRequest(name=name, role=role)).token
            say(f"{name}  {url}/#/join?token={token}")


@links.command("list")
@csv_option
@client_options
def list_links(csv: bool, server: str, dataset: str) -> None:
    """Show who has a link, and how many images they have finished.

    \b
    Example:
      natvocab links list
    """
    from natvocab.rpc.client import Client
    from natvocab.v1.tasks_pb2 import ListLinksRequest

    with Client(server, dataset=dataset) as client:
        found = [
            one for page in client.pages(client.tasks.ListLinks, ListLinksRequest()) for one in page.links
        ]
    rows = [(link.name, link.role, link.finished if link.role == ANNOTATOR else None) for link in found]
    empty = "Nobody has a link. Make one with `natvocab links add NAME`."
    print_rows(("name", "role", "finished"), rows, csv=csv, empty=empty)


@links.command()
@click.argument("name")
@client_options
def revoke(name: str, server: str, dataset: str) -> None:
    """End a person's link.

    Their work stays, which `natvocab erase` would remove.

    \b
    Example:
      natvocab links revoke eve
    """
    from natvocab.rpc.client import Client
    from natvocab.v1.tasks_pb2 import RevokeLinkRequest

    with Client(server, dataset=dataset) as client:
        client.ask(client.tasks.RevokeLink, RevokeLinkRequest(name=name))
    say(f"Revoked the link of {name}")
