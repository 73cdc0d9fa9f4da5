"""AnnotationsService."""

import time
from collections.abc import Iterator
from contextlib import suppress

import grpc

from natvocab.errors import InputError
from natvocab.rpc.errors import Busy
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.submissions import from_messages, from_tables
from natvocab.v1 import annotations_pb2 as pb
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceServicer
from natvocab_vocab.pooling import Pool
from natvocab_vocab.state import State
from natvocab_vocab.store.stream import ledger, reads, writes

_PAGE_SIZE = 1_000


class Annotations(AnnotationsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state
        self._pool = Pool(
            lambda dataset, given: self._commit(dataset, writes.submitting(from_messages(given)))
        )

    def Submit(self, request: pb.SubmitRequest, context: grpc.ServicerContext) -> pb.SubmitResponse:
        return pb.SubmitResponse(receipt=self._pool.submit(request))

    def SubmitStream(
        self, requests: Iterator[pb.SubmitStreamRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.SubmitStreamResponse]:
        for request in requests:
            write = writes.submitting(from_messages(request.submissions))
            yield pb.SubmitStreamResponse(receipt=self._commit_in_turn(request.dataset, write, context))

    def SubmitTable(
        self, requests: Iterator[pb.SubmitTableRequest], context: grpc.ServicerContext
    ) -> pb.SubmitTableResponse:
        request = joined(requests)
        write = writes.submitting(from_tables(request.submissions, request.marks))
        return pb.SubmitTableResponse(receipt=self._commit(request.dataset, write))

    def Delete(self, request: pb.DeleteRequest, context: grpc.ServicerContext) -> pb.DeleteResponse:
        # Never held back: deleting may be the way out of a backlog.
        write = writes.deleting(request.deletions)
        return pb.DeleteResponse(receipt=self._commit(request.dataset, write, despite_backlog=True))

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
        return pb.ListSubmissionsResponse(submissions=page, next_page_token=token)

    def GetStatus(self, request: pb.GetStatusRequest, context: grpc.ServicerContext) -> pb.GetStatusResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            return ledger.status(connection, dataset, time.time())

    def Wait(self, request: pb.WaitRequest, context: grpc.ServicerContext) -> pb.WaitResponse:
        def reflected() -> pb.WaitResponse | None:
            with self._state.reading(request.dataset) as (connection, dataset):
                if not request.HasField("position"):
                    request.position = dataset.position
                if request.position > dataset.position:
                    raise InputError(
                        f"The dataset has reached position {dataset.position}, not {request.position}.\n"
                        "Use a position from one of its receipts. Was it deleted since?"
                    )
                if dataset.reflected < request.position:
                    return None
                return pb.WaitResponse(reflected=dataset.reflected, parked=ledger.parked(connection, dataset))

        return self._state.changes.until(request.dataset, reflected, context)

    def _commit(self, name: str, write: writes.Write, *, despite_backlog: bool = False) -> pb.Receipt:
        with self._state.writing(name) as (connection, dataset):
            backlog = dataset.position - dataset.reflected
            if backlog > self._state.limits.backlog_points and not despite_backlog:
                raise Busy(
                    f"{backlog:,} points are waiting to be reflected, which is over the limit.\n"
                    "Try again shortly. If it lasts, check that the workers and services are running."
                )
            receipt = writes.commit(connection, dataset, write)
        if not backlog:  # with one, the dispatcher is looking often already
            self._state.work.set()
        return receipt

    def _commit_in_turn(self, name: str, write: writes.Write, context: grpc.ServicerContext) -> pb.Receipt:
        def committed() -> pb.Receipt | None:
            with suppress(Busy):
                return self._commit(name, write)
            return None

        return self._state.changes.until(name, committed, context)
