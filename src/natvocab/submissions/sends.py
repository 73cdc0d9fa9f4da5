"""What a sender says about a write, and what the dataset answers. Light to import."""

import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum


class Outcome(IntEnum):
    """What became of a submission or a deletion. The numbers are those of the API."""

    NEW, REPLACED, UNCHANGED, STALE, REFUSED, DELETED, ERASED = range(1, 8)


class Overlap(IntEnum):
    """What to do where a file has a person's marks on an image, and the dataset has others from elsewhere."""

    REFUSE, REPLACE, ADD = range(3)


@dataclass(frozen=True)
class Send:
    """Several requests that belong together: the files of one command, or one pull from a platform.

    `time` and `position` are the server's at its start, and `sources` those of all its files.
    """

    time: int = 0
    position: int = 0
    sources: Collection[str] = ()
    overlap: Overlap = Overlap.REFUSE


@dataclass
class Receipt:
    """What became of each submission or deletion, in order. `position` is for `Client.wait`.

    `withdrawn` counts the submissions that went without being named, such as annotations that a task no
    longer has. `missing` and `missing_marks` count what the dataset has from the same files or projects, and
    these lack.
    """

    outcomes: list[int] = field(default_factory=list)
    refusals: dict[int, str] = field(default_factory=dict)
    position: int = 0
    dataset_id: int = 0
    withdrawn: int = 0
    removed_marks: int = 0
    missing: int = 0
    missing_marks: int = 0

    @property
    def counts(self) -> Counter[str]:
        """How many were new, replaced, unchanged, stale, refused, deleted and erased."""
        counts = Counter({Outcome(one).name.lower(): count for one, count in Counter(self.outcomes).items()})
        return counts + Counter(deleted=self.withdrawn)

    def add(self, later: "Receipt") -> None:
        self.refusals |= {len(self.outcomes) + index: cause for index, cause in later.refusals.items()}
        self.outcomes += later.outcomes
        self.position, self.dataset_id = max(self.position, later.position), later.dataset_id
        for name in ("withdrawn", "removed_marks", "missing", "missing_marks"):
            setattr(self, name, getattr(self, name) + getattr(later, name))


def now() -> int:
    """The present as a version."""
    return time.time_ns() // 1000
