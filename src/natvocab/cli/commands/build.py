"""`build`, which makes a folder of results, and `convert`, which writes it for other tools."""

import os
from pathlib import Path
from typing import Any, get_args

import click

from natvocab.cli.options.building import (
    alpha_option,
    files_argument,
    image_size_option,
    method_options,
    output_options,
    reading_options,
    release_option,
    size_option,
)
from natvocab.cli.options.kinds import PATH
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import say, say_removed
from natvocab.settings import Target


@click.command()
@files_argument
@output_options
@release_option
@method_options
@reading_options
def build(
    files: tuple[Path, ...], out: Path, sizes: tuple[int, ...], alpha: float, release: str | None,
    **options: Any,
) -> None:  # fmt: skip
    """Find the objects, meanings and vocabulary in annotation files.

    A file is a table (CSV, TSV, xlsx, JSON Lines or Parquet) with the columns image, annotator and text,
    and x,y or x_min,y_min,x_max,y_max or object; or an export from Label Studio, CVAT, Zooniverse, VIA,
    LabelMe, COCO, Visual Genome or ManyNames. The first run compiles for 20 seconds.

    \b
    Example:
      natvocab build clicks.csv --out out --size 20
    """
    # A build does no linear algebra, and BLAS's idle threads would spin through its start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from natvocab import embedded
    from natvocab.cli.terminal.overview import print_overview
    from natvocab.output import check_folder
    from natvocab.series import FolderSeries

    frozen = None if release is None else FolderSeries(out).find(release)
    inputs = [*files, *filter(None, (options["ontology"], options["overrides"], options["classes"]))]
    check_folder(out, sizes=sizes, keep=inputs, release=frozen, has_classes=bool(options["classes"]))
    with progress_bar(len(embedded.STEPS) + 1) as on_step:
        result = embedded.build(files, on_step=on_step, **options)
        on_step("Writing")
        removed = result.write(out, sizes=sizes, alpha=alpha, keep=inputs, release=frozen)
    say_removed(removed)
    print_overview(result, out, sizes=sizes, alpha=alpha, release=frozen)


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
    from natvocab.series import FolderSeries

    if release and options["size"] is not None:
        raise click.UsageError("Give --size or --release, not both: a release has its own classes.")
    frozen = None if release is None else FolderSeries(folder).find(release)
    with locked(out or folder):  # or a rebuild could come between the reading and the writing
        converted = natvocab.convert(natvocab.load(folder), formats, out or folder, release=frozen, **options)
    say(*(f"COCO leaves out {reason}: {count:,}" for reason, count in converted.left_out.items()))
    say(*(f"Wrote {path}" for path in converted.paths))
