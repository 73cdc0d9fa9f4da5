"""The clusterer service, and its command. Only running that loads the stage."""

from typing import Any

from natvocab.cli.options.services import stateless_command


@stateless_command
def clusterer() -> Any:
    """Group each image's marks into objects."""
    from natvocab_clusterer.service import Clusterer

    return Clusterer()
