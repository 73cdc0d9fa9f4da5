"""Which variables a command reads, taken from its options."""

import click

from natvocab.cli import main


def unread(arguments, variables):
    """Those of ours among `variables` that `natvocab ARGUMENTS` would ignore."""
    command = main
    for word in arguments:
        command = command.get_command(click.Context(command), word)
    read = {parameter.envvar for parameter in command.params}
    return [name for name in variables if name.startswith("NATVOCAB_") and name not in read]
