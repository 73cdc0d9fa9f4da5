import sys
from typing import Any

import click

from natvocab.cli.gateway import Gateway, gateway_options
from natvocab.cli.options import text_field_option, together
from natvocab.cli.serving import secret
from natvocab.cli.text import printable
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
    click.option("--name", default="", help="The connection's name. Give the old one when a server moves."),
    click.option("--every", type=float, default=DEFAULT_SYNC_SECONDS, show_default=True, metavar="SECONDS",
                 help="How often to reconcile."),
    click.option("--no-webhook", is_flag=True, help="Only reconcile, and register no webhook."),
    _shared_options,
)  # fmt: skip


@click.group()
def connect() -> None:
    """Keep a dataset in step with a project on an annotation platform.

    \b
    Example:
      natvocab connect label-studio http://127.0.0.1:8080
    """


@connect.command("label-studio")
@click.option("--project", type=int, default=0, metavar="ID", help="Adopt this project.")
@click.option("--title", default=DEFAULT_PROJECT_TITLE, show_default=True,
              help="Without --project, adopt the project of this title, or make it.")  # fmt: skip
@_pull_options
def label_studio(**options: Any) -> None:
    """Make or adopt a Click & Type project, register a webhook, and back-fill."""
    _follow(platform="label-studio", **options)


@connect.command()
@click.option("--project", type=int, required=True, metavar="ID", help="The project to adopt.")
@_pull_options
def cvat(**options: Any) -> None:
    """Adopt a project, register a webhook, and back-fill."""
    _follow(platform="cvat", **options)


@connect.command()
@_shared_options
def caesar(server: str, gateway: str | None, dataset: str, public_url: str | None, **fields: Any) -> None:
    """Print a secret URL for an external extractor in Zooniverse's Caesar."""
    service = Gateway.at(server, gateway, dataset)
    connection = service.call("POST", json={"platform": "caesar", **fields})
    click.echo(f"Connected {connection['name']}. Give Caesar this URL, and nobody else:")
    click.echo(printable((public_url or service.url).rstrip("/") + connection["webhook_path"]))


@connect.command("list")
@gateway_options
def list_connections(server: str, gateway: str | None, dataset: str) -> None:
    """Show each of a dataset's connections, and when it was last reconciled."""
    connections = Gateway.at(server, gateway, dataset).call("GET")
    for one in connections:
        state = f"{one['url']}  reconciled {one['synced_at'] or 'not yet'}" if one["url"] else "webhook only"
        click.echo(printable(f"{one['name']}  {state if one['platform'] else 'sealed'}"))
        for line in (one["error"] or "").splitlines():
            click.echo(printable(f"  {line}"))
    if not connections:
        click.echo(f"The dataset {dataset!r} has no connections. Make one with `natvocab connect`.")


@connect.command()
@click.argument("name")
@gateway_options
def remove(name: str, server: str, gateway: str | None, dataset: str) -> None:
    """Remove a connection, its token and its webhook. Its submissions stay."""
    removed = Gateway.at(server, gateway, dataset).call("DELETE", name)
    click.echo(printable(f"Removed {name}. {removed['warning'] or ''}".rstrip()))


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
    service = Gateway.at(server, gateway, dataset)
    if not (platform_token or sys.stdin.isatty()):
        raise click.UsageError("Put your API token in NATVOCAB_PLATFORM_TOKEN.")
    fields["token"] = (platform_token or click.prompt("API token", hide_input=True)).strip()
    fields["public_url"] = None if no_webhook else public_url or service.url
    connection = service.call("POST", json=fields)
    click.echo(printable(f"Connected {connection['url']}/projects/{connection['project']}. Back-filling."))
    if not service.sync(connection["name"]):
        raise SystemExit(1)
