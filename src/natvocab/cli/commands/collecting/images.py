from typing import Any

import click

from natvocab.cli.options.clients import client_options
from natvocab.cli.options.kinds import PATH
from natvocab.cli.terminal.text import warn
from natvocab.plurals import counted
from natvocab.rpc.defaults import DEFAULT_ANNOTATORS

_SHOWN = 5


@click.group()
def images() -> None:
    """Offer images to the console's annotators.

    \b
    Example:
      natvocab images add photos --annotators 3
    """


@images.command()
@click.argument("folder", metavar="DIR|URL")
@click.option("--annotators", type=click.IntRange(0, 1_000), metavar="N",
              help="How many people each image goes to. With 0 they are only shown. "
                   f"By default {DEFAULT_ANNOTATORS}; images added before keep theirs.")  # fmt: skip
@click.option("--boxes", type=PATH, metavar="FILE",
              help="Have these boxes named: image,x_min,y_min,x_max,y_max, as fractions.")  # fmt: skip
@click.option(
    "--prefix", default="", metavar="PREFIX", help="Put this before each name, to tell folders apart."
)
@click.option("--moved", is_flag=True, help="These images were added before, from another place.")
@client_options
def add(folder: str, annotators: int | None, server: str, dataset: str, **options: Any) -> None:
    """Add the images in and below a folder.

    Each is named by its path there, and stays where it is. Run it again to add new files, or to change
    the number of annotators. It also grants the folder to the dataset, for a secured suite's embedder.
    An https://, s3:// or file:// URL is only granted.

    \b
    Examples:
      natvocab images add photos --annotators 3
      natvocab images add s3://photos/2024 --dataset shops
    """
    from natvocab.rpc.client import Client
    from natvocab.rpc.client.offers import add_images
    from natvocab.vision.sources import is_url, without_secrets

    with Client(server, dataset=dataset) as client:
        new, known, unreadable = add_images(client, folder, annotators=annotators, **options)
    if is_url(folder):
        click.echo(f"Granted {without_secrets(folder)} to the dataset {dataset}.")
        return
    if unreadable:
        examples = ", ".join(unreadable[:_SHOWN])
        warn(f"Left out {counted(len(unreadable), 'file')} that cannot be shown, such as {examples}")
    click.echo(f"Added {counted(new, 'image')}." + f" {known:,} had been added before." * bool(known))
    if annotators or (annotators is None and new):
        which, people = (
            "Each" if annotators else "Each new one",
            counted(annotators or DEFAULT_ANNOTATORS, "annotator"),
        )
        click.echo(f"{which} goes to {people}. Hand out links with `natvocab links add NAME...`.")
