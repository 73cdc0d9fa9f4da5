"""`natvocab serve normalizer`."""

from typing import Any

import click

from natvocab.cli.options.services import listening, server_options, vocab_option


@click.command()
@vocab_option
@server_options("normalizer")
def normalizer(**options: Any) -> None:
    """Find the entities that strings could mean.

    \b
    Example:
      natvocab serve normalizer --port 7071
    """
    listen = listening("normalizer", **options)
    from natvocab.rpc.serving.server import serve_stateless
    from natvocab_normalizer.service import Normalizer

    serve_stateless(Normalizer(), listen)
