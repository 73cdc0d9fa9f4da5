"""Small requests that arrive together share one transaction.

Most of a small write's cost is the same for one submission as for a hundred. So the more requests queue
up, the less each costs, and a burst does not starve the workers' calls.
"""

from collections.abc import Callable, Hashable, Iterator
from itertools import accumulate, pairwise

from natvocab.rpc.serving.grouping import Groups
from natvocab.v1 import annotations_pb2 as pb

_POOL_BYTES = 30_000


class Pool:
    def __init__(self, store: Callable[[pb.SubmitRequest], pb.Receipt]) -> None:
        self._store = store
        self._groups = Groups(self._receipts, _fitting)

    def submit(self, request: pb.SubmitRequest) -> pb.Receipt:
        """The receipt that the request would have got by itself."""
        if request.ByteSize() > _POOL_BYTES or request.dataset_id:
            return self._store(request)
        return self._groups.ask(request, lane=request.dataset)

    def _receipts(self, requests: list[pb.SubmitRequest]) -> Iterator[pb.Receipt]:
        pooled = (one for request in requests for one in request.submissions)
        whole = self._store(pb.SubmitRequest(dataset=requests[0].dataset, submissions=pooled))
        for start, stop in pairwise(accumulate((len(one.submissions) for one in requests), initial=0)):
            refusals = [
                pb.Refusal(index=refusal.index - start, cause=refusal.cause)
                for refusal in whole.refusals
                if start <= refusal.index < stop
            ]
            yield pb.Receipt(
                outcomes=whole.outcomes[start:stop],
                refusals=refusals,
                position=whole.position,
                dataset_id=whole.dataset_id,
            )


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
