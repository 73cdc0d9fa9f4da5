"""`images` and `links`, which give the console its work and its people."""

from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.building import encoding_option
from natvocab.cli.options.clients import (
    pass_client,
    pass_gateway_client,
)
from natvocab.cli.options.kinds import PATH
from natvocab.cli.options.services import console_url_option
from natvocab.cli.terminal.tables import csv_option, print_rows
from natvocab.cli.terminal.text import say, warn
from natvocab.plurals import counted
from natvocab.rpc.defaults import ANNOTATOR, DEFAULT_ANNOTATORS, ROLES

if TYPE_CHECKING:
    from natvocab.rpc.client import Client

_FILES_SHOWN = 5


@click.group()
def images() -> None:
    """Offer images to the console's annotators.

    \b
    Example:
      natvocab images add photos --annotators 3
    """


@images.command("add")
@click.argument("folder", metavar="DIR|URL")
@click.option("--annotators", type=click.IntRange(0, 1_000), metavar="N",
              help="How many people each image goes to. With 0 they are only shown. "
                   f"By default {DEFAULT_ANNOTATORS}; images added before keep theirs.")  # fmt: skip
@encoding_option
@click.option("--boxes", type=PATH, metavar="FILE",
              help="Have these boxes named: image,x_min,y_min,x_max,y_max, as fractions.")  # fmt: skip
@click.option(
    "--prefix", default="", metavar="PREFIX", help="Put this before each name, to tell folders apart."
)
@click.option("--moved", is_flag=True, help="These images were added before, from another place.")
@pass_client
def add_images(client: "Client", folder: str, annotators: int | None, **options: Any) -> None:
    """Add the images in and below a folder.

    Each is named by its path there, and stays where it is. Run it again to add new files, or to change
    the number of annotators. It also grants the folder to the dataset, for a secured suite's embedder.
    The URL of a host, a bucket or a server's folder is only granted.

    \b
    Examples:
      natvocab images add photos --annotators 3
      natvocab images add s3://photos/2024 --dataset shops
    """
    from natvocab.vision.sources import is_url, without_secrets

    new, known, unreadable = client.add_images(folder, annotators=annotators, **options)
    if is_url(folder):
        click.echo(f"Granted {without_secrets(folder)} to the dataset {client.dataset}.")
        return
    if unreadable:
        examples = ", ".join(unreadable[:_FILES_SHOWN])
        warn(f"Left out {counted(len(unreadable), 'file')} that cannot be shown, such as {examples}")
    click.echo(f"Added {counted(new, 'image')}." + f" {known:,} had been added before." * bool(known))
    if annotators or (annotators is None and new):
        which = "Each" if annotators else "Each new one"
        people = counted(annotators or DEFAULT_ANNOTATORS, "annotator")
        click.echo(f"{which} goes to {people}. Hand out links with `natvocab links add NAME...`.")


@click.group()
def links() -> None:
    """Hand out, list and revoke links to the console.

    \b
    Examples:
      natvocab links add ann bob eve
      natvocab links add me --role reviewer
    """


@links.command("add")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--role", type=click.Choice(ROLES), default=ANNOTATOR, show_default=True,
              help="An annotator annotates, a reader looks, and a reviewer also decides.")  # fmt: skip
@click.option("--language", metavar="CODE", default="",
              help="The language that they type in, such as de or zh. By default the dataset's.")  # fmt: skip
@console_url_option
@pass_gateway_client
def add_links(client: "Client", names: tuple[str, ...], **options: Any) -> None:
    """Print a link for each person.

    It is shown only now, and replaces any that they had.

    \b
    Example:
      natvocab links add ann bob eve
    """
    for name in dict.fromkeys(names):
        say(f"{name}  {client.add_link(name, **options)}")


@links.command("list")
@csv_option
@pass_client
def list_links(client: "Client", csv: bool) -> None:
    """Show who has a link, and how many images they have finished.

    \b
    Example:
      natvocab links list
    """
    found = client.list_links()
    rows = [
        (link.name, link.role, link.finished if link.role == ANNOTATOR else None, link.language or None)
        for link in found
    ]
    empty = "Nobody has a link. Make one with `natvocab links add NAME`."
    print_rows(("name", "role", "finished", "language"), rows, csv=csv, empty=empty)


@links.command()
@click.argument("name")
@pass_client
def revoke(client: "Client", name: str) -> None:
    """End a person's link.

    Their work stays, which `natvocab erase` would remove.

    \b
    Example:
      natvocab links revoke eve
    """
    client.revoke_link(name)
    say(f"Revoked the link of {name}")
