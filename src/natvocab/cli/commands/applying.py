"""`convert`, which writes a build's results for other tools, and `relabel`, for the user's own file."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from natvocab.cli.options.building import (
    alpha_option,
    classes_option,
    encoding_option,
    image_size_option,
    method_options,
    overrides_option,
    release_option,
    size_option,
    table_options,
)
from natvocab.cli.options.kinds import PATH, typed_flags
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import first_of, say, warn
from natvocab.plurals import counted
from natvocab.settings import DEFAULT_CLICK_BOX, Target

if TYPE_CHECKING:
    import polars as pl

    from natvocab.relabelling import Relabelled

_CLASSES_SHOWN, _LABELS_SHOWN = 100, 8


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--to", "formats", type=click.Choice(get_args(Target)), multiple=True, required=True,
              metavar="FORMAT", help="One of the formats above. Repeatable.")  # fmt: skip
@click.option("--out", type=PATH, metavar="DIR", help="The folder to write in. By default the build's own.")
@classes_option
@encoding_option
@size_option
@alpha_option
@release_option
@image_size_option
@click.option("--click-box", type=click.FloatRange(0, 1), default=DEFAULT_CLICK_BOX, show_default=True,
              metavar="SHARE",
              help="A click's box, as a share of the image's sides. 0 leaves clicks out.")  # fmt: skip
def convert(
    folder: Path, formats: tuple[Target, ...], out: Path | None, release: str | None, **options: Any
) -> None:
    """Write a build's results in another tool's format.

    DIR is a folder that `build` or `export` wrote. Without --classes, --size or --release, the classes are
    the list that it was built with, or else its whole vocabulary.

    \b
    coco          objects, as COCO instances
    yolo          objects, as data.yaml and labels/
    parquet       points, objects and vocabulary
    skos          the classes, in Turtle
    label-studio  the classes, as a labeling configuration
    cvat          the classes, as labels

    \b
    Example:
      natvocab convert out --to yolo --to label-studio --size 80
    """
    _check_one_list(is_needed=False)
    import natvocab
    from natvocab.formats.writers.folder import locked
    from natvocab.series import FolderSeries

    frozen = None if release is None else FolderSeries(folder).find(release)
    # Without the lock, a rebuild could come between the reading and the writing.
    with locked(out or folder), progress_bar() as begin:
        begin("Converting")
        converted = natvocab.convert(natvocab.load(folder), formats, out or folder, release=frozen, **options)
    say(*(f"Left out {reason}: {count:,}" for reason, count in converted.left_out.items()))
    say(*converted.notes, *(f"Wrote {path}" for path in converted.paths))


@click.command()
@click.argument("file", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="FILE",
              help="The new file or folder, or data.yaml in a new folder.")  # fmt: skip
@classes_option
@size_option
@alpha_option
@click.option("--release", metavar="NAME|FILE",
              help="Take a release's classes and numbers; a name is one of --out's folder.")  # fmt: skip
@click.option(
    "--other", metavar="NAME", help="The class for what no class fits, which is otherwise left out."
)
@click.option("--mapping", type=PATH, metavar="FILE", help="Also write each label's class, as CSV.")
@overrides_option
@method_options
@table_options
def relabel(file: Path, out: Path, release: str | None, mapping: Path | None, **options: Any) -> None:
    """Write your own dataset again, with only its labels changed.

    FILE is COCO JSON or a table; or Pascal VOC, YOLO, labelme or CreateML, as a file or a folder.
    Masks, ids, crowds, keypoints, empty images and unknown fields stay. Give one of --classes, --size and
    --release. An annotation that no class fits is counted and left out; a table's row stays, with no label.

    \b
    Example:
      natvocab relabel instances.json --classes classes.txt --out relabelled.json
    """
    _check_one_list(is_needed=True)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in `build`
    import natvocab
    from natvocab.series import FolderSeries

    frozen = None if release is None else FolderSeries(out.parent).find(release)
    with progress_bar() as on_step:
        done = natvocab.relabel(file, out, release=frozen, mapping=mapping, on_step=on_step, **options)
    bad = [f"Row {row} keeps its old label: {cause}" for _, row, cause in done.rejected.iter_rows()]
    warn(*done.notes, *first_of(bad))
    say(*_account(done, options["other"]), *(f"Wrote {path}" for path in (mapping, done.path) if path))


def _check_one_list(*, is_needed: bool) -> None:
    given = typed_flags(("classes", "size", "release"))
    if len(given) > 1:
        raise click.UsageError(f"Give {given[0]} or {given[1]}, not both: each is a list of classes.")
    if is_needed and not given:
        raise click.UsageError("Say which classes to use, with --classes, --size or --release.")


def _account(done: "Relabelled", other: str | None) -> Iterator[str]:
    import polars as pl

    from natvocab.settings import DOUBTFUL

    mapping = done.mapping
    total, names = int(mapping["annotations"].sum()), done.classes.classes["name"]
    kind, labels = "a table" if done.format == "table" else done.format, mapping["text"].n_unique()
    yield (
        f"Read as {kind}: {counted(total, 'annotation')} with {counted(labels, 'label')}, "
        f"cast to {counted(len(names), 'class')}"
    )
    groups = mapping.partition_by("cast_name", as_dict=True)
    filled = [(name, groups[name,]) for name in names if (name,) in groups]
    for name, rows in filled[:_CLASSES_SHOWN]:
        yield f"  {name} {rows['annotations'].sum():,}: {_labels(rows, _LABELS_SHOWN)}"
    if len(filled) > _CLASSES_SHOWN:
        yield f"  and {len(filled) - _CLASSES_SHOWN:,} more; --mapping FILE lists them all"
    fallback = other and done.classes.spelled(other)
    if unused := [name for name in names if (name,) not in groups and name != fallback]:
        more = f" and {len(unused) - _LABELS_SHOWN:,} more" * (len(unused) > _LABELS_SHOWN)
        yield f"Classes with no annotation: {', '.join(unused[:_LABELS_SHOWN])}{more}"
    doubtful = mapping.filter(pl.col("cast_confidence") < DOUBTFUL)
    if affected := int(doubtful["annotations"].sum()):
        yield f"Doubtful: {counted(len(doubtful), 'label')}, in {counted(affected, 'annotation')}"
        casts = doubtful.select("text", "annotations", "cast_name", "cast_confidence").iter_rows()
        yield from first_of(
            [f"  {text[:60]} {n:,} → {name}, {int(100 * sure)}% sure" for text, n, name, sure in casts]
        )
    if count := done.without_class:
        fate = "left in place with no label" if done.format == "table" else "left out of the new file"
        fate = f"labelled {fallback}" if fallback else fate
        yield f"No class: {counted(count, 'annotation')} ({count / total:.1%}), {fate}"
        yield f"  {_labels(groups[None,], 3 * _LABELS_SHOWN)}"
        if not fallback:
            yield "To keep them, add classes, or name one for them all with --other NAME."
    if count or len(doubtful):
        yield "To decide a label's class, give --overrides a CSV with the columns text and class."


def _labels(rows: "pl.DataFrame", most: int) -> str:
    shown = [
        f"{text[:60] or '(none)'} {count:,}" for text, count in rows["text", "annotations"].head(most).rows()
    ]
    return ", ".join(shown) + f" and {len(rows) - most:,} more" * (len(rows) > most)
