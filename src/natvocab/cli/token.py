import re
import time
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from natvocab.cli.options import together
from natvocab.cli.serving import client_options, server_option
from natvocab.cli.text import printable

if TYPE_CHECKING:
    from natvocab.v1.tokens_pb2 import Token

_SCOPES = ("read", "write", "admin")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}

_reach_options = together(
    client_options, click.option("--all-datasets", is_flag=True, help="Instead of one dataset.")
)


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
@_reach_options
def create(name: str, scope: str, expires_in: int, server: str, dataset: str, all_datasets: bool) -> None:
    """Print a new token. It is shown only now.

    \b
    Example:
      natvocab token create dashboard --scope read --all-datasets --expires-in 90d > dashboard.token
    """
    from natvocab.rpc.client import Client
    from natvocab.rpc.security.credentials import Credentials
    from natvocab.v1.tokens_pb2 import CreateTokenRequest, Scope

    request = CreateTokenRequest(
        name=name,
        scope=Scope.Value(f"SCOPE_{scope.upper()}"),
        lifetime_seconds=expires_in,
        all_datasets=all_datasets,
    )
    with Client(server, dataset=_named(dataset, all_datasets)) as client:
        created = client.ask(client.tokens.CreateToken, request)
    click.echo(created.secret)
    click.echo(f"Created {_described(created.token)}", err=True)
    if not Credentials.from_environment().token:
        click.echo("This server asks nobody for a token yet. See `natvocab up --secure`.", err=True)


@token.command("list")
@server_option
def list_tokens(server: str) -> None:
    """Show the tokens that yours can revoke, without their secrets.

    \b
    Example:
      natvocab token list
    """
    from natvocab.rpc.client import Client
    from natvocab.v1.tokens_pb2 import ListTokensRequest

    with Client(server) as client:
        found = client.ask(client.tokens.ListTokens, ListTokensRequest()).tokens
    for one in found:
        click.echo(_described(one))
    if not found:
        click.echo("There are no tokens. Make one with `natvocab token create NAME --scope read`.")


@token.command()
@click.argument("name")
@_reach_options
def revoke(name: str, server: str, dataset: str, all_datasets: bool) -> None:
    """End a token at once, on every replica. The tokens that it made stay.

    \b
    Example:
      natvocab token revoke uploader --dataset shops
    """
    from natvocab.rpc.client import Client
    from natvocab.v1.tokens_pb2 import RevokeTokenRequest

    with Client(server, dataset=_named(dataset, all_datasets)) as client:
        client.ask(client.tokens.RevokeToken, RevokeTokenRequest(name=name, all_datasets=all_datasets))
    click.echo(f"Revoked {name}")


def _named(dataset: str, all_datasets: bool) -> str:
    source = click.get_current_context().get_parameter_source("dataset")
    if all_datasets and source is ParameterSource.COMMANDLINE:
        raise click.UsageError("Give --dataset or --all-datasets, not both.")
    return "" if all_datasets else dataset


def _described(one: "Token") -> str:
    reach = f"dataset {one.dataset}" if one.dataset else "all datasets"
    end = "expired" if one.expires <= time.time() else "expires"
    return printable(
        f"{one.name}: {_SCOPES[one.scope - 1]} on {reach}, made {_moment(one.created)} by {one.created_by}"
        + f", {end} {_moment(one.expires)}" * bool(one.expires)
    )


def _moment(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))
