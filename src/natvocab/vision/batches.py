"""Gathering patches from many images into the network's batches."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from natvocab.vision.patches import Patches

if TYPE_CHECKING:
    from natvocab.vision.network import Network

Key = TypeVar("Key")
_IN_FLIGHT = 2  # a GPU always has a batch queued behind the one it works on


class Batches(Generic[Key]):
    """`deliver` gets each batch's keys and features. A batch holds patches of one size."""

    def __init__(
        self, network: "Network", deliver: Callable[[Sequence[Key], NDArray[np.float16]], None]
    ) -> None:
        self._network = network
        self._deliver = deliver
        self._filling: dict[int, tuple[list[Key], list[Patches]]] = defaultdict(lambda: ([], []))
        self._running: deque[tuple[list[Key], Callable[[], NDArray[np.float16]]]] = deque()

    def add(self, keys: Sequence[Key], patches: Patches) -> None:
        side = patches.shape[1]
        while keys:
            waiting, stacks = self._filling[side]
            room = self._network.batch_size - len(waiting)
            waiting += keys[:room]
            stacks.append(patches[:room])
            keys, patches = keys[room:], patches[room:]
            if len(waiting) == self._network.batch_size:
                self._start(side)
                self._collect(leaving=_IN_FLIGHT)

    def finish(self) -> None:
        for side in list(self._filling):
            self._start(side)
        self._collect(leaving=0)

    def _start(self, side: int) -> None:
        keys, stacks = self._filling.pop(side)
        self._running.append((keys, self._network.start(stacks)))

    def _collect(self, *, leaving: int) -> None:
        while len(self._running) > leaving:
            keys, wait = self._running.popleft()
            self._deliver(keys, wait())
