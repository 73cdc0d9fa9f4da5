"""What an analysis command reads: annotation files, a build's folder, or a server."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click
import polars as pl

import natvocab
from natvocab.analysis.catalog import Analysis
from natvocab.cli.options.clients import refuse_server_flags
from natvocab.cli.options.kinds import typed_flags
from natvocab.cli.terminal.backlog import fail_if_parked, wait_for


class Subject(NamedTuple):
    table: Callable[[Analysis, Mapping[str, Any]], pl.DataFrame]
    result: Callable[[], "natvocab.Result"]


@contextmanager
def open_subject(
    sources: Sequence[Path], server: str, dataset: str, wait: bool, timeout: float | None, **building: Any
) -> Iterator[Subject]:
    """`building` has the options of `natvocab.build`, which only files can use."""
    if sources:
        refuse_server_flags()
    if sources and not (len(sources) == 1 and sources[0].is_dir()):
        from natvocab.cli.commands.analyses.files import (
            Files,  # which loads Numba, as a server's client need not
        )

        files = Files(sources, building)
        yield Subject(files.table, lambda: files.result)
        return
    if flags := typed_flags(building):
        raise click.UsageError(f"{flags[0]} is for annotation files. A folder or a server has its own.")
    if not sources:
        yield from _server(server, dataset, wait, timeout)
        return
    result = natvocab.load(sources[0])
    yield Subject(lambda analysis, options: analysis.run(result, options), lambda: result)


def _server(server: str, dataset: str, wait: bool, timeout: float | None) -> Iterator[Subject]:
    from natvocab.rpc.client import Client
    from natvocab.rpc.errors import Unavailable

    with Client(server, dataset=dataset) as client:
        try:
            status = client.status()
        except Unavailable as error:
            raise Unavailable(f"{error}\nTo do without a server, give files or a build's folder.") from None
        parked = wait_for(client, status.position, timeout) if wait else status.parked
        yield Subject(
            lambda analysis, options: client.analyze(analysis.name, **options),
            lambda: client.snapshot().result(),
        )
    fail_if_parked(parked)
