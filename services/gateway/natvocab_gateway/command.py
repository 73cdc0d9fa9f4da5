"""`natvocab serve gateway`."""

from typing import Any

import click

from natvocab.cli.options.kinds import secret, setting
from natvocab.cli.options.services import console_url_option, listening, server_options, vocab_option


def _listed(context: click.Context, option: click.Parameter, entries: str | None) -> list[str]:
    return (entries or "").replace(",", " ").split()


@click.command()
@server_options("gateway")
@vocab_option
@secret("connections-key", help="Seals platforms' tokens in the database. Give every gateway the same.")
@setting("--platform-hosts", metavar="HOST,NETWORK...", callback=_listed,
         help="What connections may call besides public addresses, once authentication is on.")  # fmt: skip
@setting("--trusted-proxies", metavar="NETWORK,...", callback=_listed,
         help="Whose X-Forwarded-For to believe, when failed attempts are counted.")  # fmt: skip
@setting("--images", multiple=True, metavar="SOURCE",
         help="A folder, host or bucket whose images the console may show. Repeatable.")  # fmt: skip
@console_url_option
def gateway(
    connections_key: str | None,
    platform_hosts: list[str],
    trusted_proxies: list[str],
    images: tuple[str, ...],
    console_url: str | None,
    **options: Any,
) -> None:
    """Serve the console and HTTP, and follow platforms.

    \b
    Example:
      NATVOCAB_CONNECTIONS_KEY=$(cat connections.key) natvocab serve gateway
    """
    listen = listening("gateway", **options)
    from natvocab_gateway.server import Options, serve

    chosen = Options(
        connections_key=(connections_key or "").strip(),
        console_url=console_url,
        images=images,
        platform_hosts=platform_hosts,
        trusted_proxies=trusted_proxies,
    )
    serve(listen, chosen)
