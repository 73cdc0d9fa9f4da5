"""SuggestionsService."""

from collections.abc import Iterator

import grpc

from natvocab.rpc.parts import joined
from natvocab.rpc.suggestions import ROUND_SCHEMA
from natvocab.rpc.tables import as_messages, decode_table
from natvocab.v1 import suggestions_pb2 as pb
from natvocab.v1.suggestions_pb2_grpc import SuggestionsServiceServicer
from natvocab.vision.embedded import SKIPPED_SCHEMA
from natvocab_vocab.state import State
from natvocab_vocab.store import suggestions

_ROWS_A_MESSAGE = 2_000


class Suggestions(SuggestionsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def GetRound(self, request: pb.GetRoundRequest, context: grpc.ServicerContext) -> pb.GetRoundResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            return suggestions.last_round(connection, dataset)

    def ListSuggestions(
        self, request: pb.ListSuggestionsRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.ListSuggestionsResponse]:
        with self._state.reading(request.dataset) as (connection, dataset):
            for page in suggestions.standing(connection, dataset, request.image):
                for rows in page.iter_slices(_ROWS_A_MESSAGE):
                    yield pb.ListSuggestionsResponse(suggestions=as_messages(rows, pb.Suggestion))

    def StoreRound(
        self, requests: Iterator[pb.StoreRoundRequest], context: grpc.ServicerContext
    ) -> pb.StoreRoundResponse:
        request = joined(requests)
        skipped = decode_table(request.skipped, SKIPPED_SCHEMA)
        for page in suggestions.as_pages(decode_table(request.suggestions, ROUND_SCHEMA)):
            with self._state.writing(request.dataset) as (connection, dataset):
                suggestions.check_round(connection, dataset, request.dataset_id, request.position)
                suggestions.store_page(connection, dataset, request.position, page)
        with self._state.writing(request.dataset) as (connection, dataset):
            suggestions.check_round(connection, dataset, request.dataset_id, request.position)
            suggestions.finish_round(connection, dataset, request.position, skipped)
        return pb.StoreRoundResponse()
