from pathlib import Path
from typing import Any, get_args

import click

from natvocab.cli.options.building import alpha_option, image_size_option, release_option, size_option
from natvocab.cli.options.kinds import PATH
from natvocab.cli.terminal.text import say
from natvocab.settings import Target


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--to", "formats", type=click.Choice(get_args(Target)), multiple=True, required=True,
              metavar="FORMAT", help="One of the formats above. Repeatable.")  # fmt: skip
@click.option("--out", type=PATH, metavar="DIR", help="The folder to write in. By default the build's own.")
@size_option
@alpha_option
@release_option
@image_size_option
def convert(
    folder: Path, formats: tuple[Target, ...], out: Path | None, release: str | None, **options: Any
) -> None:
    """Write a build's results in another tool's format.

    DIR is a folder that `build` or `export` wrote.

    \b
    coco          objects, as COCO instances
    parquet       points, objects and vocabulary
    skos          the vocabulary, in Turtle
    label-studio  the vocabulary, as a labeling configuration
    cvat          the vocabulary, as labels

    \b
    Example:
      natvocab convert out --to coco --to label-studio --size 80
    """
    import natvocab
    from natvocab.formats.writers.folder import locked
    from natvocab.series import FolderSeries, find_release

    if release and options["size"] is not None:
        raise click.UsageError("Give --size or --release, not both: a release has its own classes.")
    frozen = find_release(release, FolderSeries(folder))
    with locked(out or folder):  # or a rebuild could come between the reading and the writing
        converted = natvocab.convert(natvocab.load(folder), formats, out or folder, release=frozen, **options)
    say(*(f"COCO leaves out {reason}: {count:,}" for reason, count in converted.left_out.items()))
    say(*(f"Wrote {path}" for path in converted.paths))
