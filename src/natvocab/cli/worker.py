"""`natvocab worker` is short for `natvocab serve worker`."""

import click

from natvocab.cli.serve import serve

worker = serve.get_command(click.Context(serve), "worker")
