from pathlib import Path

import click

from natvocab.cli.options import PATH
from natvocab.cli.serving import client_options
from natvocab.cli.text import printable
from natvocab.rpc.defaults import DEFAULT_ANNOTATORS

_TASKS_A_REQUEST, _SHOWN = 500, 5


@click.group()
def images() -> None:
    """Offer images to the console's annotators.

    \b
    Example:
      natvocab images add photos --annotators 3
    """


@images.command()
@click.argument("folder", type=PATH)
@click.option("--annotators", type=click.IntRange(0, 1_000), metavar="N",
              help="How many people each image goes to. With 0 they are only shown. "
                   f"By default {DEFAULT_ANNOTATORS}; images added before keep theirs.")  # fmt: skip
@click.option("--boxes", type=PATH, metavar="FILE",
              help="Have these boxes named: image,x_min,y_min,x_max,y_max, as fractions.")  # fmt: skip
@click.option("--prefix", default="", help="Put this before each name, to tell folders apart.")
@click.option("--moved", is_flag=True, help="These images were added before, from another place.")
@client_options
def add(
    folder: Path,
    annotators: int | None,
    boxes: Path | None,
    prefix: str,
    moved: bool,
    server: str,
    dataset: str,
) -> None:
    """Add the images in FOLDER and below it, each named by its path there.

    The files stay where they are. Run it again to add new files, or to change the number of annotators.
    """
    from natvocab.rpc.client import Client
    from natvocab.rpc.offers import offer
    from natvocab.v1.tasks_pb2 import AddImagesRequest

    tasks, unreadable = offer(folder, boxes=boxes, prefix=prefix)
    new = 0
    with Client(server, dataset=dataset) as client:
        for start in range(0, len(tasks), _TASKS_A_REQUEST):
            part = tasks[start : start + _TASKS_A_REQUEST]
            request = AddImagesRequest(
                folder=str(folder.resolve()), tasks=part, annotators=annotators, moved=moved
            )
            new += client.ask(client.tasks.AddImages, request).new_images
    if unreadable:
        examples = ", ".join(unreadable[:_SHOWN])
        click.echo(
            printable(f"Left out {len(unreadable):,} files that cannot be shown, such as {examples}"),
            err=True,
        )
    click.echo(f"Added {new:,} images. {len(tasks) - new:,} were there already.")
    if annotators or (annotators is None and new):
        share = f"Each goes to {annotators}" if annotators else f"Each new one goes to {DEFAULT_ANNOTATORS}"
        click.echo(f"{share} annotators. Hand out links with `natvocab links add NAME...`.")
