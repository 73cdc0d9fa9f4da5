"""`natvocab serve clusterer`."""

from typing import Any

import click

from natvocab.cli.options.services import listening, server_options, vocab_option


@click.command()
@vocab_option
@server_options("clusterer")
def clusterer(**options: Any) -> None:
    """Group each image's marks into objects.

    \b
    Example:
      natvocab serve clusterer --port 7072
    """
    listen = listening("clusterer", **options)
    from natvocab.rpc.serving.server import serve_stateless
    from natvocab_clusterer.service import Clusterer

    serve_stateless(Clusterer(), listen)
