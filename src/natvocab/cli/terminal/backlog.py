"""What the client commands say about work that is not done."""

import sys
from typing import TYPE_CHECKING

import click

from natvocab.cli.terminal.text import first_of, printable
from natvocab.plurals import counted

if TYPE_CHECKING:
    from natvocab.rpc.client import Client
    from natvocab.v1.annotations_pb2 import Parked

_QUIET_SECONDS = 15


def wait_for(client: "Client", position: int, timeout: float | None) -> "Parked":
    """Says now and then what it is waiting for, so that a stalled suite does not look like a hung command."""
    from natvocab.rpc.errors import TimedOut

    left = timeout or sys.float_info.max
    while left > 0:
        try:
            return client.wait(position, timeout=min(left, _QUIET_SECONDS)).parked
        except TimedOut:
            left -= _QUIET_SECONDS
        if left > 0:
            click.echo(
                f"Waiting for {counted(client.status().stale_images, 'image')} to be computed", err=True
            )
    raise TimedOut(
        f"The vocabulary has not caught up after {timeout:g} s. Nothing is lost.\n"
        "Check that the workers and services are running, and see the backlog with `natvocab status`."
    )


def parked_lines(parked: "Parked") -> list[str]:
    return first_of([printable(f"  {one.image}: {one.cause}") for one in parked.images], parked.count)


def fail_if_parked(parked: "Parked") -> None:
    if parked.count:
        what = "1 image is" if parked.count == 1 else f"{parked.count:,} images are"
        heading = f"{what} parked, and left out until changed, or retried by `natvocab dataset configure`:"
        raise click.ClickException("\n".join([heading, *parked_lines(parked)]))


def catch_up(client: "Client", timeout: float | None) -> "Parked":
    return wait_for(client, client.status().position, timeout)
