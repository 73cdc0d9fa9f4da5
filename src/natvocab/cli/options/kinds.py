"""What options are made of."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)


class _Text(click.types.StringParamType):
    """Some text, such as that of --release, may also name a file, whose name can be any bytes."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        text: str = super().convert(value, param, ctx)
        undecodable = re.match("(?s).*[\ud800-\udfff][^/]*", text)  # up to the last such name in a path
        if undecodable and not os.path.lexists(undecodable[0]):
            # Without the text, which may be a secret.
            self.fail("It is not UTF-8. Set the terminal, or save the script, in that encoding.", param, ctx)
        return text


def checking_text(command: click.Command) -> click.Command:
    """Make a command and its subcommands refuse bytes that are not UTF-8 wherever they take text."""
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _Text()
    for subcommand in getattr(command, "commands", {}).values():
        checking_text(subcommand)
    return command


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def setting(flag: str, *, variable: str | None = None, **attributes: Any) -> Callable[[Command], Command]:
    """An option that can also be set in the environment: --batch-age as NATVOCAB_BATCH_AGE."""
    name = f"NATVOCAB_{variable or flag.removeprefix('--')}".upper().replace("-", "_")
    return click.option(flag, envvar=name, show_envvar=True, show_default=True, **attributes)


class _Secret(click.Option):
    """Only a variable, since a flag would show in the list of processes."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        pass

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return str(self.envvar), self.help or ""


def secret(name: str, **attributes: Any) -> Callable[[Command], Command]:
    """The argument `admin_token` from NATVOCAB_ADMIN_TOKEN, for the name admin-token."""
    return setting(f"--{name}", cls=_Secret, **attributes)


def typed_flags(names: Collection[str]) -> list[str]:
    """The flags of these arguments that stand on the command line, and not just in the environment."""
    context = click.get_current_context()
    return [
        option.opts[0]
        for option in context.command.params
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    ]
