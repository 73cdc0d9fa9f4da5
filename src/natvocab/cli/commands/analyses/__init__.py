"""`naming`, `reduce`, `compare`, `evaluate` and `analyze`, all made from the catalog of analyses."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from natvocab.analysis.catalog import ANALYSES, Analysis
from natvocab.cli.commands.analyses.options import (
    given,
    graphml_option,
    own_options,
    plot_option,
    showing_options,
    source_options,
)

_SOURCES = "It reads annotation files or a build's folder, or without those a server."
_GRAPHS = ("hierarchy", "co-occurrence")


def _command(
    name: str,
    tables: Sequence[Analysis],
    usual: Callable[[dict[str, Any]], list[str]],
    *,
    text: str,
    example: str,
) -> click.Command:
    """`usual` says, from the options, which tables to show without --table. --csv writes the first."""

    def run(table: str | None = None, **values: Any) -> None:
        from natvocab.cli.commands.analyses.run import run_analyses

        options = given(values)
        run_analyses([ANALYSES[each] for each in ([table] if table else usual(options))], options, **values)

    command = source_options(run)
    if name in _GRAPHS:
        command = graphml_option(command)
    if any(analysis.has_plot for analysis in tables):
        command = plot_option(command)
    own = own_options(dict.fromkeys(option for each in tables for option in each.options))
    command = own(showing_options(command))
    paragraphs = [text, _SOURCES]
    if len(tables) > 1:
        choices = click.Choice([analysis.name for analysis in tables])
        table_option = click.option("--table", type=choices, metavar="NAME", help="One of the tables above.")
        command = table_option(command)
        paragraphs.append(
            "\b\nTables:\n" + "\n".join(f"  {each.name:<12} {each.summary} ({each.paper})" for each in tables)
        )
    paragraphs.append(f"\b\nExample:\n  {example}")
    return click.command(name, help="\n\n".join(paragraphs))(command)


def _tables(command: str) -> list[Analysis]:
    return [analysis for analysis in ANALYSES.values() if analysis.command == command]


def _comparisons(options: dict[str, Any]) -> list[str]:
    of_vocabularies = ["compare", "missed", "coarse"]
    if "labels" not in options:
        return of_vocabularies
    return ["precision", *of_vocabularies] if "against" in options else ["precision"]


def _single(analysis: Analysis) -> click.Command:
    needed = " --by country" if "by" in analysis.required else ""
    command = _command(
        analysis.name,
        [analysis],
        lambda options: [analysis.name],
        text=f"{analysis.summary} ({analysis.paper})",
        example=f"{analysis.invocation} out{needed}",
    )
    command.short_help = analysis.summary
    return command


naming = _command(
    "naming",
    _tables("naming"),
    lambda options: ["naming"],
    text="Measure how far people agree on objects' names.",
    example="natvocab naming answers.csv --by domain",
)
reduce = _command(
    "reduce",
    _tables("reduce"),
    lambda options: ["reduce", "scores"],
    text="Choose the best vocabulary of any size, and cast points to it.",
    example="natvocab reduce out --size 40 --keep dog --bar animal",
)
compare = _command(
    "compare",
    _tables("compare"),
    _comparisons,
    text="Measure a predefined vocabulary against the natural one.",
    example="natvocab compare out --against instances.json --plot frontier.png",
)
evaluate = _command(
    "evaluate",
    _tables("evaluate"),
    lambda options: ["evaluate"],
    text="Judge a model's names for objects by what people called them.",
    example="natvocab evaluate out --predictions model.csv --k 3",
)
analyze = click.Group(
    "analyze",
    [_single(analysis) for analysis in _tables("analyze")],
    help=f"Look into the classes, words, annotators or objects.\n\n{_SOURCES}\n\n"
    "\b\nExample:\n  natvocab analyze annotators out",
)
