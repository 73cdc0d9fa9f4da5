"""`natvocab serve gateway`."""

from pathlib import Path
from typing import Any

import click

from natvocab.cli.options import PATH
from natvocab.cli.serving import console_url_option, listening, server_options, setting
from natvocab.rpc.defaults import default_address


@click.command()
@server_options("gateway")
@setting("--vocab", variable="vocab-address", default=default_address("vocab"), metavar="HOST:PORT",
         help="The vocab service.")  # fmt: skip
@setting("--connections", type=PATH, required=True, metavar="DIR",
         help="The folder for connections, with their tokens.")  # fmt: skip
@console_url_option
def gateway(vocab: str, connections: Path, console_url: str | None, **options: Any) -> None:
    """Serve the console, take JSON and webhooks over HTTP, and follow platforms."""
    listen = listening("gateway", **options)
    from natvocab_gateway.server import serve

    serve(listen, vocab=vocab, folder=connections, console_url=console_url)
