"""Running a command's analyses on files, a build's folder or a server, and writing what it asks for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import click
import polars as pl

import natvocab
from natvocab.analysis.catalog import ANALYSES, Analysis
from natvocab.analysis.display import as_csv, shown
from natvocab.cli.options.clients import refuse_server_flags
from natvocab.cli.options.kinds import typed_flags
from natvocab.cli.terminal.backlog import fail_if_parked
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.tables import print_grid
from natvocab.cli.terminal.text import left_out, printable, warn
from natvocab.errors import InputError
from natvocab.formats import Output, ReadOptions, read_corpus
from natvocab.formats.files.trees import is_dataset
from natvocab.parts import Parts

if TYPE_CHECKING:
    from natvocab.analysis.sources import Annotations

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
    inputs = input_paths([*source.values(), *options.values()])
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

            _write(graphml, as_graphml(tables[first][0]))
        if report:
            from natvocab.report import render_report

            result = analyzer.result()
            with step("Writing"):
                page = render_report(result, include=[each.name for each in analyses], **options)
            _write(report, page.encode())
        if csv:
            for index, rows_of_part in enumerate(tables[first]):
                click.echo(as_csv(rows_of_part, header=not index), nl=False)
        else:
            for analysis, table in tables.items():
                _print(analysis, table, rows or (_ROWS if analysis is first else _ROWS_OF_OTHERS))


@contextmanager
def step(name: str) -> Iterator[None]:
    with progress_bar() as on_step:
        on_step(name)
        yield


def _run(analysis: Analysis, source: "Annotations", options: Mapping[str, Any]) -> Parts:
    with step("Analysing"):
        return analysis.parts(source, options)


def _print(analysis: Analysis, table: Parts, rows: int) -> None:
    click.echo(click.style(analysis.title, bold=True) + click.style(f" ({analysis.paper})\n", dim=True))
    if not any(table.heights):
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


def input_paths(values: Sequence[Any]) -> list[Path]:
    given = [each for value in values for each in (value if isinstance(value, tuple) else [value])]
    return [path for path in given if isinstance(path, Path)]


def _write(path: Path, content: bytes) -> None:
    Output(path.parent).write({path.name: content})
    click.echo(printable(f"Wrote {path}"), err=True)


_UNPLACED = (
    "Some marks have neither a position nor an `object`, so they were grouped by their names, which "
    "overstates agreement.\nIf an image shows one object, add an `object` column with any one value."
)


class Analyzer(NamedTuple):
    """Makes an analysis's table from one source, or gives the whole result for a report."""

    table: Callable[[Analysis, Mapping[str, Any]], Parts]
    result: Callable[[], "natvocab.Result"]


@contextmanager
def open_analyzer(
    sources: Sequence[Path], server: str, dataset: str, wait: bool, timeout: float | None, **building: Any
) -> Iterator[Analyzer]:
    """`building` has the options of `natvocab.build`, which only files can use."""
    if sources:
        refuse_server_flags()
    if sources and not (len(sources) == 1 and sources[0].is_dir() and not is_dataset(sources[0])):
        files = _Files(sources, building)
        yield Analyzer(files.table, lambda: files.result)
        return
    if flags := typed_flags(building):
        raise click.UsageError(f"{flags[0]} is for annotation files. A folder or a server has its own.")
    if not sources:
        yield from _server(server, dataset, wait, timeout)
        return
    result = natvocab.load(sources[0])
    yield Analyzer(lambda analysis, options: _run(analysis, result, options), lambda: result)


def _server(server: str, dataset: str, wait: bool, timeout: float | None) -> Iterator[Analyzer]:
    from natvocab.rpc.client import Client
    from natvocab.rpc.errors import Unavailable

    with Client(server, dataset=dataset) as client:
        try:
            status = client.status()
        except Unavailable as error:
            raise Unavailable(f"{error}\nTo do without a server, give files or a build's folder.") from None
        parked = (client.wait(status.position, timeout=timeout) if wait else status).parked
        yield Analyzer(
            lambda analysis, options: Parts([client.analyze(analysis.name, **options)]),
            lambda: client.snapshot().result(),
        )
    fail_if_parked(parked)


class _Files:
    """Annotation files, built only if a table needs it. `building` has the options of `natvocab.build`.

    The methods import the stages, and so Numba, which a server's client does without.
    """

    def __init__(self, paths: Sequence[Path], building: Mapping[str, Any]) -> None:
        self._paths, self._building = paths, building

    def table(self, analysis: Analysis, options: Mapping[str, Any]) -> Parts:
        is_typed = analysis.home == "responses" and options.get("names", "typed") == "typed"
        source = self._for_typed_names if is_typed else self.result
        if analysis.command in ("naming", "evaluate") and _has_unplaced(source):
            click.echo(_UNPLACED, err=True)
        return _run(analysis, source, options)

    @cached_property
    def result(self) -> "natvocab.Result":
        from natvocab.embedded import build

        with progress_bar() as on_step:
            result = build(self._paths, on_step=on_step, **self._building)
        warn(*result.notes, *left_out(result.rejected))
        return result

    @cached_property
    def _for_typed_names(self) -> "Annotations":
        from natvocab.analysis.sources import Unbuilt

        reading = {field.name for field in fields(ReadOptions)} & self._building.keys()
        with step("Reading"):
            loaded = read_corpus(self._paths, ReadOptions(**{name: self._building[name] for name in reading}))
        if any(
            loaded.marks.read(index, ["object"])["object"].has_nulls() for index in range(len(loaded.marks))
        ):
            del loaded  # before the build reads the files again
            return self.result
        warn(*loaded.notes, *left_out(loaded.rejected))
        return Unbuilt(loaded.marks, lambda: self.result)


def _has_unplaced(source: "Annotations") -> bool:
    is_unplaced = pl.col("object").is_null() & pl.col("x").is_null() & (pl.col("text") != "")
    return any(
        part.marks_with("object", "x", "text").select(is_unplaced.any()).item() for part in source.parts()
    )
