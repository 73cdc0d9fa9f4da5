"""Running analyses for a command, and writing what its options ask for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import click
import polars as pl

from natvocab.analysis.catalog import ANALYSES, Analysis
from natvocab.analysis.display import as_csv, shown
from natvocab.cli.commands.analyses.sources import open_analyzer
from natvocab.cli.terminal.tables import print_grid
from natvocab.cli.terminal.text import printable
from natvocab.errors import InputError
from natvocab.formats import Output

_ROWS, _ROWS_OF_OTHERS = 80, 10
_WIDEST_CELL = 44
_KINDS: dict[str, Literal["svg", "png"]] = {".svg": "svg", ".png": "png"}


def run_analyses(
    analyses: Sequence[Analysis],
    options: dict[str, Any],
    *,
    csv: bool,
    rows: int | None,
    report: Path | None,
    plot: Path | None = None,
    graphml: Path | None = None,
    **source: Any,
) -> None:
    """The first analysis is the one for --csv, --plot and --graphml. `source` is for `open_analyzer`."""
    first = analyses[0]
    for_others = {name for analysis in analyses[1:] for name in analysis.options} - set(first.options)
    first.check({name: value for name, value in options.items() if name not in for_others})
    plotted = _plotted(first, plot) if plot else None
    if "std" in first.options and not csv:
        options["std"] = True
    inputs = _inputs([*source.values(), *options.values()])
    for path in filter(None, (plot, graphml, report)):
        Output(path.parent, keep=inputs).check([path.name])

    with open_analyzer(**source) as analyzer:
        tables = {each: analyzer.table(each, each.own(options)) for each in analyses[: 1 if csv else None]}
        if plot and plotted:
            from natvocab.report import plot as drawn

            table = tables[plotted] if plotted in tables else analyzer.table(plotted, plotted.own(options))
            _write(plot, drawn(plotted.name, table, _KINDS[plot.suffix.lower()]))
        if graphml:
            from natvocab.analysis.classes import as_graphml

            _write(graphml, as_graphml(tables[first]))
        if report:
            from natvocab.report import render_report

            page = render_report(analyzer.result(), include=[each.name for each in analyses], **options)
            _write(report, page.encode())
        if csv:
            click.echo(as_csv(tables[first]), nl=False)
        else:
            for analysis, table in tables.items():
                _print(analysis, table, rows or (_ROWS if analysis is first else _ROWS_OF_OTHERS))


def _print(analysis: Analysis, table: pl.DataFrame, rows: int) -> None:
    click.echo(click.style(analysis.title, bold=True) + click.style(f" ({analysis.paper})\n", dim=True))
    if table.is_empty():
        click.echo("The annotations give no rows for this table.\n")
        return
    text = shown(analysis, table, rows=rows)
    print_grid(text, _WIDEST_CELL)
    click.echo()
    for note in text.notes:
        click.secho(click.wrap_text(note) + "\n", dim=True)


def _plotted(analysis: Analysis, path: Path) -> Analysis:
    """A command's main table may borrow the plot of another."""
    if path.suffix.lower() not in _KINDS:
        raise InputError(f"{path} is neither .svg nor .png.\nEnd the plot's name with one of them.")
    drawn = [each for each in ANALYSES.values() if each.command == analysis.command and each.has_plot]
    if analysis in drawn:
        return analysis
    if analysis.name != analysis.command:
        raise InputError(
            f"The table {analysis.name} has no plot.\nUse --table {' or '.join(each.name for each in drawn)}."
        )
    return drawn[0]


def _inputs(values: Sequence[Any]) -> list[Path]:
    given = [each for value in values for each in (value if isinstance(value, tuple) else [value])]
    return [path for path in given if isinstance(path, Path)]


def _write(path: Path, content: bytes) -> None:
    Output(path.parent).write({path.name: content})
    click.echo(printable(f"Wrote {path}"), err=True)
