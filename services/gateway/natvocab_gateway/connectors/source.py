"""What reconciliation needs of a platform."""

from collections.abc import Iterator
from typing import Protocol

from natvocab.formats.platforms.work import Export


class Source(Protocol):
    """A *unit* is what a platform can be asked for by id. A work's key is `UNIT` or `UNIT.N`."""

    def listing(self) -> Iterator[Export]:
        """All of the project's work, a page at a time. It may miss what moves meanwhile."""

    def fetch(self, unit: str) -> Export:
        """A unit's work as it is now. It is empty only if the platform itself says that there is none."""

    def register(self, webhook_url: str) -> None:
        """Make the connection's webhook, or bring it up to date."""

    def unregister(self) -> None: ...
