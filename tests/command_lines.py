"""The tree of commands, and command lines read against it without running them."""

import re
import shlex

import click

from natvocab.cli import main


def walk(command=main, path="natvocab"):
    """Each command with its full name."""
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), f"{path} {name}")


def invocations(script):
    """The arguments of each `natvocab` in some shell code."""
    for line in re.findall(
        r"(?:^|&&|\||\$\()\s*(?:\w+=(?:\$\(.*?\)|\S*) +)*natvocab (.*)", joined(script), re.M
    ):
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        arguments = list(words)
        ends = (index for index, word in enumerate(arguments) if word[0] in words.punctuation_chars)
        yield arguments[: next(ends, None)]


def joined(script):
    return script.replace("\\\n", " ")


def find(arguments):
    """The full name of the command that `arguments` start with, the command, and the other arguments."""
    path, command = "natvocab", main
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        name, command, arguments = command.resolve_command(click.Context(command), list(arguments))
        path += f" {name}"
    return path, command, arguments


def parse(arguments):
    """Raises click.UsageError if the command would. Gives the command's full name."""
    path, command, rest = find(arguments)
    if "--help" not in rest:
        command.make_context(path, list(rest))
    return path
