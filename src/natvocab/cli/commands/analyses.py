"""`naming`, `reduce`, `compare`, `evaluate` and `analyze`, all made from the catalog of analyses."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from natvocab.analysis.catalog import ANALYSES, Analysis, flag
from natvocab.cli.options.building import SIZE, method_options, overrides_option, reading_options
from natvocab.cli.options.clients import client_options, timeout_option, wait_option
from natvocab.cli.options.kinds import PATH, together
from natvocab.cli.terminal.tables import csv_option

_SHARE = {"type": float, "metavar": "SHARE"}
_COUNT = {"type": int, "metavar": "N"}
_SIZE: dict[str, Any] = {"type": SIZE, "metavar": "N"}
_FILE: dict[str, Any] = {"type": PATH, "metavar": "FILE"}

# The analyses' own options have no defaults here, so that each default stands once, in its function.
# fmt: off
_OWN: dict[str, tuple[str, dict[str, Any]]] = {
    "by": ("Group by this column of the annotations.", {"metavar": "COLUMN"}),
    "where": ("Count only these marks. Repeatable.", {"metavar": "COLUMN=VALUE", "multiple": True}),
    "names": ("Count names as typed (the default), respelled, or by meaning.",
              {"type": click.Choice(["typed", "corrected", "entity"])}),
    "min_count": ("Leave out names given fewer times. Mostly 2 by default.", {"type": int, "metavar": "T"}),
    "std": ("Add standard deviations to the CSV. Other output has them.", {"is_flag": True}),
    "top": ("How many to give: classes, names a group, or points of a frontier.", _COUNT),
    "size": ("The number of classes. By default up to 80, or that of a compared vocabulary.", _SIZE),
    "sizes": ("The size of a reduced vocabulary; 80 and 600 by default. Repeatable.",
              _SIZE | {"multiple": True}),
    "alpha": ("From 0, the most specific classes, to 1, those that cover the most; 0.5 by default.",
              {"type": float, "metavar": "A"}),
    "keep": ("A name or id that must be chosen. Repeatable.", {"metavar": "CLASS", "multiple": True}),
    "bar": ("A name or id that must not be chosen. Repeatable.", {"metavar": "CLASS", "multiple": True}),
    "against": ("Names or ids, one a line; a table of name,entity; COCO JSON; or Open Images' class list. "
                "Repeatable.", _FILE | {"multiple": True}),
    "labels": ("Reference labels: image, and name or entity.", _FILE),
    "predictions": ("A model's names: image,name, and optionally object, and rank or score.", _FILE),
    "k": ("Judge up to this many predictions an object; 5 by default.", {"type": int, "metavar": "K"}),
    "domains": ("Seeds of your own: domain, and entity or name. By default MN Table 2.", _FILE),
    "max_occluded": ("Allow this many flags of occlusion; none by default.", _COUNT),
    "max_unclear": ("Allow this many flags of an unclear box; 2 by default.", _COUNT),
    "max_plural": ("Allow this share of plural names; 0.17 by default.", _SHARE),
    "min_area": ("The least share of its image that a box covers; 0.2 by default.", _SHARE),
    "max_area": ("The most; 0.9 by default.", _SHARE),
    "cap": ("Objects a name, or twice that for a very common one; 500 by default.", _COUNT),
    "seed": ("Another number gives another draw.", _COUNT),
}
# fmt: on


_showing_options = together(
    csv_option,
    click.option("--rows", type=click.IntRange(1), metavar="N", help="How many rows to show without --csv."),
    click.option("--report", **_FILE, help="Write an HTML report with this analysis and these options."),
)  # fmt: skip
_plot_option = click.option("--plot", **_FILE, help="Write the plot, as .svg or .png.")
_graphml_option = click.option("--graphml", **_FILE, help="Write the graph as GraphML.")

source_options = together(
    click.argument("sources", nargs=-1, type=PATH, metavar="[FILE... | DIR]"),
    client_options,
    wait_option(default=True),
    timeout_option,
    overrides_option,
    method_options,
    reading_options,
)


_SOURCES = "It reads annotation files or a build's folder, or without those a server."
_GRAPHS = ("hierarchy", "co-occurrence")


def _given(values: dict[str, Any]) -> dict[str, Any]:
    """Take the analyses' own options out of a command's values, and return those that the user gave."""
    own = {name: values.pop(name) for name in _OWN if name in values}
    return {
        name: value for name, value in own.items() if value is not None and value is not False and value != ()
    }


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
        from natvocab.cli.commands.analysis_runner import run_analyses

        options = _given(values)
        run_analyses([ANALYSES[each] for each in ([table] if table else usual(options))], options, **values)

    command = source_options(run)
    if name in _GRAPHS:
        command = _graphml_option(command)
    if any(analysis.has_plot for analysis in tables):
        command = _plot_option(command)
    names = dict.fromkeys(option for each in tables for option in each.options)
    own = together(*(click.option(flag(one), one, help=_OWN[one][0], **_OWN[one][1]) for one in names))
    command = own(_showing_options(command))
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
