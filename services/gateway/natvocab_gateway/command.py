"""`natvocab serve gateway`."""

from pathlib import Path
from typing import Any

import click

from natvocab.cli.options import PATH
from natvocab.cli.serving import listening, server_options, setting
from natvocab.rpc.defaults import default_address


@click.command()
@server_options("gateway")
@setting("--vocab", variable="vocab-address", default=default_address("vocab"), metavar="HOST:PORT",
         help="The vocab service.")  # fmt: skip
@setting("--connections", type=PATH, required=True, metavar="DIR",
         help="The folder for connections, with their tokens.")  # fmt: skip
def gateway(vocab: str, connections: Path, **options: Any) -> None:
    """Take JSON and webhooks over HTTP, and follow platforms."""
    listen = listening("gateway", **options)
    from natvocab_gateway.server import serve

    serve(listen, vocab=vocab, folder=connections)
