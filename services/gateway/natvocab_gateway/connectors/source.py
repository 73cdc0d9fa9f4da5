"""What reconciliation needs of a platform."""

from collections.abc import Iterator
from typing import Protocol

from natvocab.formats.platforms.work import Export


class Source(Protocol):
    """A *unit* is what a platform can be asked for by id. A work's key is `UNIT` or `UNIT.N`."""

    record: str  # the platform's word for what an unreadable row's number is the id of

    def listing(self) -> Iterator[Export]:
        """All of the project's work, a page at a time. It may miss what moves meanwhile."""

    def fetch(self, unit: str) -> Export:
        """A unit's work as it is now. It is empty only if the platform itself says that there is none."""
