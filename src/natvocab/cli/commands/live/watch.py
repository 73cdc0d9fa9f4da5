import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from natvocab.cli.options.clients import client_options
from natvocab.cli.terminal.text import printable
from natvocab.plurals import counted

_SHOWN = 6


@contextmanager
def _until_ctrl_c() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        raise SystemExit(0) from interrupt


@click.command()
@client_options
@click.option("--json", "as_json", is_flag=True, help="Print each of the server's answers as a line of JSON.")
@click.option(
    "--cursor", default="", metavar="CURSOR", help="With --json, carry on after the line that had this."
)
def watch(server: str, dataset: str, as_json: bool, cursor: str) -> None:
    """Follow a server's vocabulary as it changes, until Ctrl-C.

    \b
    Example:
      natvocab watch --dataset shops
    """
    from natvocab.rpc.client import Client
    from natvocab.rpc.messages.printing import as_json_line

    if cursor and not as_json:
        raise click.UsageError("--cursor needs --json.")
    points: dict[str, int] = {}
    with _until_ctrl_c(), Client(server, dataset=dataset) as client:
        for change in client.watch(cursor):
            if as_json:
                click.echo(as_json_line(change))
                continue
            before = {} if change.reset else points
            moves = [(count.points - before.get(count.entity, 0), count.name) for count in change.counts]
            points = before | {count.entity: count.points for count in change.counts}
            moves = sorted((move for move in moves if move[0]), key=lambda move: -abs(move[0]))
            listed = [f"{printable(name)} {step:+,}" for step, name in moves[:_SHOWN]] + ["…"] * (
                len(moves) > _SHOWN
            )
            classes = sum(map(bool, points.values()))
            totals = f"{counted(classes, 'class')}, {counted(sum(points.values()), 'point')}"
            click.echo(f"{time.strftime('%X')}  {totals}  {', '.join(listed)}".rstrip())
