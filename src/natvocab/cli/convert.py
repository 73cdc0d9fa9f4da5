from pathlib import Path
from typing import TYPE_CHECKING

import click

from natvocab.cli.options import PATH, parse_image_size, release_option
from natvocab.cli.text import printable
from natvocab.settings import DEFAULT_ALPHA

if TYPE_CHECKING:
    from natvocab.releases import Release
    from natvocab.result import Result

FORMATS = ("coco", "parquet", "skos", "label-studio", "cvat")


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--to", "formats", type=click.Choice(FORMATS), multiple=True, required=True, help="Repeatable.")
@click.option("--out", type=PATH, metavar="DIR", help="The folder to write in.  [default: DIR]")
@click.option("--size", type=int, metavar="N", help="Use the best vocabulary of N classes, not the full one.")
@click.option("--alpha", type=float, default=DEFAULT_ALPHA, show_default=True, metavar="A",
              help="From 0, the most specific classes, to 1, those that cover the most.")  # fmt: skip
@release_option
@click.option("--image-size", metavar="WxH", callback=parse_image_size,
              help="For COCO, the size of images that the input gave none.")  # fmt: skip
def convert(
    folder: Path,
    formats: tuple[str, ...],
    out: Path | None,
    size: int | None,
    alpha: float,
    release: str | None,
    image_size: tuple[int, int] | None,
) -> None:
    """Write what `build` or `export` found in another tool's format.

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
    from natvocab import embedded
    from natvocab.cli.series import FolderSeries, find_release
    from natvocab.formats import write_folder

    if release and size is not None:
        raise click.UsageError("Give --size or --release, not both: a release has its own classes.")
    frozen = find_release(release, FolderSeries(folder))
    files = _files(embedded.load(folder), formats, size, alpha, frozen, image_size)
    write_folder(out or folder, files)
    for name in files:
        click.echo(printable(f"Wrote {(out or folder) / name}"))


def _files(
    result: "Result",
    formats: tuple[str, ...],
    size: int | None,
    alpha: float,
    release: "Release | None",
    image_size: tuple[int, int] | None,
) -> dict[str, bytes]:
    from natvocab.formats.writers.coco import as_coco
    from natvocab.formats.writers.labels import as_cvat, as_label_studio
    from natvocab.formats.writers.parquet import as_parquet
    from natvocab.formats.writers.skos import as_skos
    from natvocab.vocabulary import nearest_classes

    vocabulary, points, objects = result.vocabulary, result.points, result.objects
    classes, suffix = "entity", ""
    if release:
        vocabulary, points, objects = result.cast(release)
        classes, suffix = "cast", f"-{release.name}"
    elif size is not None:
        reduced = result.reduce(size, alpha)
        vocabulary, classes, suffix = reduced.table, "cast", f"-{size}"
        points, objects = (
            table.with_columns(cast=nearest_classes(vocabulary["entity"], table["entity"], result.ontology))
            for table in (points, objects)
        )
    files = {}
    if "coco" in formats:
        # An object's label can be an ancestor that nobody typed, and so no class of the full vocabulary.
        labelled = objects.with_columns(
            entity=nearest_classes(vocabulary["entity"], objects[classes], result.ontology)
        )
        files[f"coco{suffix}.json"], left_out = as_coco(labelled, points, vocabulary, image_size=image_size)
        for reason, count in left_out.items():
            click.echo(f"COCO leaves out {reason}: {count:,}")
    if "parquet" in formats:
        tables = {"points": points, "objects": objects, "vocabulary": vocabulary}
        files |= {f"{name}{suffix}.parquet": as_parquet(table) for name, table in tables.items()}
    if "skos" in formats:
        files[f"vocabulary{suffix}.ttl"] = as_skos(vocabulary)
    if "label-studio" in formats:
        files[f"label-studio{suffix}.xml"] = as_label_studio(vocabulary)
    if "cvat" in formats:
        files[f"cvat-labels{suffix}.json"] = as_cvat(vocabulary)
    return files
