"""Calls that wait for the vocabulary to change."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

import grpc

from natvocab.rpc.errors import Busy, TimedOut, Unavailable
from natvocab.rpc.server import THREADS

T = TypeVar("T")

# Only this process's own changes wake a call, so it also looks now and then for those of other replicas.
_POLL_SECONDS = 0.5
_SPARE_THREADS = 56


class Changes:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._count = 0
        self._is_closed = False
        # The workers' calls need threads too, or nothing that is waited for would ever happen.
        self._seats = threading.Semaphore(THREADS - _SPARE_THREADS)

    def announce(self) -> None:
        with self._changed:
            self._count += 1
            self._changed.notify_all()

    def close(self) -> None:
        self._is_closed = True
        self.announce()

    def until(self, attempt: Callable[[], T | None], context: grpc.ServicerContext) -> T:
        """The first answer that `attempt` gives, trying again after each change."""
        with closing(self.moments(context)) as moments:
            return next(answer for _ in moments if (answer := attempt()) is not None)

    def moments(self, context: grpc.ServicerContext) -> Generator[None, None, None]:
        """Yields at once, and then whenever something may have changed. Raises when the call must end."""
        if not self._seats.acquire(blocking=False):
            raise Busy("Too many calls are waiting for changes. Try again shortly.")
        try:
            while context.is_active():
                if self._is_closed:
                    raise Unavailable("The server is stopping.")
                seen = self._count
                yield
                with self._changed:
                    if self._count == seen:
                        self._changed.wait(_POLL_SECONDS)
            raise TimedOut("The deadline passed, or the caller left.")
        finally:
            self._seats.release()
