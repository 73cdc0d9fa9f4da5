from pathlib import Path
from typing import Any

import click

from natvocab.cli.options import PATH, method_options, output_options, reading_options
from natvocab.cli.progress import progress_bar


@click.command()
@click.argument("files", nargs=-1, required=True, type=PATH, metavar="FILE...")
@output_options
@method_options
@reading_options
def build(files: tuple[Path, ...], out: Path, sizes: tuple[int, ...], alpha: float, **options: Any) -> None:
    """Find the objects, meanings and vocabulary in annotation files.

    A file is a table (CSV, TSV, xlsx, JSON Lines or Parquet) with the columns image, annotator and text,
    and x,y or x_min,y_min,x_max,y_max or object; or an export from Label Studio, CVAT, Zooniverse, VIA,
    LabelMe, COCO, Visual Genome or ManyNames. The first run compiles for about a minute.

    \b
    Example:
      natvocab build clicks.csv --out out --size 80
    """
    from natvocab import embedded
    from natvocab.cli.overview import print_overview

    with progress_bar(len(embedded.STEPS) + 1) as on_step:
        result = embedded.build(files, on_step=on_step, **options)
        on_step("Writing")
        inputs = [*files, *filter(None, (options["ontology"], options["overrides"]))]
        result.write(out, sizes=sizes, alpha=alpha, keep=inputs)
    print_overview(result, out, sizes=sizes, alpha=alpha)
