"""What an analysis command reads: annotation files, a build's folder, or a server."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import click
import polars as pl
from click.core import ParameterSource

from natvocab import embedded
from natvocab.analysis.catalog import Analysis
from natvocab.analysis.names.responses import Named, Unbuilt
from natvocab.cli.backlog import fail_if_parked, wait_for
from natvocab.cli.progress import progress_bar
from natvocab.cli.text import printable
from natvocab.formats import ReadOptions, read_marks
from natvocab.result import Result

_BAD_ROWS_SHOWN = 5
_UNPLACED = (
    "Some marks have neither a position nor an `object`, so they were grouped by their names, which "
    "overstates agreement.\nIf an image shows one object, add an `object` column with any one value."
)


class Subject(NamedTuple):
    table: Callable[[Analysis, Mapping[str, Any]], pl.DataFrame]
    result: Callable[[], Result]


@contextmanager
def open_subject(
    sources: Sequence[Path], server: str | None, dataset: str, no_wait: bool, **building: Any
) -> Iterator[Subject]:
    """`building` has the options of `natvocab.build`, which only files can use."""
    context = click.get_current_context()
    if sources and context.get_parameter_source("server") is ParameterSource.ENVIRONMENT:
        server = None
    if bool(sources) == bool(server):
        raise click.UsageError("Give annotation files, a build's folder or --server: one of the three.")
    if sources and not (len(sources) == 1 and sources[0].is_dir()):
        yield _files(sources, building)
        return
    for option in context.command.params:
        if (
            option.name in building
            and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
        ):
            raise click.UsageError(
                f"{option.opts[0]} is for annotation files. A folder or a server has its own."
            )
    if server:
        yield from _server(server, dataset, wait=not no_wait)
        return
    result = embedded.load(sources[0])
    yield Subject(lambda analysis, options: analysis.run(result, options), lambda: result)


def _server(server: str, dataset: str, *, wait: bool) -> Iterator[Subject]:
    from natvocab.rpc.client import Client

    with Client(server, dataset=dataset) as client:
        status = client.status()
        parked = wait_for(client, status.position, None) if wait else status.parked
        yield Subject(
            lambda analysis, options: client.analyze(analysis.name, **options),
            lambda: client.snapshot().result(),
        )
    fail_if_parked(parked)


def _files(files: Sequence[Path], building: Mapping[str, Any]) -> Subject:
    @cache
    def built() -> Result:
        with progress_bar(len(embedded.STEPS)) as on_step:
            result = embedded.build(files, on_step=on_step, **building)
        _warn(result.notes, result.rejected)
        return result

    @cache
    def for_typed_names() -> Named:
        reading = {field.name for field in fields(ReadOptions)} & building.keys()
        loaded = read_marks(files, ReadOptions(**{name: building[name] for name in reading}))
        if loaded.marks["object"].has_nulls():
            return built()
        _warn(loaded.notes, loaded.rejected)
        return Unbuilt(loaded.marks, built)

    def table(analysis: Analysis, options: Mapping[str, Any]) -> pl.DataFrame:
        is_typed = analysis.home == "names.agreement" and options.get("names", "typed") == "typed"
        source = for_typed_names() if is_typed else built()
        if analysis.command in ("naming", "evaluate") and _has_unplaced(source.marks):
            click.echo(_UNPLACED, err=True)
        return analysis.run(source, options)

    return Subject(table, built)


def _has_unplaced(marks: pl.DataFrame) -> bool:
    return bool((marks["object"].is_null() & marks["x"].is_null() & (marks["text"] != "")).any())


def _warn(notes: Sequence[str], rejected: pl.DataFrame) -> None:
    first = rejected.head(_BAD_ROWS_SHOWN)
    lines = [*notes, *(f"Left out {file}, row {row}: {cause}" for file, row, cause in first.iter_rows())]
    if len(first) < len(rejected):
        lines.append(f"{len(rejected):,} bad rows were left out. `natvocab build --skip-bad` lists them all.")
    for line in lines:
        click.echo(printable(line), err=True)
