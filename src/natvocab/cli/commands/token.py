"""`token`, which manages who may call a server."""

import re
import time
from typing import TYPE_CHECKING

import click

from natvocab.cli.options.clients import (
    all_datasets_option,
    pass_client,
    pass_server_client,
)
from natvocab.cli.terminal.tables import csv_option, print_rows
from natvocab.cli.terminal.text import moment, printable

if TYPE_CHECKING:
    from natvocab.rpc.client import Client

_SCOPES = ("read", "write", "admin")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def _seconds(context: click.Context, option: click.Parameter, span: str | None) -> int:
    if span is None:
        return 0
    if not re.fullmatch(r"[1-9][0-9]{0,8}[smhd]", span):
        raise click.BadParameter("write a number and s, m, h or d, such as 90d.")
    return int(span[:-1]) * _SECONDS[span[-1]]


@click.group()
def token() -> None:
    """Create, list and revoke the tokens that callers show.

    These commands need an admin token in NATVOCAB_TOKEN.

    \b
    Example:
      natvocab token create uploader --scope write --dataset shops
    """


@token.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(_SCOPES), required=True, help="Each includes those before it.")
@click.option(
    "--expires-in", metavar="SPAN", callback=_seconds, help="Such as 12h or 90d. By default, never."
)
@pass_client
@all_datasets_option
def create(client: "Client", name: str, scope: str, expires_in: int, all_datasets: bool) -> None:
    """Print a new token.

    It is shown only now.

    \b
    Example:
      natvocab token create dashboard --scope read --all-datasets --expires-in 90d > dashboard.token
    """
    created = client.create_token(name, scope, expires_in=expires_in, all_datasets=all_datasets)
    click.echo(created.secret)
    reach = "all datasets" if all_datasets else f"dataset {client.dataset}"
    until = f", until {moment(created.expires)}" * bool(expires_in)
    click.echo(printable(f"Created {name}: {scope} on {reach}{until}"), err=True)
    if not client.credentials.token:
        click.echo("This server asks nobody for a token yet. See `natvocab up --secure`.", err=True)


@token.command("list")
@csv_option
@pass_server_client
def list_tokens(client: "Client", csv: bool) -> None:
    """Show the tokens that yours can revoke, without their secrets.

    \b
    Example:
      natvocab token list
    """
    rows = [
        (one.name, one.scope, one.dataset or "*", moment(one.created), one.created_by,
         moment(one.expires) if one.expires else None, 0 < one.expires <= time.time())
        for one in client.list_tokens()
    ]  # fmt: skip
    columns = ("name", "scope", "dataset", "created", "created_by", "expires", "expired")
    empty = "There are no tokens. Make one with `natvocab token create NAME --scope read`."
    print_rows(columns, rows, csv=csv, empty=empty)


@token.command()
@click.argument("name")
@pass_client
@all_datasets_option
def revoke(client: "Client", name: str, all_datasets: bool) -> None:
    """End a token at once, on every replica.

    The tokens that it made stay.

    \b
    Example:
      natvocab token revoke uploader --dataset shops
    """
    client.revoke_token(name, all_datasets=all_datasets)
    click.echo(f"Revoked {name}")
