"""AnnotatorsService."""

import grpc

from natvocab.errors import InputError
from natvocab.submissions.annotators import pseudonym
from natvocab.v1 import annotators_pb2 as pb
from natvocab.v1.annotators_pb2_grpc import AnnotatorsServiceServicer
from natvocab_vocab.state import State
from natvocab_vocab.store import identities
from natvocab_vocab.store.annotators import erasure


class Annotators(AnnotatorsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def Identify(self, request: pb.IdentifyRequest, context: grpc.ServicerContext) -> pb.IdentifyResponse:
        key = self._state.identity_key(request.dataset)
        with self._state.reading(request.dataset) as (connection, dataset):
            people = (who for name in request.names for who in identities.namesakes(name).values())
            erased = set(map(identities.name_of, identities.erased_among(connection, dataset, people)))
            erased_keys = erasure.erased_keys(connection, dataset, request.keys)
        return pb.IdentifyResponse(
            identities=[
                pb.Identity(pseudonym=pseudonym(key, name), erased=name in erased) for name in request.names
            ],
            erased_keys=erased_keys,
        )

    def Erase(self, request: pb.EraseRequest, context: grpc.ServicerContext) -> pb.EraseResponse:
        if not request.annotator:
            raise InputError("The annotator is empty. Give a name, or a pseudonym from points.csv.")
        with self._state.reading(request.dataset) as (connection, dataset):
            who = erasure.find(connection, dataset, request.annotator, request.origin)
        with self._state.writing(request.dataset) as (connection, dataset):
            response = pb.EraseResponse(**erasure.erase(connection, dataset, who)._asdict())
        self._state.work.set()
        if response.complete:
            self._state.purge_after("The work is deleted and out of the vocabulary")
        return response
