"""Shares of what a process has only so many of: threads, and connections to the database."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from natvocab.rpc.errors import Busy


class Seats:
    """`total` at once, and `each` for one dataset, so that it cannot take them all. `of` is for messages."""

    def __init__(self, of: str, *, each: int, total: int) -> None:
        self._of, self._each, self._total = of, each, total
        self._taken: list[str | None] = []
        self._lock = threading.Lock()

    @contextmanager
    def taken(self, dataset: str | None) -> Iterator[None]:
        with self._lock:
            if self._taken.count(dataset) >= self._each or len(self._taken) >= self._total:
                raise Busy(
                    f"The server has too many {self._of}: it takes {self._each} of a dataset, "
                    f"and {self._total} in all.\nTry again shortly."
                )
            self._taken.append(dataset)
        try:
            yield
        finally:
            with self._lock:
                self._taken.remove(dataset)
