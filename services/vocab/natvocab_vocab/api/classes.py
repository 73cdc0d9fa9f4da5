"""ClassesService."""

from dataclasses import replace

import grpc

from natvocab.rpc.errors import NotFound
from natvocab.rpc.messages.classes import checked_classes, encode_classes
from natvocab.rpc.messages.tables import as_fields
from natvocab.v1 import classes_pb2 as pb
from natvocab.v1.classes_pb2_grpc import ClassesServiceServicer
from natvocab_vocab.live import Live, cursor_of, reading
from natvocab_vocab.live_casts import LiveCasts
from natvocab_vocab.state import State
from natvocab_vocab.store.review import class_lists


class Classes(ClassesServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def SetClasses(
        self, request: pb.SetClassesRequest, context: grpc.ServicerContext
    ) -> pb.SetClassesResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            message = None
            if request.HasField("classes"):
                # Its ids may be those of an ontology with which the dataset is still being recomputed.
                coming = Live(self._state, connection, replace(dataset, served=dataset.epoch))
                message = encode_classes(checked_classes(request.classes, coming.ontology))
            class_lists.replace(connection, dataset, message.SerializeToString() if message else None)
        self._state.changes.announce(dataset.name)
        return pb.SetClassesResponse(classes=message)

    def GetClasses(
        self, request: pb.GetClassesRequest, context: grpc.ServicerContext
    ) -> pb.GetClassesResponse:
        with reading(self._state, request.dataset) as live:
            return pb.GetClassesResponse(classes=encode_classes(live.classes) if live.classes else None)

    def CountClasses(
        self, request: pb.CountClassesRequest, context: grpc.ServicerContext
    ) -> pb.CountClassesResponse:
        with reading(self._state, request.dataset) as live:
            if not live.classes:
                raise NotFound(
                    f"The dataset {live.dataset.name} has no class list.\n"
                    f"Give it one with `natvocab dataset configure {live.dataset.name} --classes LIST`."
                )
            casts = LiveCasts(live, live.classes)
        return pb.CountClassesResponse(
            classes=as_fields(casts.counts(), pb.ClassCount),
            points_without_class=casts.points_without_class(),
            cursor=cursor_of(live.dataset),
        )
