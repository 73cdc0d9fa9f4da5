"""The client's calls on submissions: cutting them into requests, and adding up the receipts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from natvocab.errors import InputError
from natvocab.rpc.client.connection import CALL_SECONDS, Transport
from natvocab.rpc.defaults import MAX_REQUEST_BYTES
from natvocab.rpc.messages.parts import PART_BYTES, in_parts
from natvocab.rpc.messages.receipts import decode_receipt
from natvocab.rpc.messages.records import Record, as_message
from natvocab.submissions.sends import Outcome, Overlap, Receipt, now
from natvocab.v1.annotations_pb2 import Deletion, Send, SubmitTableRequest
from natvocab.v1.common_pb2 import Submission

if TYPE_CHECKING:
    import polars as pl

    from natvocab.submissions.model import Submissions

Versioned = TypeVar("Versioned", Submission, Deletion)

_ITEMS_PER_REQUEST = 5_000
_FRAMING_BYTES = 128
_TOO_LARGE = f"it is over {MAX_REQUEST_BYTES >> 20} MB. Send it as a table."


class Writing(Transport):
    def submit(self, submissions: Iterable[Mapping[str, Any] | Submission]) -> Receipt:
        """Each has an `image`, an `annotator` and `marks`. Those without a `version` get the present time."""
        return self._in_requests("Submit", "submissions", _batched(submissions, Submission))

    def delete(self, deletions: Iterable[Mapping[str, Any] | Deletion]) -> Receipt:
        """Each has a submission's `key`, or its `image` and `annotator`."""
        return self._in_requests("Delete", "deletions", _batched(deletions, Deletion))

    def send(self, marks: "pl.DataFrame", *, version: int | None = None) -> Receipt:
        """Submit a table of the input columns, far faster than `submit`. Other columns are attributes.

        Each image and annotator makes one submission, and outcomes are in their sorted order.
        """
        from natvocab.submissions.model import Submissions

        return self.store(
            Submissions.of_frame(marks).with_headers(version=now() if version is None else version).grouped()
        )

    def submissions(self, *, image: str = "", key: str = "", key_prefix: str = "") -> Iterator[Record]:
        return self.items("ListSubmissions", image=image, key=key, key_prefix=key_prefix)

    def start_send(
        self, sources: Sequence[str] = (), overlap: Overlap = Overlap.REFUSE, *, several: bool = False
    ) -> Record:
        """`several` is whether it will take more than one request."""
        return self.call("StartSend", sources=sources, overlap=overlap, several=several)

    def store(self, grouped: "Submissions", started: Record | None = None, *, check: bool = False) -> Receipt:
        """Submit in columns, as part of a send if one was `started`. With `check`, nothing is stored."""
        from natvocab.rpc.messages.submissions import table_requests

        def submit(request: SubmitTableRequest) -> Any:
            return self._rpcs["SubmitTable"](in_parts(request), timeout=CALL_SECONDS)

        receipt, send = Receipt(dataset_id=started.dataset_id if started else 0), started and _send(started)
        for request in table_requests(grouped) if len(grouped.headers) or len(grouped.listings) else ():
            request.MergeFrom(
                self._request("SubmitTable", dataset_id=receipt.dataset_id, send=send, check=check)
            )
            receipt.add(decode_receipt(self._retried(partial(submit, request)).receipt))
        return receipt

    def finish_send(self, started: Record, *, complete: bool) -> Receipt:
        return self._receipt(
            "FinishSend", dataset_id=started.dataset_id, send=_send(started), complete=complete
        )

    def _in_requests(self, rpc: str, field: str, batches: Iterable[list[Any]]) -> Receipt:
        receipt = Receipt()
        for batch in batches:
            if batch[0].ByteSize() + _FRAMING_BYTES <= MAX_REQUEST_BYTES:
                receipt.add(self._receipt(rpc, dataset_id=receipt.dataset_id, **{field: batch}))
            else:
                receipt.add(Receipt([Outcome.REFUSED], {0: _TOO_LARGE}, dataset_id=receipt.dataset_id))
        return receipt

    def _receipt(self, rpc: str, **fields: Any) -> Receipt:
        return decode_receipt(self._call(self._rpcs[rpc], self._request(rpc, **fields)).receipt)


def _send(started: Record) -> Send:
    return as_message(Send, started.send)


def _batched(
    items: Iterable[Mapping[str, Any] | Versioned], kind: type[Versioned]
) -> Iterator[list[Versioned]]:
    """Stamped copies, in lists that fit a request. An item too large to share one comes alone."""
    batch: list[Versioned] = []
    size = stamp = 0
    for item in items:
        if not isinstance(item, Mapping | kind):
            raise InputError(f"{item!a:.80} is no {kind.__name__.lower()}.\nGive a list of dictionaries.")
        # Rising, so that of two versions of one submission the later wins.
        stamp = max(stamp + 1, now())
        stamped = kind(version=stamp)
        stamped.MergeFrom(as_message(kind, item) if isinstance(item, Mapping) else item)
        if batch and (size + stamped.ByteSize() > PART_BYTES or len(batch) == _ITEMS_PER_REQUEST):
            yield batch
            batch, size = [], 0
        batch.append(stamped)
        size += stamped.ByteSize()
    if batch:
        yield batch
