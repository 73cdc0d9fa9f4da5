"""Calls that arrive together are answered together, and share the cost. A lone call is not delayed."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Generic, TypeVar

Q = TypeVar("Q")
A = TypeVar("A")


class Groups(Generic[Q, A]):
    """`answer` takes questions and gives an answer for each. `fitting` says how many of the oldest to take.

    Only questions of the same `lane`, such as a dataset, are grouped, and a lane has one group under way at a
    time. A caller who finds it free does the work for the others.
    """

    def __init__(
        self, answer: Callable[[list[Q]], Iterable[A]], fitting: Callable[[list[Q]], int] = len
    ) -> None:
        self._answer, self._fitting = answer, fitting
        self._changed = threading.Condition()
        self._waiting: dict[Future[A], tuple[str, Q]] = {}
        self._busy: set[str] = set()

    def ask(self, question: Q, lane: str = "") -> A:
        ours: Future[A] = Future()
        with self._changed:
            self._waiting[ours] = lane, question
        while group := self._next_group(ours, lane):
            try:
                self._settle(group)
            finally:
                with self._changed:
                    self._busy.remove(lane)
                    self._changed.notify_all()
        return ours.result()

    def waiting(self) -> list[Q]:
        with self._changed:
            return [question for _, question in self._waiting.values()]

    def _next_group(self, ours: Future[A], lane: str) -> dict[Future[A], Q]:
        """Empty once `ours` has its answer."""
        with self._changed:
            self._changed.wait_for(lambda: ours.done() or lane not in self._busy)
            if ours.done():
                return {}
            queue = {call: question for call, (where, question) in self._waiting.items() if where == lane}
            taken = list(queue)[: self._fitting(list(queue.values()))]
            self._busy.add(lane)
            return {call: self._waiting.pop(call)[1] for call in taken}

    def _settle(self, group: dict[Future[A], Q]) -> None:
        try:
            answers = list(zip(group, self._answer(list(group.values())), strict=True))
        except BaseException as error:  # even a panic in Polars, or the others would wait for ever
            for call in group:
                call.set_exception(error)
        else:
            for call, answer in answers:
                call.set_result(answer)
