"""`build`, which makes a folder of results."""

import gc
import os
from pathlib import Path
from typing import Any

import click

from natvocab.cli.options.building import (
    files_argument,
    method_options,
    output_options,
    reading_options,
    release_option,
)
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import say_removed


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
    and x,y or x_min,y_min,x_max,y_max or object; or COCO, Pascal VOC, YOLO, labelme or CreateML, as files,
    a folder or a zip; or an export from Label Studio, CVAT, Zooniverse, MTurk, SageMaker Ground Truth, VIA,
    LabelMe, Visual Genome or ManyNames.

    \b
    Example:
      natvocab build clicks.csv --out out --size 20
    """
    # A build does no linear algebra, and BLAS's idle threads would spin through its start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A usual build then ends before the collector's first pass.
    gc.set_threshold(1_000_000)
    from natvocab import embedded
    from natvocab.cli.terminal.overview import print_overview
    from natvocab.output import check_folder
    from natvocab.series import FolderSeries

    frozen = None if release is None else FolderSeries(out).find(release)
    inputs = [*files, *filter(None, (options["ontology"], options["overrides"], options["classes"]))]
    check_folder(out, sizes=sizes, keep=inputs, release=frozen, has_classes=bool(options["classes"]))
    with progress_bar() as on_step:
        result = embedded.build(files, on_step=on_step, **options)
        on_step("Writing")
        removed = result.write(out, sizes=sizes, alpha=alpha, keep=inputs, release=frozen)
    say_removed(removed)
    print_overview(result, out, sizes=sizes, alpha=alpha, release=frozen)
