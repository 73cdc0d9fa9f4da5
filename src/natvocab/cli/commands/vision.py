"""`refine` and `zero-shot`, which look at images."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from natvocab.cli.options.building import (
    files_argument,
    method_options,
    out_option,
    overrides_option,
    reading_options,
)
from natvocab.cli.options.kinds import PATH, together
from natvocab.cli.options.vision import embedder_options, precision_option, text_model_option
from natvocab.cli.terminal.tables import csv_option, print_table
from natvocab.cli.terminal.text import left_out, say, warn
from natvocab.plurals import counted
from natvocab.vision import IMAGE_MODELS, SKIPPED_FILE, require_extra

if TYPE_CHECKING:
    import polars as pl

    from natvocab.result import Tables
    from natvocab.vision.embedder import Embedder
    from natvocab.vision.refinement import Refinements
    from natvocab.vision.zero_shot import Study
    from natvocab.vision.zero_shot.model import ZeroShotModel


@click.command()
@files_argument
@out_option
@precision_option
@click.option(
    "--classes", type=PATH, metavar="LIST", help="Your own classes, which are offered even without examples."
)
@click.option("--evaluate", is_flag=True, help="Also measure accuracy on held-out images, and draw it.")
@embedder_options
@method_options
@overrides_option
@reading_options
def refine(files: tuple[Path, ...], out: Path, precision: float, evaluate: bool, **options: Any) -> None:
    """Suggest more specific labels from the images.

    Where some points say Labrador or poodle, or --classes lists them, those that say only dog get a
    suggestion. Rows need an image_uri. Images are read from the files' own folders and from --images. Needs
    the vision extra.

    \b
    Example:
      natvocab refine clicks.csv --out out --evaluate
    """
    require_extra()
    from natvocab.vision import refinement

    inputs = [*files, *filter(None, (options["ontology"], options["overrides"], options["classes"]))]
    refinement.check_folder(out, evaluate=evaluate, keep=inputs)
    with _built_with_embedder(files, **options) as (result, embedder):
        refinements = refinement.refine(result, embedder, precision=precision, evaluate=evaluate)
    refinements.write(out, keep=inputs)
    _report_left_out(result, refinements.skipped, out / SKIPPED_FILE)
    say(*_overview(refinements), f"Wrote {out}")


def _overview(refinements: "Refinements") -> list[str]:
    table = refinements.table
    if table.is_empty():
        return [
            "No point's label has more specific kinds among the other labels or the --classes, "
            "so there is nothing to suggest."
        ]
    lines = [
        f"Accepted a more specific label for {table['accepted'].sum():,} of {len(table):,} general points"
    ]
    changes = table.filter("accepted").group_by("name", "suggested_name").len()
    commonest = changes.sort("len", "name", "suggested_name", descending=[True, False, False]).head(5)
    lines += [f"  {name} → {suggested}: {count:,}" for name, suggested, count in commonest.iter_rows()]
    if declined := table.remove("accepted")["reason"].value_counts().sort("reason").rows():
        lines.append("Declined: " + ", ".join(f"{count:,} {reason}" for reason, count in declined))
    if refinements.evaluation:
        found = refinements.evaluation.summary
        lines.append(
            f"On {found['points']:,} held-out points: accuracy {found['accuracy']:.1%} "
            f"(most frequent child: {found['baseline_accuracy']:.1%}), {found['accepted']:.1%} accepted"
            + (f" at a precision of {found['precision']:.1%}" if found["accepted"] else "")
        )
    return lines


_SKIPPED_FILE = "predictions-skipped.csv"  # not refine's name, since the two may share a folder

_shared_options = together(
    files_argument,
    text_model_option,
    embedder_options,
    method_options,
    overrides_option,
    reading_options,
)
_unseen_option = click.option("--unseen", type=PATH, metavar="FILE", help="Classes to keep out of training.")


@click.group("zero-shot")
def zero_shot() -> None:
    """Recognise classes that have no examples.

    Predicting needs no training, though training on your annotations helps. A list of classes has a name or
    an id on each line, or is a vocabulary.csv. Needs the vision extra.

    \b
    Example:
      natvocab zero-shot predict new.csv --class zebra --class okapi --out out
    """


@zero_shot.command()
@click.option("--out", type=PATH, required=True, metavar="FILE", help="The .safetensors file to write.")
@_unseen_option
@click.option("--vocabulary", type=PATH, metavar="FILE", help="Cast the labels to these classes first.")
@_shared_options
def train(out: Path, unseen: Path | None, vocabulary: Path | None, **options: Any) -> None:
    """Learn from annotations and their images.

    \b
    Example:
      natvocab zero-shot train clicks.csv --out model.safetensors
    """
    if out.suffix != ".safetensors":
        raise click.BadParameter("end the name with .safetensors.", param_hint="--out")
    from natvocab.formats import Output

    Output(out.parent, "lasting").check([out.name])
    with _study(None, **options) as study:
        model = study.train(unseen=unseen, vocabulary=vocabulary)
    model.save(out)
    say(f"Learned {counted(len(model.card.seen), 'class')}. Wrote {out}")


@zero_shot.command()
@click.option(
    "--model", type=PATH, metavar="FILE", help="Test this model on the classes that it has not seen."
)
@_unseen_option
@click.option("--vocabulary", type=PATH, metavar="FILE", help="Compare with labels cast to these classes.")
@csv_option
@_shared_options
def evaluate(
    model: Path | None, unseen: Path | None, vocabulary: Path | None, csv: bool, **options: Any
) -> None:
    """Measure hit@k on unseen classes.

    Without --model, this trains on all but the --unseen classes, which are by default every fourth.

    \b
    Example:
      natvocab zero-shot evaluate clicks.csv --vocabulary out/vocabulary-80.csv
    """
    if model and (unseen or vocabulary):
        raise click.UsageError(
            "--unseen and --vocabulary shape the training, so they cannot go with --model."
        )
    trained = _load(model) if model else None
    with _study(trained, **options) as study:
        table = study.evaluate(trained) if trained else study.compare(unseen=unseen, vocabulary=vocabulary)
    print_table(table, csv=csv, shares=[column.name for column in table if column.dtype.is_float()])


@zero_shot.command()
@click.option("--model", type=PATH, metavar="FILE", help="What `train` wrote. The default weights need none.")
@out_option
@click.option("--class", "names", multiple=True, metavar="NAME", help="A class to choose from. Repeatable.")
@click.option(
    "--classes", type=PATH, metavar="LIST", help="Classes to choose from. By default those of --model."
)
@click.option(
    "--top",
    type=click.IntRange(1),
    default=5,
    show_default=True,
    metavar="N",
    help="How many to list for a mark.",
)
@_shared_options
def predict(
    model: Path | None, out: Path, names: tuple[str, ...], classes: Path | None, top: int, **options: Any
) -> None:
    """Rank classes for each mark, in predictions.csv.

    A mark's text may be empty.

    \b
    Example:
      natvocab zero-shot predict new.csv --class zebra --class okapi --out out
    """
    if not (model or names or classes):
        raise click.UsageError(
            "Name the classes to choose from with --class or --classes, or give a --model."
        )
    trained = _load(model) if model else None
    from natvocab.formats import Output

    inputs = [*options["files"], *filter(None, [model, classes, options["ontology"], options["overrides"]])]
    output = Output(out, stale=[_SKIPPED_FILE], keep=inputs)
    output.check(["predictions.csv"])
    with _study(trained, out / _SKIPPED_FILE, **options) as study:
        table = study.predict(trained, names=names, classes=classes, top=top)
        skipped = {_SKIPPED_FILE: study.skipped} if len(study.skipped) else {}
        output.write({"predictions.csv": table, **skipped})
    say(f"Ranked classes for {counted(table['id'].n_unique(), 'mark')}. Wrote {out / 'predictions.csv'}")


def _load(path: Path) -> "ZeroShotModel":
    require_extra()
    from natvocab.vision.zero_shot.model import ZeroShotModel

    return ZeroShotModel.load(path)


@contextmanager
def _study(
    trained: "ZeroShotModel | None",
    skipped_file: Path | None = None,
    *,
    text_model: str | None,
    **options: Any,
) -> Iterator["Study"]:
    """A trained model names its own weights. The options can still say where a copy of them is."""
    if trained:
        options["image_model"] = options["image_model"] or trained.card.image_model
        if click.get_current_context().get_parameter_source("patch_size") is ParameterSource.DEFAULT:
            options["patch_size"] = trained.card.patch_size
    with _built_with_embedder(**options) as (result, embedder):
        from natvocab.vision.zero_shot import Study
        from natvocab.vision.zero_shot.classes import SentenceEncoder

        if trained:
            trained.check_fits(trained.networks(embedder, text_model)._replace(embedder=embedder))
        study = Study(result, embedder, SentenceEncoder(text_model) if text_model else None)
        yield study
    _report_left_out(result, study.skipped, skipped_file)


_SKIPPED_SHOWN = 5


@contextmanager
def _built_with_embedder(
    files: tuple[Path, ...],
    *,
    images: Sequence[str],
    image_model: str | None,
    patch_size: int | None,
    cache: Path | None,
    device: str | None,
    **options: Any,
) -> Iterator[tuple["Tables", "Embedder"]]:
    """Build the files, and open an embedder that may read their own folders as well as `images`."""
    require_extra()
    from natvocab.embedded import build
    from natvocab.vision.embedder import Embedder
    from natvocab.vision.sources import ImageSources

    result = build(files, image_folders=images, **options)
    warn(*result.notes)
    sources = ImageSources([*images, *(file if file.is_dir() else file.parent for file in files)])
    model = image_model or IMAGE_MODELS[result.settings.method]
    with (
        _patches_bar() as on_progress,
        Embedder(
            sources, model=model, patch_size=patch_size, cache=cache, device=device, on_progress=on_progress
        ) as embedder,
    ):
        yield result, embedder


def _report_left_out(result: "Tables", skipped: "pl.DataFrame", listed_in: Path | None) -> None:
    """Skipped images are all shown, unless a file lists them."""
    warn(*left_out(result.rejected))
    if len(skipped):
        warn(f"Images skipped: {len(skipped):,}. Points on them: {skipped['points'].sum():,}.")
    shown = skipped.head(_SKIPPED_SHOWN) if listed_in else skipped
    for uri, cause in shown.select("image_uri", "cause").iter_rows():
        warn(f"  {uri}: {cause}" if uri else f"  {cause}")
    if listed_in and len(shown) < len(skipped):
        warn(f"  {listed_in} lists them all.")


@contextmanager
def _patches_bar() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("Looking at images", total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
