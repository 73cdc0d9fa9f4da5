"""`connect` and `sync`, which keep a dataset in step with annotation platforms."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from natvocab.cli.options.building import text_field_option
from natvocab.cli.options.clients import (
    pass_gateway_client,
)
from natvocab.cli.options.kinds import PATH, secret, together
from natvocab.cli.terminal.tables import csv_option, print_rows
from natvocab.cli.terminal.text import first_of, say
from natvocab.plurals import counted
from natvocab.rpc.defaults import DEFAULT_PROJECT_TITLE, DEFAULT_SYNC_SECONDS

if TYPE_CHECKING:
    from natvocab.rpc.client import Client
    from natvocab.rpc.messages.records import Record

_shared_options = together(
    pass_gateway_client,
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
def label_studio(client: "Client", **options: Any) -> None:
    """Follow a Label Studio project.

    It adopts one or makes a Click & Type project, registers a webhook, and back-fills.

    \b
    Example:
      natvocab connect label-studio http://127.0.0.1:8080 --project 3
    """
    _follow(client, "label-studio", **options)


@connect.command()
@click.option("--project", type=int, required=True, metavar="ID", help="The project to adopt.")
@_pull_options
def cvat(client: "Client", **options: Any) -> None:
    """Follow a CVAT project.

    It registers a webhook, and back-fills.

    \b
    Example:
      natvocab connect cvat https://cvat.example.com --project 7
    """
    _follow(client, "cvat", **options)


@connect.command()
@click.option("--workflows", type=PATH, metavar="FILE",
              help="The project's export of its workflows, for the labels of its tools.")  # fmt: skip
@_shared_options
def caesar(client: "Client", **options: Any) -> None:
    """Take classifications from Zooniverse's Caesar.

    It prints a secret URL for an external extractor.

    \b
    Example:
      natvocab connect caesar --workflows workflows.csv --public-url https://tunnel.example.com
    """
    connection = client.connect("caesar", **options)
    if not options["workflows"]:
        say("Caesar gives tools only by number. If their labels are your classes, give --workflows FILE.")
    say(f"Connected {connection.name}. Give Caesar this URL, and nobody else:", connection.webhook_url)


@connect.command("list")
@csv_option
@pass_gateway_client
def list_connections(client: "Client", csv: bool) -> None:
    """Show each connection, and when it was last reconciled.

    \b
    Example:
      natvocab connect list
    """
    connections = client.list_connections()
    rows = [
        (one.name, one.platform or "sealed", one.url or None, one.synced_at, one.error if csv else None)
        for one in connections
    ]
    empty = f"The dataset {client.dataset!r} has no connections. Make one with `natvocab connect`."
    print_rows(("name", "platform", "url", "reconciled", "error"), rows, csv=csv, empty=empty)
    if not csv:  # an error is too long for a cell
        for one in filter(lambda one: one.error, connections):
            say("", *f"{one.name}: {one.error}".splitlines())


@connect.command()
@click.argument("name")
@pass_gateway_client
def remove(client: "Client", name: str) -> None:
    """Remove a connection, its token and its webhook.

    Its submissions stay.

    \b
    Example:
      natvocab connect remove caesar-1227de
    """
    removed = client.disconnect(name)
    say(f"Removed {name}. {removed.warning or ''}".rstrip())


def _follow(
    client: "Client", platform: str, platform_token: str | None, no_webhook: bool, **options: Any
) -> None:
    if not (platform_token or sys.stdin.isatty()):
        raise click.UsageError("Put your API token in NATVOCAB_PLATFORM_TOKEN.")
    token = (platform_token or click.prompt("API token", hide_input=True)).strip()
    connection = client.connect(platform, token=token, webhook=not no_webhook, **options)
    say(f"Connected {connection.url}/projects/{connection.project}. Back-filling.")
    print_reconciliations(client.sync(connection.name))


@click.command()
@click.argument("names", nargs=-1, metavar="[CONNECTION]...")
@click.option(
    "--check", is_flag=True, help="Change nothing: list each difference, and exit 1 if there is one."
)
@pass_gateway_client
def sync(client: "Client", names: tuple[str, ...], check: bool) -> None:
    """Bring a dataset up to date with its platforms.

    \b
    Example:
      natvocab sync --check
    """
    print_reconciliations(client.sync(*names, check=check), check=check)


def print_reconciliations(reports: dict[str, "Record"], *, check: bool = False) -> None:
    """Exits with 1 unless the dataset now agrees with every platform."""
    for name, report in reports.items():
        kinds = Counter(one.kind for one in report.differences)
        found = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ("new", "changed", "deleted"))
        found += f", {kinds['stray']:,} stray from an export" * ("stray" in kinds)
        say(f"{name}: {counted(report.submissions, 'submission')}, {found if kinds else 'no difference'}")
        if check:
            say(*(f"  {one.kind:<8}{one.key}  {one.image}" for one in report.differences))
        say(*(f"  left out {reason}: {count:,}" for reason, count in sorted(report.left_out.items())))
        say(*first_of([f"  not stored: {problem}" for problem in report.problems]))
    if any(report.problems or (check and report.differences) for report in reports.values()):
        raise SystemExit(1)
