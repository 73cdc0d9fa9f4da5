"""What the client commands say about work that is not done."""

from typing import TYPE_CHECKING

import click

from natvocab.cli.terminal.text import first_of, printable

if TYPE_CHECKING:
    from natvocab.rpc.messages.records import Record


def parked_lines(parked: "Record") -> list[str]:
    return first_of([printable(f"  {one.image}: {one.cause}") for one in parked.images], parked.count)


def fail_if_parked(parked: "Record") -> None:
    if parked.count:
        what = "1 image is" if parked.count == 1 else f"{parked.count:,} images are"
        heading = f"{what} parked, and left out until changed, or retried by `natvocab dataset configure`:"
        raise click.ClickException("\n".join([heading, *parked_lines(parked)]))
