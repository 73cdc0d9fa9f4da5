from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options import PATH, together
from natvocab.cli.serving import client_options
from natvocab.cli.text import printable
from natvocab.settings import DEFAULT_ALPHA

if TYPE_CHECKING:
    from natvocab.cli.series import Series
    from natvocab.releases import Release

# The arguments of `_opened`.
_series_options = together(
    click.option("--folder", type=PATH, metavar="DIR", help="A build's folder, in place of a server."),
    click.option("--releases", type=PATH, metavar="DIR",
                 help="With --folder, where its releases are kept.  [default: DIR/releases]"),
    client_options,
)  # fmt: skip


@click.group()
def release() -> None:
    """Freeze a vocabulary under a name, with class numbers that never change.

    \b
    Examples:
      natvocab release create v1 --size 80 --folder out
      natvocab release diff v1 v2 --server 127.0.0.1:7070
    """


@release.command()
@click.argument("name")
@click.option(
    "--size", type=click.IntRange(1, 10**9), metavar="N", help="The best N classes, not all of them."
)
@click.option("--alpha", type=float, default=DEFAULT_ALPHA, show_default=True, metavar="A",
              help="From 0, the most specific classes, to 1, those that cover the most.")  # fmt: skip
@_series_options
def create(name: str, size: int | None, alpha: float, **where: Any) -> None:
    """Freeze the vocabulary as it is now. A server first catches up.

    \b
    Example:
      natvocab release create v1 --size 80 --folder out
    """
    with _opened(**where) as series:
        click.echo(f"Released {_described(series.create(name, size, alpha))}")


@release.command("list")
@_series_options
def list_releases(**where: Any) -> None:
    """Show every release, the oldest first.

    \b
    Example:
      natvocab release list --folder out
    """
    with _opened(**where) as series:
        lines = [_described(one) for one in series.every()]
    click.echo("\n".join(lines) or "There are no releases. Make one with `natvocab release create NAME`.")


@release.command()
@click.argument("name")
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to write NAME.json in.")
@_series_options
def get(name: str, out: Path, **where: Any) -> None:
    """Write a release's file, for --release.

    \b
    Example:
      natvocab release get v1 --out releases --server 127.0.0.1:7070
    """
    from natvocab.releases import add_to_series

    with _opened(**where) as series:
        click.echo(printable(f"Wrote {add_to_series(out, series.get(name))}"))


@release.command()
@click.argument("old")
@click.argument("new")
@click.option("--csv", is_flag=True, help="Print CSV.")
@_series_options
def diff(old: str, new: str, csv: bool, **where: Any) -> None:
    """List the classes that were added, removed or moved, or whose points changed.

    OLD and NEW are names, or releases' files.

    \b
    Example:
      natvocab release diff v1 v2 --folder out
    """
    from natvocab import releases
    from natvocab.analysis.display import as_csv
    from natvocab.cli.series import release_named

    with _opened(**where) as series:
        changes = releases.diff(release_named(old, series), release_named(new, series))
    if csv:
        click.echo(as_csv(changes), nl=False)
    elif changes.is_empty():
        click.echo("No difference.")
    else:
        for row in changes.iter_rows(named=True):
            moved = f"under {row['old_parent'] or 'nothing'} -> {row['new_parent'] or 'nothing'}"
            detail = (
                moved
                if row["change"] == "moved"
                else f"{row['old_points']:,} -> {row['new_points']:,} points"
            )
            click.echo(
                printable(f"{row['change']:<8}{row['number']:>6}  {row['name']} ({row['entity']}): {detail}")
            )


@contextmanager
def _opened(folder: Path | None, releases: Path | None, server: str, dataset: str) -> Iterator["Series"]:
    from natvocab.cli.series import FolderSeries, ServerSeries

    if folder:
        yield FolderSeries(folder, releases)
    elif releases:
        raise click.UsageError("--releases goes with --folder. A server keeps its own.")
    else:
        from natvocab.rpc.client import Client

        with Client(server, dataset=dataset) as client:
            yield ServerSeries(client)


def _described(one: "Release") -> str:
    kind = "all" if one.alpha is None else f"alpha {one.alpha:g}"
    when = datetime.fromtimestamp(one.created_time).strftime("%Y-%m-%d %H:%M")
    return f"{one.name}: {len(one.classes):,} classes ({kind}), {one.points:,} points, {when}"
