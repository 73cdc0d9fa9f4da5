"""The normalizer service, and its command. Only running that loads the stage."""

from typing import Any

from natvocab.cli.options.services import stateless_command


@stateless_command
def normalizer() -> Any:
    """Find the entities that strings could mean."""
    from natvocab_normalizer.service import Normalizer

    return Normalizer()
