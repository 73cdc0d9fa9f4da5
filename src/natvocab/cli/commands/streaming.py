"""`send`, `status`, `watch` and `export`, which feed a server and read it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.building import output_options, release_option
from natvocab.cli.options.clients import (
    pass_client,
    timeout_option,
    wait_option,
)
from natvocab.cli.terminal.backlog import fail_if_parked, parked_lines
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import printable, say, say_removed
from natvocab.plurals import counted
from natvocab.vision import REFINEMENTS_FILE

if TYPE_CHECKING:
    from natvocab.rpc.client import Client


@click.command()
@pass_client
@click.option("--json", "as_json", is_flag=True, help="Print the server's answer as a line of JSON.")
def status(client: "Client", as_json: bool) -> None:
    """Show a server's backlog and parked images.

    It exits with 0 whenever the server answers.

    \b
    Example:
      natvocab status --server 127.0.0.1:7070
    """
    now = client.status()
    if as_json:
        click.echo(json.dumps(now))
        return
    backlog = f"{counted(now.stale_images, 'image')}, the oldest for {now.oldest_stale_seconds:.1f} s"
    click.echo(f"Dataset  {client.dataset} on {client.server}")
    click.echo(f"Stored   {counted(now.points, 'point')} on {counted(now.images, 'image')}")
    click.echo(f"Backlog  {backlog if now.stale_images else 'none'}")
    if now.recomputing:
        click.echo("         Recomputing. Until that is done, the earlier result is served.")
    click.echo("\n".join([f"Parked   {now.parked.count or 'none'}", *parked_lines(now.parked)]))


_MOVES_SHOWN = 6


@contextmanager
def _until_ctrl_c() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        raise SystemExit(0) from interrupt


@click.command()
@pass_client
@click.option("--json", "as_json", is_flag=True, help="Print each of the server's answers as a line of JSON.")
@click.option(
    "--cursor", default="", metavar="CURSOR", help="With --json, carry on after the line that had this."
)
def watch(client: "Client", as_json: bool, cursor: str) -> None:
    """Follow a server's vocabulary as it changes, until Ctrl-C.

    \b
    Example:
      natvocab watch --dataset shops
    """
    if cursor and not as_json:
        raise click.UsageError("--cursor needs --json.")
    points: dict[str, int] = {}
    with _until_ctrl_c():
        for change in client.watch(cursor):
            if as_json:
                click.echo(json.dumps(change))
                continue
            before = {} if change.reset else points
            moves = [(count.points - before.get(count.entity, 0), count.name) for count in change.counts]
            points = before | {count.entity: count.points for count in change.counts}
            moves = sorted((move for move in moves if move[0]), key=lambda move: -abs(move[0]))
            listed = [f"{printable(name)} {step:+,}" for step, name in moves[:_MOVES_SHOWN]]
            listed += ["…"] * (len(moves) > _MOVES_SHOWN)
            classes = sum(map(bool, points.values()))
            totals = f"{counted(classes, 'class')}, {counted(sum(points.values()), 'point')}"
            click.echo(f"{time.strftime('%X')}  {totals}  {', '.join(listed)}".rstrip())


@click.command()
@pass_client
@output_options
@release_option
@wait_option(default=True)
@click.option("--suggestions", is_flag=True, help="Also wait for the embedder's suggestions.")
@timeout_option
def export(client: "Client", out: Path, sizes: tuple[int, ...], alpha: float, **options: Any) -> None:
    """Write what `build` would, for a server's live annotations.

    \b
    Example:
      natvocab export --server 127.0.0.1:7070 --out out --size 20
    """
    from natvocab.cli.terminal.overview import print_overview

    with progress_bar(3) as on_step:
        exported = client.export(out, sizes=sizes, alpha=alpha, on_step=on_step, **options)
    say_removed(exported.removed)
    if exported.refinements is not None:
        say(f"{exported.refinements['accepted'].sum():,} accepted suggestions in {out / REFINEMENTS_FILE}")
    if exported.is_behind:
        say("The embedder is behind; --suggestions waits for it.")
    print_overview(exported.result, out, sizes=sizes, alpha=alpha, release=exported.release)
    fail_if_parked(exported.parked)
