"""`natvocab worker` is short for `natvocab serve worker`."""

import click

from natvocab.cli.commands.operating.serve import serve

worker = serve.get_command(click.Context(serve), "worker")
