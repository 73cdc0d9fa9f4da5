"""AnnotationsService."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import grpc

from natvocab.errors import InputError
from natvocab.rpc.errors import Busy, NotFound
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.receipts import encode_receipt
from natvocab.rpc.messages.submissions import from_deletions, from_messages, from_tables
from natvocab.rpc.serving.grouping import Groups
from natvocab.submissions.annotators import with_pseudonyms
from natvocab.submissions.checking import deletion_refusals, refusals
from natvocab.submissions.sends import Overlap, Send, now
from natvocab.submissions.versions import LATEST_VERSION
from natvocab.v1 import annotations_pb2 as pb
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceServicer
from natvocab.v1.common_pb2 import Submission
from natvocab_vocab.pooling import Pool
from natvocab_vocab.state import State
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.stream import ledger, reads, replacement, writes

_PAGE_SIZE = 1_000


class Annotations(AnnotationsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state
        self._pool = Pool(
            lambda request: self._commit(
                request.dataset, request.dataset_id, _submitting(request.submissions)
            )
        )
        self._waits = Groups(self._progress)

    def Submit(self, request: pb.SubmitRequest, context: grpc.ServicerContext) -> pb.SubmitResponse:
        return pb.SubmitResponse(receipt=self._pool.submit(request))

    def SubmitStream(
        self, requests: Iterator[pb.SubmitStreamRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.SubmitStreamResponse]:
        ids: dict[str, int] = {}
        for request in requests:
            name, write = request.dataset, _submitting(request.submissions)
            receipt = self._state.changes.until(
                name, partial(self._unless_busy, name, ids.get(name, 0), write), context
            )
            ids[name] = receipt.dataset_id
            yield pb.SubmitStreamResponse(receipt=receipt)

    def SubmitTable(
        self, requests: Iterator[pb.SubmitTableRequest], context: grpc.ServicerContext
    ) -> pb.SubmitTableResponse:
        request = joined(requests)
        given, send = from_tables(request), _as_send(request.send) if request.HasField("send") else None
        refused = refusals(given)
        if given.headers["platform"].count() or given.listings["platform"].count():
            given = with_pseudonyms(given, self._state.identity_key(request.dataset))
        write = writes.prepare(given, refused, send=send)
        if not request.check:
            return pb.SubmitTableResponse(
                receipt=self._commit(request.dataset, request.dataset_id, write, send)
            )
        with self._state.reading(request.dataset) as (connection, dataset):
            _check_same(dataset, request.dataset_id)
            return pb.SubmitTableResponse(
                receipt=encode_receipt(writes.commit(connection, dataset, write, send, check=True))
            )

    def StartSend(self, request: pb.StartSendRequest, context: grpc.ServicerContext) -> pb.StartSendResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            send = pb.Send(
                time=now(), position=dataset.position, sources=request.sources, overlap=request.overlap
            )
            given = _as_send(send)
            check_first = request.several and replacement.may_be_refused(connection, dataset, given)
        return pb.StartSendResponse(send=send, dataset_id=dataset.id, check_first=check_first)

    def FinishSend(
        self, request: pb.FinishSendRequest, context: grpc.ServicerContext
    ) -> pb.FinishSendResponse:
        send = _as_send(request.send)
        with (self._state.writing if request.complete else self._state.reading)(request.dataset) as (
            connection,
            dataset,
        ):
            _check_same(dataset, request.dataset_id)
            missing = replacement.missing(connection, dataset, send)
            count, marks = len(missing), int(missing["marks"].sum())
            receipt = pb.Receipt(
                position=dataset.position, dataset_id=dataset.id, missing=count, missing_marks=marks
            )
            if request.complete:
                deleted = writes.commit(
                    connection, dataset, writes.closing(missing["key"], missing["version"] + 1)
                )
                receipt = pb.Receipt(
                    position=deleted.position, dataset_id=dataset.id, withdrawn=count, removed_marks=marks
                )
        self._state.work.set()
        return pb.FinishSendResponse(receipt=receipt)

    def Delete(self, request: pb.DeleteRequest, context: grpc.ServicerContext) -> pb.DeleteResponse:
        given = from_deletions(request.deletions)
        write = writes.prepare(given, deletion_refusals(given), deleting=True)
        return pb.DeleteResponse(receipt=self._commit(request.dataset, request.dataset_id, write))

    def ListSubmissions(
        self, request: pb.ListSubmissionsRequest, context: grpc.ServicerContext
    ) -> pb.ListSubmissionsResponse:
        if not 0 <= request.page_size <= _PAGE_SIZE or "\0" in request.page_token:
            raise InputError(
                f"Give a page size from 1 to {_PAGE_SIZE:,}, and the previous page's token or none."
            )
        with self._state.reading(request.dataset) as (connection, dataset):
            page, token = reads.page_of_submissions(
                connection,
                dataset,
                image=request.image,
                key=request.key,
                prefix=request.key_prefix,
                after=request.page_token,
                size=request.page_size or _PAGE_SIZE,
            )
        return pb.ListSubmissionsResponse(
            submissions=[Submission(**one) for one in page], next_page_token=token
        )

    def GetStatus(self, request: pb.GetStatusRequest, context: grpc.ServicerContext) -> pb.GetStatusResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            return pb.GetStatusResponse(**ledger.status(connection, dataset), down=self._state.presence.down)

    def Wait(self, request: pb.WaitRequest, context: grpc.ServicerContext) -> pb.WaitResponse:
        def reflected() -> pb.WaitResponse | None:
            position, response = self._waits.ask(request, lane=request.dataset)
            if not request.HasField("position"):
                request.position = position
            if request.position > position:
                raise InputError(
                    f"The dataset has reached position {position}, not {request.position}.\n"
                    "Use a position from one of its receipts. Was it deleted since?"
                )
            return response if response.reflected >= request.position else None

        return self._state.changes.until(request.dataset, reflected, context)

    def _progress(self, requests: list[pb.WaitRequest]) -> list[tuple[int, pb.WaitResponse]]:
        """The position, and what is reflected. A change wakes every caller, and they share one read."""
        with self._state.reading(requests[0].dataset) as (connection, dataset):
            response = pb.WaitResponse(reflected=dataset.reflected)
            wanted = (one.position if one.HasField("position") else dataset.position for one in requests)
            if min(wanted) <= dataset.reflected:
                response.parked.CopyFrom(pb.Parked(**ledger.parked(connection, dataset)))
        return [(dataset.position, response)] * len(requests)

    def _commit(
        self, name: str, dataset_id: int, write: writes.Write, send: Send | None = None
    ) -> pb.Receipt:
        with self._state.writing(name, work="submit") as (connection, dataset):
            _check_same(dataset, dataset_id)
            backlog = dataset.position - dataset.reflected
            if not write.only_deletes:  # which may be the way out of a backlog
                self._state.check_backlog(dataset)
            receipt = writes.commit(connection, dataset, write, send)
        if not backlog:  # with one, the dispatcher is looking often already
            self._state.work.set()
        return encode_receipt(receipt)

    def _unless_busy(self, name: str, dataset_id: int, write: writes.Write) -> pb.Receipt | None:
        with suppress(Busy):
            return self._commit(name, dataset_id, write)
        return None


def _submitting(messages: Sequence[Submission]) -> writes.Write:
    given = from_messages(messages)
    return writes.prepare(given, refusals(given))


def _as_send(send: pb.Send) -> Send:
    if (
        not 0 < send.time <= LATEST_VERSION
        or send.overlap not in pb.Overlap.values()
        or any("\0" in one for one in send.sources)
    ):
        raise InputError("The send is malformed. Give it as StartSend did.")
    return Send(send.time, send.position, frozenset(send.sources), Overlap(send.overlap))


def _check_same(dataset: Dataset, dataset_id: int) -> None:
    if dataset_id not in (0, dataset.id):
        raise NotFound(
            f"The dataset {dataset.name} was deleted and made again meanwhile, and lacks what came before.\n"
            "Send everything again."
        )
