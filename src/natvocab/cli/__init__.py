"""The `natvocab` command. A subcommand imports the library only when it runs."""

import atexit
import gc
import os
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from natvocab import __version__
from natvocab.cli.options.kinds import checking_text
from natvocab.cli.terminal.text import printable
from natvocab.errors import NatvocabError

# The headings of --help, each with its commands and their modules in commands/.
_SECTIONS = {
    "Build a vocabulary": {
        "build": "build", "explain": "explain", "classes": "classes", "convert": "applying",
        "relabel": "applying", "release": "release",
    },
    "Analyse it": dict.fromkeys(("reduce", "compare", "naming", "evaluate", "analyze"), "analyses"),
    "Look at the images": {"audit": "audit", "refine": "vision", "zero-shot": "vision"},
    "Keep it live": {
        "up": "processes", "send": "streaming", "status": "streaming", "watch": "streaming",
        "export": "streaming", "dataset": "dataset",
    },
    "Collect annotations": {
        "images": "console", "links": "console", "connect": "connections", "sync": "connections",
    },
    "Run a server for others": {
        "token": "token", "erase": "erasure", "purge": "erasure", "backup": "backups",
        "restore": "backups", "verify": "backups", "migrate": "processes", "serve": "processes",
        "worker": "processes",
    },
}  # fmt: skip
COMMANDS = {name: module for modules in _SECTIONS.values() for name, module in modules.items()}

_EXIT_CODES = (
    ("0", "Done."),
    ("1", "It failed, or met a difference, a refused submission or a parked image."),
    ("2", "The command line is wrong. Nothing was done."),
    ("130", "Ctrl-C stopped it. What runs until Ctrl-C gives 0, once it has started."),
)


def _command(name: str) -> click.Command:
    module = import_module(f"natvocab.cli.commands.{COMMANDS[name]}")
    return checking_text(getattr(module, name.replace("-", "_")))


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and (near := get_close_matches(args[0], COMMANDS, n=1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, names in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), _command(name).get_short_help_str(200)) for name in names]
                )

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Exit codes"):
            formatter.write_dl(_EXIT_CODES)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NatvocabError as error:
            lines = (error.with_flags or str(error)).split("\n")
            raise click.ClickException("\n".join(map(printable, lines))) from error
        except UnicodeEncodeError as error:
            # A path may be any bytes, until it has to be stored or sent as text.
            if error.encoding != "utf-8":
                raise
            raise click.ClickException(
                f"{printable(error.object)} is not UTF-8, and natvocab must use it as text.\n"
                "Rename the file or folder, or correct the variable that holds it."
            ) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="natvocab")
def main() -> None:
    """Turn free-form image annotations into objects, meanings and a natural vocabulary.

    Every command has its own --help, with an example.

    \b
    Example:
      natvocab build clicks.csv --out out --size 20
    """
    # Numba and the lexicon make many lasting objects; collecting among them wastes a tenth of a build.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # gRPC would print each failed handshake, ahead of the error that explains it.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
