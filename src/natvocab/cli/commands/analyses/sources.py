"""What an analysis command reads: annotation files, a build's folder, or a server."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click
import polars as pl

import natvocab
from natvocab.analysis.catalog import Analysis
from natvocab.cli.options.clients import refuse_server_flags
from natvocab.cli.options.kinds import typed_flags
from natvocab.cli.terminal.backlog import fail_if_parked, wait_for
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import left_out, warn
from natvocab.formats import ReadOptions, read_marks

if TYPE_CHECKING:
    from natvocab.analysis.responses import Annotations

_UNPLACED = (
    "Some marks have neither a position nor an `object`, so they were grouped by their names, which "
    "overstates agreement.\nIf an image shows one object, add an `object` column with any one value."
)


class Analyzer(NamedTuple):
    """Makes an analysis's table from one source, or gives the whole result for a report."""

    table: Callable[[Analysis, Mapping[str, Any]], pl.DataFrame]
    result: Callable[[], "natvocab.Result"]


@contextmanager
def open_analyzer(
    sources: Sequence[Path], server: str, dataset: str, wait: bool, timeout: float | None, **building: Any
) -> Iterator[Analyzer]:
    """`building` has the options of `natvocab.build`, which only files can use."""
    if sources:
        refuse_server_flags()
    if sources and not (len(sources) == 1 and sources[0].is_dir()):
        files = _Files(sources, building)
        yield Analyzer(files.table, lambda: files.result)
        return
    if flags := typed_flags(building):
        raise click.UsageError(f"{flags[0]} is for annotation files. A folder or a server has its own.")
    if not sources:
        yield from _server(server, dataset, wait, timeout)
        return
    result = natvocab.load(sources[0])
    yield Analyzer(lambda analysis, options: analysis.run(result, options), lambda: result)


def _server(server: str, dataset: str, wait: bool, timeout: float | None) -> Iterator[Analyzer]:
    from natvocab.rpc.client import Client
    from natvocab.rpc.errors import Unavailable

    with Client(server, dataset=dataset) as client:
        try:
            status = client.status()
        except Unavailable as error:
            raise Unavailable(f"{error}\nTo do without a server, give files or a build's folder.") from None
        parked = wait_for(client, status.position, timeout) if wait else status.parked
        yield Analyzer(
            lambda analysis, options: client.analyze(analysis.name, **options),
            lambda: client.snapshot().result(),
        )
    fail_if_parked(parked)


class _Files:
    """Annotation files, built only if a table needs it. `building` has the options of `natvocab.build`.

    The methods import the stages, and so Numba, which a server's client does without.
    """

    def __init__(self, paths: Sequence[Path], building: Mapping[str, Any]) -> None:
        self._paths, self._building = paths, building

    def table(self, analysis: Analysis, options: Mapping[str, Any]) -> pl.DataFrame:
        is_typed = analysis.home == "responses" and options.get("names", "typed") == "typed"
        source = self._for_typed_names if is_typed else self.result
        if analysis.command in ("naming", "evaluate") and _has_unplaced(source.marks):
            click.echo(_UNPLACED, err=True)
        return analysis.run(source, options)

    @cached_property
    def result(self) -> "natvocab.Result":
        from natvocab.embedded import STEPS, build

        with progress_bar(len(STEPS)) as on_step:
            result = build(self._paths, on_step=on_step, **self._building)
        warn(*result.notes, *left_out(result.rejected))
        return result

    @cached_property
    def _for_typed_names(self) -> "Annotations":
        from natvocab.analysis.responses import Unbuilt

        reading = {field.name for field in fields(ReadOptions)} & self._building.keys()
        loaded = read_marks(self._paths, ReadOptions(**{name: self._building[name] for name in reading}))
        if loaded.marks["object"].has_nulls():
            return self.result
        warn(*loaded.notes, *left_out(loaded.rejected))
        return Unbuilt(loaded.marks, lambda: self.result)


def _has_unplaced(marks: pl.DataFrame) -> bool:
    return bool((marks["object"].is_null() & marks["x"].is_null() & (marks["text"] != "")).any())
