"""Calls that wait for a dataset's vocabulary to change, here or in another replica."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TypeVar

import grpc

from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.errors import TimedOut, Unavailable
from natvocab.rpc.serving.repeating import repeating
from natvocab_vocab.store.sql.database import Notifier

T = TypeVar("T")

# A call also looks this often by itself, since another replica's notification can get lost.
_POLL_SECONDS = 0.5


class Changes:
    """`notifier` reaches the other replicas, where there can be any."""

    def __init__(self, notifier: Notifier | None) -> None:
        self._notifier = notifier
        self._lock = threading.Lock()
        self._waiting: dict[threading.Event, str] = {}  # each call, and its dataset
        self._is_closed = False

    def announce(self, dataset: str) -> None:
        self._wake(dataset)
        if self._notifier:
            self._notifier.notify(dataset)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Meanwhile, other replicas' changes wake calls too. On leaving, the calls that wait are ended."""
        with ExitStack() as stack:
            if notifier := self._notifier:
                stack.enter_context(closing(notifier))
                stack.enter_context(repeating("notifier", lambda: self._relay(notifier)))
            stack.callback(self.close)
            yield

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for call in self._waiting:
                call.set()

    def until(self, dataset: str, attempt: Callable[[], T | None], context: grpc.ServicerContext) -> T:
        """The first answer that `attempt` gives, trying again after each change."""
        with closing(self.wakeups(dataset, context)) as wakeups:
            return next(answer for _ in wakeups if (answer := attempt()) is not None)

    def wakeups(self, dataset: str, context: grpc.ServicerContext) -> Generator[None, None, None]:
        """Yields at once, and then whenever something may have changed. Raises when the call must end."""
        changed = threading.Event()
        with self._lock:
            self._waiting[changed] = dataset or DEFAULT_DATASET
        try:
            while context.is_active():
                if self._is_closed:
                    raise Unavailable("The server is stopping.")
                yield
                changed.wait(_POLL_SECONDS)
                changed.clear()
            raise TimedOut("The deadline passed, or the caller left.")
        finally:
            with self._lock:
                del self._waiting[changed]

    def _relay(self, notifier: Notifier) -> float:
        for dataset in notifier.listen(_POLL_SECONDS):
            self._wake(dataset)
        return 0

    def _wake(self, dataset: str) -> None:
        with self._lock:
            for call, awaited in self._waiting.items():
                if awaited == dataset:
                    call.set()
