"""What an analysis command reads: annotation files, a build's folder, or a server."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click
import polars as pl
from click.core import ParameterSource

import natvocab
from natvocab.analysis.catalog import Analysis
from natvocab.cli.backlog import fail_if_parked, wait_for


class Subject(NamedTuple):
    table: Callable[[Analysis, Mapping[str, Any]], pl.DataFrame]
    result: Callable[[], "natvocab.Result"]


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
        from natvocab.cli.analyses.files import Files  # which loads Numba, as a server's client need not

        files = Files(sources, building)
        yield Subject(files.table, lambda: files.result)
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
    result = natvocab.load(sources[0])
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
