"""Users' text on its way to a terminal."""

import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import polars as pl

_SHOWN = 10
_MANY_FILES = 40


def printable(text: str) -> str:
    """Spell out control characters, so that a typed string cannot move the cursor or recolour the screen."""
    return "".join(character if character.isprintable() else _spelled(character) for character in text)


def _spelled(character: str) -> str:
    """Python keeps a file name's byte that is not UTF-8, such as E9, as the character U+DCE9."""
    return ascii(character)[1:-1].replace("\\udc", "\\x", "\udc80" <= character <= "\udcff")


def say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))


def warn(*lines: str) -> None:
    for line in lines:
        click.secho(printable(line), fg="yellow", err=True)


def say_removed(paths: Sequence[Path]) -> None:
    for folder, group in groupby(paths, lambda path: path.parent):
        named = list(group)
        what = named if len(named) <= _MANY_FILES else [f"{len(named):,} files in {folder}"]
        say(*(f"Removed {one}, which went with the earlier results" for one in what))


def first_of(lines: Sequence[str], total: int = 0) -> list[str]:
    """The first few lines, and how many more there are. `total` is for lines that are already only some."""
    shown = list(lines[:_SHOWN])
    more = max(total, len(lines)) - len(shown)
    return shown + [f"  and {more:,} more"] * (more > 0)


def left_out(rejected: "pl.DataFrame") -> list[str]:
    """The bad rows that --skip-bad passed over."""
    rows = rejected.head(_SHOWN).iter_rows()
    lines = first_of([f"Left out {file}, row {row}: {cause}" for file, row, cause in rows], len(rejected))
    return lines + ["`natvocab build --skip-bad` lists them all."] * (len(rejected) > _SHOWN)


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
