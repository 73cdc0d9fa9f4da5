"""Small requests that arrive together share one transaction.

Most of a small write's cost is the same for one submission as for a hundred. So the more requests queue
up, the less each costs, and a burst does not starve the workers' calls.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from natvocab.v1 import annotations_pb2 as pb
from natvocab.v1.common_pb2 import Submission

_POOL_BYTES = 30_000


@dataclass(eq=False)
class _Waiting:
    request: pb.SubmitRequest
    receipt: Future[pb.Receipt] = field(default_factory=Future)


class Pool:
    """`store` takes a dataset's name and submissions. A caller who finds it free stores for the others."""

    def __init__(self, store: Callable[[str, Sequence[Submission]], pb.Receipt]) -> None:
        self._store = store
        self._changed = threading.Condition()
        self._waiting: list[_Waiting] = []
        self._storing: set[str] = set()

    def submit(self, request: pb.SubmitRequest) -> pb.Receipt:
        """The receipt that the request would have got by itself."""
        if request.ByteSize() > _POOL_BYTES:
            return self._store(request.dataset, request.submissions)
        ours = _Waiting(request)
        with self._changed:
            self._waiting.append(ours)
        while group := self._next_group(ours):
            try:
                self._answer(group)
            finally:
                with self._changed:
                    self._storing.remove(request.dataset)
                    self._changed.notify_all()
        return ours.receipt.result()

    def _next_group(self, ours: _Waiting) -> list[_Waiting]:
        """The oldest requests, up to one that repeats a key. None once `ours` has its answer."""
        dataset = ours.request.dataset
        with self._changed:
            self._changed.wait_for(lambda: ours.receipt.done() or dataset not in self._storing)
            if ours.receipt.done():
                return []
            group: list[_Waiting] = []
            seen: set[Hashable] = set()
            room = _POOL_BYTES
            for other in [other for other in self._waiting if other.request.dataset == dataset]:
                keys = {one.key or (one.image, one.annotator) for one in other.request.submissions}
                room -= other.request.ByteSize()
                if room < 0 or keys & seen:
                    break
                seen |= keys
                group.append(other)
                self._waiting.remove(other)
            self._storing.add(dataset)
            return group

    def _answer(self, group: list[_Waiting]) -> None:
        submissions = [one for member in group for one in member.request.submissions]
        try:
            whole = self._store(group[0].request.dataset, submissions)
        except BaseException as error:  # even a panic in Polars, or the others would wait for ever
            for member in group:
                member.receipt.set_exception(error)
            return
        start = 0
        for member in group:
            stop = start + len(member.request.submissions)
            refusals = [
                pb.Refusal(index=refusal.index - start, cause=refusal.cause)
                for refusal in whole.refusals
                if start <= refusal.index < stop
            ]
            outcomes = whole.outcomes[start:stop]
            member.receipt.set_result(
                pb.Receipt(outcomes=outcomes, refusals=refusals, position=whole.position)
            )
            start = stop
