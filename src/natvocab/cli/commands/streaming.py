"""`send`, `status`, `watch` and `export`, which feed a server and read it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.building import (
    encoding_option,
    files_argument,
    language_option,
    output_options,
    reading_options,
    release_option,
)
from natvocab.cli.options.clients import pass_client, timeout_option, wait_option
from natvocab.cli.terminal.backlog import fail_if_parked, parked_lines
from natvocab.cli.terminal.progress import progress_bar
from natvocab.cli.terminal.text import first_of, left_out, printable, say, say_removed, warn
from natvocab.plurals import counted
from natvocab.submissions.sends import Receipt
from natvocab.vision import REFINEMENTS_FILE

if TYPE_CHECKING:
    from natvocab.rpc.client import Client

_NOT_STORED = ("stale", "refused", "erased")


@click.command()
@files_argument
@click.option("--replace", is_flag=True, help="Replace work from other files, and later versions too.")
@click.option("--add", is_flag=True, help="Keep a person's marks on an image from other files too.")
@click.option("--complete", is_flag=True, help="Delete what these files or their project no longer have.")
@pass_client
@wait_option(default=False)
@timeout_option
@language_option
@reading_options
def send(
    client: "Client", files: tuple[Path, ...], replace: bool, add: bool, complete: bool, wait: bool,
    timeout: float | None, language: str, **options: Any,
) -> None:  # fmt: skip
    """Stream annotation files to a server.

    One annotator's rows on one image are a submission, which replaces what a file of the same name had there.
    In a platform's export a submission has the platform's id, and replaces only its own earlier versions.
    Sending a file twice changes nothing.

    \b
    Example:
      natvocab send clicks.csv --server 127.0.0.1:7070 --wait
    """
    from natvocab.formats import ReadOptions

    if replace and add:
        raise click.UsageError("Give --replace or --add, not both.")
    with progress_bar() as on_step:
        read, sent = client.send_files(
            files,
            ReadOptions(**options),
            replace=replace,
            add=add,
            complete=complete,
            language=language,
            on_step=on_step,
        )
    refusals = [f"Refused submission {index}: {cause}" for index, cause in sent.refusals.items()]
    warn(*read.notes, *left_out(read.rejected), *first_of(refusals))
    for line in _described(sent, len(read.marks)):
        click.echo(line)
    if wait:
        fail_if_parked(client.wait(sent.position, timeout=timeout).parked)
        if not (unstored := sum(sent.counts[name] for name in _NOT_STORED)):
            click.echo("The vocabulary reflects them")
        elif unstored < len(sent.outcomes):
            click.echo("The vocabulary reflects the rest")
    if sent.refusals:
        raise SystemExit(1)


def _described(sent: Receipt, points: int) -> Iterator[str]:
    counts = sent.counts
    shown = ["new", "replaced", "unchanged", *(name for name in ("deleted", *_NOT_STORED) if counts[name])]
    outcomes = ", ".join(f"{counts[name]:,} {name}" for name in shown)
    yield f"Sent {counted(points, 'point')} in {counted(len(sent.outcomes), 'submission')}: {outcomes}"
    if counts["stale"]:
        which = (
            "all of them, so none was stored" if counts["stale"] == len(sent.outcomes) else "the stale ones"
        )
        yield f"The dataset has a later version, a deletion or a connection's copy of {which}"
    if sent.removed_marks or counts["replaced"] or counts["deleted"]:
        yield f"Removed {counted(sent.removed_marks, 'mark')} that the dataset had"
    if sent.missing:
        yield (
            f"The dataset keeps {counted(sent.missing, 'submission')} from the same file or project that "
            f"this send lacks ({counted(sent.missing_marks, 'mark')}). If they were deleted, pass --complete."
        )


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
    if now.down:
        click.echo(f"Down     {', '.join(now.down)}. Nothing is lost, but the backlog waits.")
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
@encoding_option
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

    with progress_bar() as on_step:
        exported = client.export(out, sizes=sizes, alpha=alpha, on_step=on_step, **options)
    say_removed(exported.removed)
    if exported.refinements is not None:
        say(f"{exported.refinements['accepted'].sum():,} accepted suggestions in {out / REFINEMENTS_FILE}")
    if exported.is_behind:
        say("The embedder is behind; --suggestions waits for it.")
    print_overview(exported.result, out, sizes=sizes, alpha=alpha, release=exported.release)
    fail_if_parked(exported.parked)
