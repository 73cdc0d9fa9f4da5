"""ConnectionsService."""

import grpc

from natvocab.rpc.messages.records import as_record
from natvocab.v1 import connections_pb2 as pb
from natvocab.v1.connections_pb2_grpc import ConnectionsServiceServicer
from natvocab_vocab.api.paging import Page
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.access import connections


class Connections(ConnectionsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state, self._database = state, state.database

    def SaveConnection(
        self, request: pb.SaveConnectionRequest, context: grpc.ServicerContext
    ) -> pb.SaveConnectionResponse:
        due = request.due_seconds if request.HasField("due_seconds") else None
        with self._state.writing(request.dataset) as (connection, dataset):
            connections.save(
                connection, dataset, request.name, request.sealed, replaces=request.replaces, due_seconds=due
            )
        return pb.SaveConnectionResponse()

    def GetConnection(
        self, request: pb.GetConnectionRequest, context: grpc.ServicerContext
    ) -> pb.GetConnectionResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            found = connections.find(connection, dataset, request.name)
        return pb.GetConnectionResponse(connection=pb.StoredConnection(**found))

    def ListConnections(
        self, request: pb.ListConnectionsRequest, context: grpc.ServicerContext
    ) -> pb.ListConnectionsResponse:
        page = Page(request, ("", ""))
        with self._database.reading() as connection:
            dataset = None if request.all_datasets else datasets.find(connection, request.dataset)
            found = connections.every(connection, dataset, page.after, page.limit)
            listed, token = page.take(
                ((one["dataset"], one["name"]), pb.StoredConnection(**one)) for one in found
            )
        return pb.ListConnectionsResponse(connections=listed, next_page_token=token)

    def DeleteConnection(
        self, request: pb.DeleteConnectionRequest, context: grpc.ServicerContext
    ) -> pb.DeleteConnectionResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            connections.remove(connection, dataset, request.name)
        return pb.DeleteConnectionResponse()

    def HintConnection(
        self, request: pb.HintConnectionRequest, context: grpc.ServicerContext
    ) -> pb.HintConnectionResponse:
        with self._database.writing() as connection:
            connections.hint(connection, datasets.find(connection, request.dataset), request.name)
        return pb.HintConnectionResponse()

    def TakeLease(self, request: pb.TakeLeaseRequest, context: grpc.ServicerContext) -> pb.TakeLeaseResponse:
        with self._database.writing() as connection:
            lease = as_record(request)
            dataset = datasets.find(connection, lease.pop("dataset"))
            is_taken = connections.take_lease(connection, dataset, **lease)
            found = connections.find(connection, dataset, request.name)
        return pb.TakeLeaseResponse(connection=pb.StoredConnection(**found) if is_taken else None)

    def RenewLease(
        self, request: pb.RenewLeaseRequest, context: grpc.ServicerContext
    ) -> pb.RenewLeaseResponse:
        with self._database.writing() as connection:
            connections.renew_lease(connection, **as_record(request))
        return pb.RenewLeaseResponse()

    def EndLease(self, request: pb.EndLeaseRequest, context: grpc.ServicerContext) -> pb.EndLeaseResponse:
        with self._database.writing() as connection:
            connections.end_lease(connection, **as_record(request))
        return pb.EndLeaseResponse()
