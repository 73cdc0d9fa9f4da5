"""`classes`, which drafts a class list."""

from pathlib import Path
from typing import Any

import click

from natvocab.cli.commands.analyses import source_options
from natvocab.cli.options.building import SIZE, alpha_option
from natvocab.cli.options.kinds import PATH
from natvocab.cli.terminal.text import printable, warn
from natvocab.errors import InputError
from natvocab.plurals import counted

_HEADER = b"name,entity,parent,objects,"
_CLASS: dict[str, Any] = {"metavar": "CLASS", "multiple": True}


@click.command()
@click.option("--size", type=SIZE, metavar="N", default=80, show_default=True, help="The number of classes.")
@click.option(
    "--out", type=PATH, metavar="FILE", default="classes.csv", show_default=True, help="The CSV to write."
)
@click.option(
    "--min-count",
    type=click.IntRange(1),
    metavar="T",
    help="The objects that a class needs. By default one in 10,000 of all, and at most 10.",
)
@alpha_option
@click.option("--keep", **_CLASS, help="A name or id that must be a class. Repeatable.")
@click.option("--bar", **_CLASS, help="A name or id that must not be one. Repeatable.")
@click.option("--bar-under", **_CLASS, help='Bar this and every kind of it, such as "body part". Repeatable.')
@source_options
def classes(
    size: int,
    out: Path,
    min_count: int | None,
    alpha: float,
    keep: tuple[str, ...],
    bar: tuple[str, ...],
    bar_under: tuple[str, ...],
    **source: Any,
) -> None:
    """Draft a class list to train on, as a CSV to edit.

    It chooses by objects, folds near-synonyms such as man and guy, and leaves out what is not a thing, such
    as background and edge. It reads annotation files or a build's folder, or without those a server.

    \b
    Example:
      natvocab classes clicks.csv --size 40 --bar-under "body part" --out classes.csv
    """
    from natvocab.analysis.drafts import draft_classes
    from natvocab.cli.commands.analysis_runner import input_paths, open_analyzer, step
    from natvocab.formats import Output

    if out.suffix.lower() != ".csv":
        raise click.UsageError(
            f"--out is {printable(str(out))}, but a draft is a CSV file. End its name with .csv."
        )
    output = Output(out.parent, "lasting", keep=input_paths(list(source.values())))
    output.check([out.name])
    if out.is_file():  # natvocab wrote it, but it may be a build's table
        with out.open("rb") as file:
            if not file.read(len(_HEADER)).startswith(_HEADER):
                raise InputError(
                    f"{out} is there already, and is not a draft.\nChoose another name for --out."
                )
    with open_analyzer(**source) as analyzer:
        result = analyzer.result()
        with step("Drafting"):
            table = draft_classes(
                result, size, min_count=min_count, alpha=alpha, keep=keep, bar=bar, bar_under=bar_under
            )
            objects = result.summary["counts"]["objects"]
        output.write({out.name: table})
        if len(table) < size:
            warn(
                f"Only {counted(len(table), 'class')} of {size:,} could be drafted. The rest have too few "
                "objects, are barred or folded, or are not things."
            )
        share = table["objects"].sum() / objects
        click.echo(
            printable(f"Wrote {counted(len(table), 'class')} to {out}, for {share:.0%} of the objects.")
        )
        click.echo("Rename, merge, delete or add rows there, then pass it as --classes.")
