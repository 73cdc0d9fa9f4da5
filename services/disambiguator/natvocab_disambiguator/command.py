"""`natvocab serve disambiguator`."""

from typing import Any

import click

from natvocab.cli.options.services import listening, server_options, vocab_option


@click.command()
@vocab_option
@server_options("disambiguator")
def disambiguator(**options: Any) -> None:
    """Choose each mark's meaning.

    \b
    Example:
      natvocab serve disambiguator --port 7073
    """
    listen = listening("disambiguator", **options)
    from natvocab.rpc.serving.server import serve_stateless
    from natvocab_disambiguator.service import Disambiguator

    serve_stateless(Disambiguator(), listen)
