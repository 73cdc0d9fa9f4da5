"""The client's calls on submissions and annotators."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from natvocab.rpc.channels import natvocab_errors
from natvocab.rpc.client.connection import CALL_SECONDS, Connection
from natvocab.rpc.client.receipts import ITEMS_PER_REQUEST, Sent, in_requests, now
from natvocab.rpc.errors import TimedOut
from natvocab.rpc.messages.parts import in_parts
from natvocab.v1 import annotations_pb2, annotators_pb2
from natvocab.v1.common_pb2 import Submission

if TYPE_CHECKING:
    import polars as pl


_WAIT_SECONDS = 20


class Writing(Connection):
    def submit(self, submissions: Iterable[Submission]) -> Sent:
        """Those without a version get the present time."""

        def send(batch: list[Submission]) -> annotations_pb2.Receipt:
            request = annotations_pb2.SubmitRequest(dataset=self.dataset, submissions=batch)
            return self._call(self._annotations.Submit, request).receipt

        return in_requests(submissions, send)

    def delete(self, deletions: Iterable[annotations_pb2.Deletion]) -> Sent:
        def send(batch: list[annotations_pb2.Deletion]) -> annotations_pb2.Receipt:
            request = annotations_pb2.DeleteRequest(dataset=self.dataset, deletions=batch)
            return self._call(self._annotations.Delete, request).receipt

        return in_requests(deletions, send)

    def send(self, marks: "pl.DataFrame", *, version: int | None = None) -> Sent:
        """Submit a table like `read_marks` gives, far faster than `submit`.

        Each image and annotator makes one submission, and outcomes are in their sorted order.
        """
        from natvocab.rpc.client.sending import table_requests

        sent = Sent()
        for request in table_requests(marks, self.dataset, now() if version is None else version):
            sent.add(self._submit_table(request))
        return sent

    def submissions(self, *, image: str = "", key: str = "", key_prefix: str = "") -> Iterator[Submission]:
        request = annotations_pb2.ListSubmissionsRequest(
            dataset=self.dataset, image=image, key=key, key_prefix=key_prefix
        )
        while True:
            page = self._call(self._annotations.ListSubmissions, request)
            yield from page.submissions
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def identify(self, names: Iterable[str]) -> dict[str, annotators_pb2.Identity]:
        """Each name's pseudonym, and whether its owner was erased."""
        distinct = list(set(names))
        found: list[annotators_pb2.Identity] = []
        for start in range(0, len(distinct), ITEMS_PER_REQUEST):
            part = distinct[start : start + ITEMS_PER_REQUEST]
            request = annotators_pb2.IdentifyRequest(dataset=self.dataset, names=part)
            found += self._call(self._annotators.Identify, request).identities
        return dict(zip(distinct, found, strict=True))

    def erased_keys(self, keys: Sequence[str]) -> set[str]:
        """Those under which an erased person's work was stored."""
        found: set[str] = set()
        for start in range(0, len(keys), ITEMS_PER_REQUEST):
            part = keys[start : start + ITEMS_PER_REQUEST]
            request = annotators_pb2.IdentifyRequest(dataset=self.dataset, keys=part)
            found.update(self._call(self._annotators.Identify, request).erased_keys)
        return found

    def erase(self, annotator: str) -> annotators_pb2.EraseResponse:
        """Until the answer is `complete`, wait for its position and call again."""
        request = annotators_pb2.EraseRequest(dataset=self.dataset, annotator=annotator)
        return self._call(self._annotators.Erase, request)

    def erase_wholly(self, annotator: str, wait: Callable[[int], object] | None = None) -> tuple[int, int]:
        """Erase until complete, and count the submissions and versions. `wait` replaces `self.wait`."""
        steps = [self.erase(annotator)]
        try:
            while not steps[-1].complete:
                (wait or self.wait)(steps[-1].position)
                steps.append(self.erase(annotator))
        except TimedOut:
            raise TimedOut(
                "The work is deleted, but its earlier versions stay until the vocabulary catches up.\n"
                "Check that the workers are running, and run this again."
            ) from None
        return sum(step.submissions for step in steps), sum(step.versions for step in steps)

    def status(self) -> annotations_pb2.GetStatusResponse:
        return self._call(self._annotations.GetStatus, annotations_pb2.GetStatusRequest(dataset=self.dataset))

    def wait(
        self, position: int | None = None, *, timeout: float = float("inf")
    ) -> annotations_pb2.WaitResponse:
        """Return once the vocabulary reflects a position, by default the latest. Check `parked`."""
        request = annotations_pb2.WaitRequest(
            dataset=self.dataset, position=self.status().position if position is None else position
        )
        deadline = time.monotonic() + timeout

        def poll() -> annotations_pb2.WaitResponse | None:
            seconds = min(deadline - time.monotonic(), _WAIT_SECONDS)
            try:
                with natvocab_errors(self.server):
                    return self._annotations.Wait(request, timeout=seconds) if seconds > 0 else None
            except TimedOut:
                return None

        while (reflected := self._retried(poll)) is None:
            if time.monotonic() >= deadline:
                raise TimedOut(f"The vocabulary has not caught up after {timeout:g} s. Nothing is lost.")
        return reflected

    def _submit_table(self, request: annotations_pb2.SubmitTableRequest) -> annotations_pb2.Receipt:
        return self._retried(
            lambda: self._annotations.SubmitTable(in_parts(request), timeout=CALL_SECONDS)
        ).receipt
