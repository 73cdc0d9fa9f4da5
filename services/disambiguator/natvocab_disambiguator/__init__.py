"""The disambiguator service, and its command. Only running that loads the stage."""

from typing import Any

from natvocab.cli.options.services import stateless_command


@stateless_command
def disambiguator() -> Any:
    """Choose each mark's meaning."""
    from natvocab_disambiguator.service import Disambiguator

    return Disambiguator()
