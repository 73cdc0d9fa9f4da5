"""AnnotatorsService."""

import grpc
import sqlalchemy as sa

from natvocab.errors import InputError
from natvocab.submissions.annotators import pseudonym
from natvocab.v1 import annotators_pb2 as pb
from natvocab.v1.annotators_pb2_grpc import AnnotatorsServiceServicer
from natvocab_vocab.live import decisions_of
from natvocab_vocab.state import State
from natvocab_vocab.store import identities
from natvocab_vocab.store.annotators import erasure
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import decisions

_REVIEWER_FIELDS = ("decided_by", "undone_by")


class Annotators(AnnotatorsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def Identify(self, request: pb.IdentifyRequest, context: grpc.ServicerContext) -> pb.IdentifyResponse:
        key = self._state.identity_key(request.dataset)
        with self._state.reading(request.dataset) as (connection, dataset):
            meant = (who for name in request.names for who in identities.namesakes(name).values())
            erased = set(map(identities.name_of, identities.erased_among(connection, dataset, meant)))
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
            who = erasure.find(
                connection, dataset, request.annotator, request.origin, people(connection, dataset)
            )
        with self._state.writing(request.dataset) as (connection, dataset):
            response = pb.EraseResponse(**erase(connection, dataset, who)._asdict())
        self._state.work.set()
        if response.complete:
            self._state.purge_after("The work is deleted and out of the vocabulary")
        return response


def people(connection: sa.Connection, dataset: Dataset) -> set[str]:
    """Everyone whose name is stored. Reviewers are added here, since the store cannot read decisions."""
    reviewers = {
        getattr(one, field) for one in decisions_of(connection, dataset) for field in _REVIEWER_FIELDS
    }
    return erasure.people(connection, dataset) | {identities.person(name, None) for name in reviewers - {""}}


def erase(
    connection: sa.Connection, dataset: Dataset, who: str, *, is_computed: bool = True
) -> erasure.Erased:
    """Their work goes. Their decisions still hold, but no longer say whose they are."""
    aliases = identities.aliases(identities.made_key(connection, dataset), who)
    for decision in decisions_of(connection, dataset):
        for field in _REVIEWER_FIELDS:
            if identities.person(getattr(decision, field), None) in aliases:
                setattr(decision, field, "")
                decisions.save(connection, dataset, decision.number, decision.SerializeToString())
    return erasure.erase(connection, dataset, who, is_computed=is_computed)
