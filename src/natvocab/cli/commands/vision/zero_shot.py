from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from natvocab.cli.commands.vision import looking
from natvocab.cli.options.building import (
    files_argument,
    method_options,
    out_option,
    overrides_option,
    reading_options,
)
from natvocab.cli.options.kinds import PATH, together
from natvocab.cli.options.vision import embedder_options, text_model_option
from natvocab.cli.terminal.tables import csv_option, print_table
from natvocab.cli.terminal.text import say
from natvocab.plurals import counted
from natvocab.vision import TEXT_MODEL, require_extra

if TYPE_CHECKING:
    from natvocab.vision.zero_shot import Study
    from natvocab.vision.zero_shot.model import ZeroShotModel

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

    A list of classes has a name or an id on each line, or is a vocabulary.csv. Needs the vision extra.

    \b
    Example:
      natvocab zero-shot train clicks.csv --out model.safetensors
      natvocab zero-shot predict new.csv --model model.safetensors --class zebra --class okapi --out out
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
@click.option("--model", type=PATH, required=True, metavar="FILE", help="What `train` wrote.")
@out_option
@click.option("--class", "names", multiple=True, metavar="NAME", help="A class to choose from. Repeatable.")
@click.option(
    "--classes", type=PATH, metavar="FILE", help="Classes to choose from. By default the seen ones."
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
    model: Path, out: Path, names: tuple[str, ...], classes: Path | None, top: int, **options: Any
) -> None:
    """Rank classes for each mark, in predictions.csv.

    A mark's text may be empty.

    \b
    Example:
      natvocab zero-shot predict new.csv --model model.safetensors --class zebra --class okapi --out out
    """
    trained = _load(model)
    from natvocab.formats import Output

    inputs = [model, *options["files"], *filter(None, [classes, options["ontology"], options["overrides"]])]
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
        text_model = text_model or trained.card.text_model
        options["image_model"] = options["image_model"] or trained.card.image_model
        if click.get_current_context().get_parameter_source("patch_size") is ParameterSource.DEFAULT:
            options["patch_size"] = trained.card.patch_size
    with looking.built_with_embedder(**options) as (result, embedder):
        from natvocab.vision.zero_shot import Study
        from natvocab.vision.zero_shot.classes import SentenceEncoder

        study = Study(result, embedder, SentenceEncoder(text_model or TEXT_MODEL))
        yield study
    looking.report_left_out(result, study.skipped, skipped_file)
