"""SuggestionsService."""

import json
import zlib
from collections.abc import Iterator

import grpc
import sqlalchemy as sa

from natvocab.rpc.errors import Superseded
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.rpc.messages.tables import as_messages, decode_table
from natvocab.v1 import suggestions_pb2 as pb
from natvocab.v1.suggestions_pb2_grpc import SuggestionsServiceServicer
from natvocab.vision.features import SKIPPED_SCHEMA
from natvocab_vocab.live import Live, decisions_of
from natvocab_vocab.live_suggestions import unchanged
from natvocab_vocab.state import State
from natvocab_vocab.store import datasets
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import class_lists, suggestions

_ROWS_A_MESSAGE = 2_000


class Suggestions(SuggestionsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def GetRound(self, request: pb.GetRoundRequest, context: grpc.ServicerContext) -> pb.GetRoundResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            return last_round(connection, dataset)

    def ListSuggestions(
        self, request: pb.ListSuggestionsRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.ListSuggestionsResponse]:
        with self._state.streaming(request.dataset) as (connection, dataset):
            live = Live(self._state, connection, dataset)
            for page in suggestions.standing(
                connection, dataset, ROUND_SCHEMA, image=request.image, findings=request.findings
            ):
                for rows in unchanged(page, live.overrides).iter_slices(_ROWS_A_MESSAGE):
                    yield pb.ListSuggestionsResponse(suggestions=as_messages(rows, pb.Suggestion))

    def StoreRound(
        self, requests: Iterator[pb.StoreRoundRequest], context: grpc.ServicerContext
    ) -> pb.StoreRoundResponse:
        request = joined(requests)
        seen = request.basis
        basis = {"dataset": seen.dataset_id, "position": seen.position, "decided": seen.decided}
        skipped = decode_table(request.skipped, SKIPPED_SCHEMA)
        for page in suggestions.as_pages(decode_table(request.suggestions, ROUND_SCHEMA)):
            with self._state.writing(request.dataset) as (connection, dataset):
                _check_round(connection, dataset, seen)
                suggestions.store_page(connection, page, **basis)
        with self._state.writing(request.dataset) as (connection, dataset):
            _check_round(connection, dataset, seen)
            suggestions.finish_round(connection, skipped, **basis)
        return pb.StoreRoundResponse()


def last_round(connection: sa.Connection, dataset: Dataset) -> pb.GetRoundResponse:
    now = pb.Basis(
        dataset_id=dataset.id,
        position=dataset.reflected,
        decided=sum(1 + bool(one.undone_time) for one in decisions_of(connection, dataset)),
        image_sources=datasets.image_sources(connection, dataset),
        classes=zlib.crc32(class_lists.find(connection, dataset) or b""),
    )
    if (row := suggestions.last_round(connection, dataset)) is None:
        return pb.GetRoundResponse(now=now, due=True)
    position = row.position if row.decided == now.decided else 0
    return pb.GetRoundResponse(
        position=position,
        now=now,
        due=position < now.position or row.temporarily_skipped > 0,
        skipped=json.loads(row.skipped),
    )


def _check_round(connection: sa.Connection, dataset: Dataset, basis: pb.Basis) -> None:
    last = last_round(connection, dataset)
    is_same_dataset = (basis.dataset_id, basis.decided) == (last.now.dataset_id, last.now.decided)
    is_same_dataset &= (basis.image_sources, basis.classes) == (last.now.image_sources, last.now.classes)
    if not is_same_dataset or not last.position <= basis.position <= last.now.position:
        raise Superseded("The dataset was deleted, or has a later decision, grant, class list or round.")
