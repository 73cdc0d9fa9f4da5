"""Small requests that arrive together share one transaction.

Most of a small write's cost is the same for one submission as for a hundred. So the more requests queue
up, the less each costs, and a burst does not starve the workers' calls.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import accumulate, pairwise

from natvocab.rpc.serving.grouping import Groups
from natvocab.v1 import annotations_pb2 as pb
from natvocab.v1.common_pb2 import Submission

_POOL_BYTES = 30_000


class Pool:
    """`store` takes a dataset's name and submissions."""

    def __init__(self, store: Callable[[str, Sequence[Submission]], pb.Receipt]) -> None:
        self._store = store
        self._groups = Groups(self._receipts, _fitting)

    def submit(self, request: pb.SubmitRequest) -> pb.Receipt:
        """The receipt that the request would have got by itself."""
        if request.ByteSize() > _POOL_BYTES:
            return self._store(request.dataset, request.submissions)
        return self._groups.ask(request, lane=request.dataset)

    def _receipts(self, requests: list[pb.SubmitRequest]) -> Iterator[pb.Receipt]:
        whole = self._store(requests[0].dataset, [one for request in requests for one in request.submissions])
        for start, stop in pairwise(accumulate((len(one.submissions) for one in requests), initial=0)):
            refusals = [
                pb.Refusal(index=refusal.index - start, cause=refusal.cause)
                for refusal in whole.refusals
                if start <= refusal.index < stop
            ]
            yield pb.Receipt(outcomes=whole.outcomes[start:stop], refusals=refusals, position=whole.position)


def _fitting(requests: list[pb.SubmitRequest]) -> int:
    """A request that repeats a key waits, or the earlier one would be told that it is stale."""
    seen: set[Hashable] = set()
    room = _POOL_BYTES
    for count, request in enumerate(requests):
        keys = {one.key or (one.image, one.annotator) for one in request.submissions}
        room -= request.ByteSize()
        if room < 0 or keys & seen:
            return count
        seen |= keys
    return len(requests)
