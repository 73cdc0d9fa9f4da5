"""What a gateway remembers of a CVAT project between pulls, so that it asks only for what has changed."""

import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple, TypeVar

import msgspec

from natvocab.formats.platforms.cvat.api import Frame
from natvocab.formats.platforms.cvat.frames import stem_of

T = TypeVar("T")

_KEPT_SECONDS = 24 * 3600  # for a change that moved no timestamp


class _Reply(NamedTuple):
    stamp: object
    time: float
    packed: bytes


@dataclass
class Memory:
    """`renamed` has, for each task, its frames whose names stand for other images in earlier tasks."""

    renamed: dict[int, dict[str, str]] = field(default_factory=dict)
    _replies: dict[tuple[int, type], _Reply] = field(default_factory=dict)

    def recall(self, job: int, kind: type[T], stamp: object, ask: Callable[[], T]) -> T:
        """The last reply of this kind about the job if it had this stamp, and else a new one."""
        kept = self._replies.get((job, kind))
        if kept and kept.stamp == stamp and time.monotonic() - kept.time < _KEPT_SECONDS:
            return msgspec.msgpack.decode(zlib.decompress(kept.packed), type=kind)
        reply = ask()
        packed = zlib.compress(msgspec.msgpack.encode(reply), 1)
        self._replies[job, kind] = _Reply(stamp, time.monotonic(), packed)
        return reply

    def forget(self, jobs: Collection[int]) -> None:
        for place in [place for place in list(self._replies) if place[0] in jobs]:
            self._replies.pop(place, None)

    @property
    def jobs(self) -> set[int]:
        return {job for job, _ in list(self._replies)}


class _Image(NamedTuple):
    name: str
    size: tuple[float, float]
    people: set[str | None]


class Namesakes:
    """Which frames of one name, in several tasks of a subset, are one image.

    Teams copy a task to have a second person annotate it, and they also start each batch at `0001.jpg`. So
    frames are one image if they have one size and went to different people. Any other is `0001_1.jpg`, as in
    the project's export.
    """

    def __init__(self) -> None:
        self._images = defaultdict[tuple[str, str], list[_Image]](list)
        self._taken: set[tuple[str, str]] = set()

    def add_task(self, subset: str, frames: Iterable[tuple[Frame, str | None]]) -> dict[str, str]:
        """Takes each frame with whom it went to, in the order of tasks. Gives the names that change."""
        own: dict[str, _Image] = {}
        for frame, person in frames:
            image = own.setdefault(frame.name, _Image(frame.name, (frame.width, frame.height), set()))
            image.people.add(person)
        self._taken.update((subset, name) for name in own)
        names = ((name, self._place(subset, image)) for name, image in own.items())
        return {name: new for name, new in names if new != name}

    def _place(self, subset: str, image: _Image) -> str:
        earlier = self._images[subset, image.name]
        for other in earlier:
            if other.size == image.size and other.people.isdisjoint(image.people):
                other.people.update(image.people)
                return other.name
        if earlier:
            stem, extension = stem_of(image.name)
            names = (f"{stem}_{number}{extension}" for number in count(len(earlier)))
            image = image._replace(name=next(name for name in names if (subset, name) not in self._taken))
            self._taken.add((subset, image.name))
        earlier.append(image)
        return image.name
