"""Writes cut into requests, and what became of them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from natvocab.rpc.defaults import MAX_REQUEST_BYTES
from natvocab.rpc.messages.parts import PART_BYTES
from natvocab.v1 import annotations_pb2
from natvocab.v1.common_pb2 import Submission

Versioned = TypeVar("Versioned", Submission, annotations_pb2.Deletion)

ITEMS_PER_REQUEST = 5_000
_FRAMING_BYTES = 128
_TOO_LARGE = annotations_pb2.Receipt(
    outcomes=[annotations_pb2.OUTCOME_REFUSED],
    refusals=[annotations_pb2.Refusal(cause=f"it is over {MAX_REQUEST_BYTES >> 20} MB. Send it as a table.")],
)


@dataclass
class Sent:
    """What became of each submission or deletion, in order. `position` is for `Client.wait`."""

    outcomes: list[annotations_pb2.Outcome.ValueType] = field(default_factory=list)
    refusals: dict[int, str] = field(default_factory=dict)
    position: int = 0

    @property
    def counts(self) -> Counter[str]:
        """How many were new, replaced, unchanged, stale, refused, deleted and erased."""
        names = {
            number: name.removeprefix("OUTCOME_").lower() for name, number in annotations_pb2.Outcome.items()
        }
        return Counter({names[outcome]: count for outcome, count in Counter(self.outcomes).items()})

    def add(self, receipt: annotations_pb2.Receipt) -> None:
        self.refusals |= {len(self.outcomes) + refusal.index: refusal.cause for refusal in receipt.refusals}
        self.outcomes += receipt.outcomes
        self.position = max(self.position, receipt.position)


def now() -> int:
    return time.time_ns() // 1000


def in_requests(
    items: Iterable[Versioned], send: Callable[[list[Versioned]], annotations_pb2.Receipt]
) -> Sent:
    sent = Sent()
    for batch in _batched(items):
        fits = batch[0].ByteSize() + _FRAMING_BYTES <= MAX_REQUEST_BYTES
        sent.add(send(batch) if fits else _TOO_LARGE)
    return sent


def _batched(items: Iterable[Versioned]) -> Iterator[list[Versioned]]:
    """Stamped copies, in lists that fit a request. An item too large to share one comes alone."""
    batch: list[Versioned] = []
    size = stamp = 0
    for item in items:
        # Rising, so that of two versions of one submission the later wins.
        stamp = max(stamp + 1, now())
        stamped = type(item)(version=stamp)
        stamped.MergeFrom(item)
        if batch and (size + stamped.ByteSize() > PART_BYTES or len(batch) == ITEMS_PER_REQUEST):
            yield batch
            batch, size = [], 0
        batch.append(stamped)
        size += stamped.ByteSize()
    if batch:
        yield batch
