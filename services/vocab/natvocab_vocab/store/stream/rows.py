"""A write's submissions, each beside what its key holds.

They are plain objects, since most writes have one, and every step on a data frame has a fixed cost.
"""

from typing import NamedTuple

import msgspec


class Stored(NamedTuple):
    """A row of `submissions`. The defaults stand for none."""

    version: int = -1
    position: int = 0
    image: str | None = None
    marks: int = 0
    document: str | None = None
    source: str | None = None
    sent: int = 0


NOT_STORED = Stored()


class Row(msgspec.Struct, gc=False):
    """Names are as they are stored. `index` is the place in the request, and a deletion has no document."""

    key: str
    version: int
    index: int | None = None
    marks: int = 0
    image: str | None = None
    annotator: str | None = None
    source: str | None = None
    document: str | None = None
    old: Stored = NOT_STORED

    @property
    def is_same(self) -> bool:
        return self.document == self.old.document

    @property
    def is_newer(self) -> bool:
        return self.version > self.old.version
