"""`release`, on a build's folder or on a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.building import (
    alpha_option,
    classes_option,
    encoding_option,
    out_option,
    size_option,
)
from natvocab.cli.options.clients import client_options, refuse_server_flags, timeout_option
from natvocab.cli.options.kinds import PATH, together
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.tables import csv_option, print_rows, print_table
from natvocab.cli.terminal.text import moment, say
from natvocab.plurals import counted

if TYPE_CHECKING:
    from natvocab.series import Series

# The arguments of `_opened`.
_series_options = together(
    click.argument("folder", type=PATH, required=False, metavar="[DIR]"),
    click.option("--releases", type=PATH, metavar="DIR",
                 help="Where a folder's releases are kept. By default in its releases/."),
    client_options,
)  # fmt: skip


@click.group()
def release() -> None:
    """Freeze a class list, with class numbers that never change.

    Each command works on a build's folder, DIR, or without one on a server.

    \b
    Examples:
      natvocab release create v1 out --size 80
      natvocab release diff v1 v2 --server 127.0.0.1:7070
    """


@release.command()
@click.argument("name")
@classes_option
@encoding_option
@size_option
@alpha_option
@_series_options
@timeout_option
def create(
    name: str, size: int | None, alpha: float, classes: Path | None, timeout: float | None, **where: Any
) -> None:
    """Freeze a class list, or the vocabulary as it is now.

    It counts the points of a build's folder, DIR, or without one a server's, which first catches up.
    Without --classes or --size it takes their own class list, or else their whole vocabulary.

    \b
    Example:
      natvocab release create v1 out --size 80
    """
    with _opened(**where, is_current=True, timeout=timeout) as series, progress_bar() as on_step:
        on_step("Counting")
        made = series.create(name, size, alpha, classes=classes)
    say(f"Released {made.name}: {counted(len(made.classes), 'class')}, {counted(made.points, 'point')}")


@release.command("list")
@csv_option
@_series_options
def list_releases(csv: bool, **where: Any) -> None:
    """Show every release, the oldest first.

    \b
    Example:
      natvocab release list out
    """
    with _opened(**where) as series:
        rows = [
            (one.name, len(one.classes), one.alpha, one.points, moment(one.created_time))
            for one in series.every()
        ]
    empty = "There are no releases. Make one with `natvocab release create NAME`."
    print_rows(("name", "classes", "alpha", "points", "created"), rows, csv=csv, empty=empty)


@release.command()
@click.argument("name")
@out_option
@_series_options
def get(name: str, out: Path, **where: Any) -> None:
    """Write a release as NAME.json, for --release.

    \b
    Example:
      natvocab release get v1 --out releases --server 127.0.0.1:7070
    """
    with _opened(**where) as series:
        say(f"Wrote {series.save(name, out)}")


@release.command()
@click.argument("old")
@click.argument("new")
@csv_option
@_series_options
def diff(old: str, new: str, csv: bool, **where: Any) -> None:
    """Show the classes that were added, removed or changed.

    OLD and NEW are names, or releases' files.

    \b
    Example:
      natvocab release diff v1 v2 out
    """
    with _opened(**where) as series:
        print_table(series.diff(old, new), csv=csv, empty="No difference.")


@contextmanager
def _opened(
    folder: Path | None, releases: Path | None, server: str, dataset: str,
    is_current: bool = False, timeout: float | None = None,
) -> Iterator["Series"]:  # fmt: skip
    if folder:
        from natvocab.series import FolderSeries

        refuse_server_flags()
        yield FolderSeries(folder, releases)
    elif releases:
        raise click.UsageError("--releases goes with a build's folder. A server keeps its own.")
    else:
        from natvocab.rpc.client import Client

        with Client(server, dataset=dataset) as client:
            if is_current:
                client.wait(timeout=timeout)
            yield client.series
