import sys
from typing import Any

import click

from natvocab.cli.options.building import text_field_option
from natvocab.cli.options.clients import gateway_at, gateway_options
from natvocab.cli.options.kinds import secret, together
from natvocab.cli.terminal.reconciliation import print_reconciliation
from natvocab.cli.terminal.tables import csv_option, print_rows
from natvocab.cli.terminal.text import printable, say
from natvocab.rpc.defaults import DEFAULT_PROJECT_TITLE, DEFAULT_SYNC_SECONDS

_shared_options = together(
    gateway_options,
    text_field_option,
    click.option(
        "--public-url", metavar="URL", help="The gateway as the platform reaches it, such as a tunnel."
    ),
)
_pull_options = together(
    click.argument("url"),
    secret("platform-token", help="Your API token on the platform. Without it, you are asked."),
    click.option("--name", default="", metavar="NAME",
                 help="The connection's name. Give the old one when a server moves."),
    click.option("--every", type=float, default=DEFAULT_SYNC_SECONDS, show_default=True, metavar="SECONDS",
                 help="How often to reconcile."),
    click.option("--no-webhook", is_flag=True, help="Only reconcile, and register no webhook."),
    _shared_options,
)  # fmt: skip


@click.group()
def connect() -> None:
    """Keep a dataset in step with an annotation platform.

    \b
    Example:
      natvocab connect label-studio http://127.0.0.1:8080
    """


@connect.command("label-studio")
@click.option("--project", type=int, default=0, metavar="ID", help="Adopt this project.")
@click.option("--title", default=DEFAULT_PROJECT_TITLE, show_default=True, metavar="TITLE",
              help="Without --project, adopt the project of this title, or make it.")  # fmt: skip
@_pull_options
def label_studio(**options: Any) -> None:
    """Follow a Label Studio project.

    It adopts one or makes a Click & Type project, registers a webhook, and back-fills.

    \b
    Example:
      natvocab connect label-studio http://127.0.0.1:8080 --project 3
    """
    _follow(platform="label-studio", **options)


@connect.command()
@click.option("--project", type=int, required=True, metavar="ID", help="The project to adopt.")
@_pull_options
def cvat(**options: Any) -> None:
    """Follow a CVAT project.

    It registers a webhook, and back-fills.

    \b
    Example:
      natvocab connect cvat https://cvat.example.com --project 7
    """
    _follow(platform="cvat", **options)


@connect.command()
@_shared_options
def caesar(server: str, gateway: str | None, dataset: str, public_url: str | None, **fields: Any) -> None:
    """Take classifications from Zooniverse's Caesar.

    It prints a secret URL for an external extractor.

    \b
    Example:
      natvocab connect caesar --public-url https://tunnel.example.com
    """
    service = gateway_at(server, gateway, dataset)
    connection = service.call("POST", json={"platform": "caesar", **fields})
    click.echo(f"Connected {connection['name']}. Give Caesar this URL, and nobody else:")
    click.echo(printable((public_url or service.url).rstrip("/") + connection["webhook_path"]))


@connect.command("list")
@csv_option
@gateway_options
def list_connections(csv: bool, server: str, gateway: str | None, dataset: str) -> None:
    """Show each connection, and when it was last reconciled.

    \b
    Example:
      natvocab connect list
    """
    connections = gateway_at(server, gateway, dataset).call("GET")
    rows = [
        (
            one["name"],
            one["platform"] or "sealed",
            one["url"] or None,
            one["synced_at"],
            one["error"] if csv else None,
        )
        for one in connections
    ]
    empty = f"The dataset {dataset!r} has no connections. Make one with `natvocab connect`."
    print_rows(("name", "platform", "url", "reconciled", "error"), rows, csv=csv, empty=empty)
    if not csv:  # an error is too long for a cell
        for one in filter(lambda one: one["error"], connections):
            say("", *f"{one['name']}: {one['error']}".splitlines())


@connect.command()
@click.argument("name")
@gateway_options
def remove(name: str, server: str, gateway: str | None, dataset: str) -> None:
    """Remove a connection, its token and its webhook.

    Its submissions stay.

    \b
    Example:
      natvocab connect remove caesar-1227de
    """
    removed = gateway_at(server, gateway, dataset).call("DELETE", name)
    say(f"Removed {name}. {removed['warning'] or ''}".rstrip())


def _follow(
    *,
    server: str,
    gateway: str | None,
    dataset: str,
    platform_token: str | None,
    public_url: str | None,
    no_webhook: bool,
    **fields: Any,
) -> None:
    service = gateway_at(server, gateway, dataset)
    if not (platform_token or sys.stdin.isatty()):
        raise click.UsageError("Put your API token in NATVOCAB_PLATFORM_TOKEN.")
    fields["token"] = (platform_token or click.prompt("API token", hide_input=True)).strip()
    fields["public_url"] = None if no_webhook else public_url or service.url
    connection = service.call("POST", json=fields)
    say(f"Connected {connection['url']}/projects/{connection['project']}. Back-filling.")
    if not print_reconciliation(connection["name"], service.sync(connection["name"])):
        raise SystemExit(1)
