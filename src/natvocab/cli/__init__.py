"""The `natvocab` command. Each subcommand is a module that imports the library only when it runs."""

import atexit
import gc
import os
from importlib import import_module
from typing import Any

import click

from natvocab import __version__
from natvocab.cli.text import printable
from natvocab.errors import NatvocabError

# Each command's name, and the module of this package that has it under that name.
COMMANDS = {
    "build": "build",
    "explain": "explain",
    "reduce": "analyses",
    "compare": "analyses",
    "naming": "analyses",
    "evaluate": "analyses",
    "analyze": "analyses",
    "convert": "convert",
    "release": "release",
    "refine": "refine",
    "zero-shot": "zero_shot",
    "up": "up",
    "send": "send",
    "status": "status",
    "watch": "watch",
    "export": "export",
    "dataset": "dataset",
    "token": "token",
    "images": "images",
    "links": "links",
    "connect": "connect",
    "sync": "sync",
    "erase": "erase",
    "backup": "backup",
    "restore": "restore",
    "verify": "verify",
    "migrate": "migrate",
    "serve": "serve",
    "worker": "worker",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"natvocab.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NatvocabError as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="natvocab")
def main() -> None:
    """Turn free-form image annotations into objects, meanings and a natural vocabulary.

    \b
    Example:
      natvocab build clicks.csv --out out --size 80
    """
    # Numba and the lexicon make many lasting objects; collecting among them wastes a tenth of a build.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # gRPC would print each failed handshake, ahead of the error that explains it.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
