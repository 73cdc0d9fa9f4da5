"""Calls that arrive together go through the network together."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import polars as pl

from natvocab.rpc.errors import Busy
from natvocab.vision.embedded import Embedded

_MOST_WAITING = 20_000  # patches


class Batcher:
    """Whoever gets the turn embeds all that waits. A lone call is not delayed; a crowd shares batches."""

    def __init__(self, embed: Callable[[pl.DataFrame], Embedded]) -> None:
        self._embed = embed
        self._waiting: list[tuple[pl.DataFrame, Future[Embedded]]] = []
        self._is_running = False
        self._changed = threading.Condition()

    def embed(self, patches: pl.DataFrame) -> Embedded:
        answer: Future[Embedded] = Future()
        with self._changed:
            if sum(len(others) for others, _ in self._waiting) > _MOST_WAITING:
                raise Busy("Too many patches are waiting. Try again shortly.")
            self._waiting.append((patches, answer))
            self._changed.wait_for(lambda: answer.done() or not self._is_running)
            if answer.done():
                return answer.result()
            calls, self._waiting, self._is_running = self._waiting, [], True
        try:
            self._run(calls)
        finally:
            with self._changed:
                self._is_running = False
                self._changed.notify_all()
        return answer.result()

    def _run(self, calls: list[tuple[pl.DataFrame, Future[Embedded]]]) -> None:
        try:
            embedded = self._embed(pl.concat(patches for patches, _ in calls))
        except Exception as error:
            for _, answer in calls:
                answer.set_exception(error)
            return
        first = 0
        for patches, answer in calls:
            answer.set_result(embedded[first : first + len(patches)])
            first += len(patches)
