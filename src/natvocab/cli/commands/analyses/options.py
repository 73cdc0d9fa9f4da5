"""The options of the analysis commands. An analysis's own are absent until given, so defaults stand once."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from natvocab.analysis.catalog import flag
from natvocab.cli.options.building import SIZE, method_options, overrides_option, reading_options
from natvocab.cli.options.clients import client_options, timeout_option, wait_option
from natvocab.cli.options.kinds import PATH, Command, together
from natvocab.cli.terminal.tables import csv_option

_SHARE = {"type": float, "metavar": "SHARE"}
_COUNT = {"type": int, "metavar": "N"}
_SIZE: dict[str, Any] = {"type": SIZE, "metavar": "N"}
_FILE: dict[str, Any] = {"type": PATH, "metavar": "FILE"}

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


def own_options(names: Iterable[str]) -> Callable[[Command], Command]:
    return together(*(click.option(flag(name), name, help=_OWN[name][0], **_OWN[name][1]) for name in names))


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Take the analyses' own options out of a command's values, and return those that the user gave."""
    own = {name: values.pop(name) for name in _OWN if name in values}
    return {
        name: value for name, value in own.items() if value is not None and value is not False and value != ()
    }


showing_options = together(
    csv_option,
    click.option("--rows", type=click.IntRange(1), metavar="N", help="How many rows to show without --csv."),
    click.option("--report", **_FILE, help="Write an HTML report with this analysis and these options."),
)  # fmt: skip
plot_option = click.option("--plot", **_FILE, help="Write the plot, as .svg or .png.")
graphml_option = click.option("--graphml", **_FILE, help="Write the graph as GraphML.")

source_options = together(
    click.argument("sources", nargs=-1, type=PATH, metavar="[FILE... | DIR]"),
    client_options,
    wait_option(default=True),
    timeout_option,
    overrides_option,
    method_options,
    reading_options,
)
