"""The `natvocab` command. Each subcommand is a module that imports the library only when it runs."""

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

# The headings of --help, each with its folder in commands/ and the commands there.
_SECTIONS = {
    "Build a vocabulary": ("files", ("build", "explain", "convert", "release")),
    "Analyse it": ("analyses", ("reduce", "compare", "naming", "evaluate", "analyze")),
    "Look at the images": ("vision", ("refine", "zero-shot")),
    "Keep it live": ("live", ("up", "send", "status", "watch", "export", "dataset")),
    "Collect annotations": ("collecting", ("images", "links", "connect", "sync")),
    "Run a server for others": (
        "operating", ("token", "erase", "purge", "backup", "restore", "verify", "migrate", "serve", "worker"),
    ),
}  # fmt: skip
COMMANDS = {name: folder for folder, names in _SECTIONS.values() for name in names}

_EXIT_CODES = (
    ("0", "Done."),
    ("1", "It failed, or met a difference, a refused submission or a parked image."),
    ("2", "The command line is wrong. Nothing was done."),
    ("130", "Ctrl-C stopped it. What runs until Ctrl-C gives 0, once it has started."),
)


def _command(name: str) -> click.Command:
    """The analyses are made together from their catalog. Every other command has a module."""
    folder, attribute = COMMANDS[name], name.replace("-", "_")
    module = folder if folder == "analyses" else f"{folder}.{attribute}"
    command: click.Command = getattr(import_module(f"natvocab.cli.commands.{module}"), attribute)
    return checking_text(command)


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
        for heading, (_, names) in _SECTIONS.items():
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
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error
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
