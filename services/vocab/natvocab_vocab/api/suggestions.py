"""SuggestionsService."""

from collections.abc import Iterator

import grpc
import polars as pl

from natvocab.result.overrides import Overrides
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.rpc.messages.tables import as_messages, decode_table
from natvocab.v1 import suggestions_pb2 as pb
from natvocab.v1.suggestions_pb2_grpc import SuggestionsServiceServicer
from natvocab.vision.features import SKIPPED_SCHEMA
from natvocab_vocab.live import Live
from natvocab_vocab.state import State
from natvocab_vocab.store.review import suggestions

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
        with self._state.streaming(request.dataset) as (connection, dataset):
            live = Live(self._state, connection, dataset)
            for page in suggestions.standing(connection, dataset, request.image):
                for rows in _undecided(page, live.overrides).iter_slices(_ROWS_A_MESSAGE):
                    yield pb.ListSuggestionsResponse(suggestions=as_messages(rows, pb.Suggestion))

    def StoreRound(
        self, requests: Iterator[pb.StoreRoundRequest], context: grpc.ServicerContext
    ) -> pb.StoreRoundResponse:
        request = joined(requests)
        skipped = decode_table(request.skipped, SKIPPED_SCHEMA)
        for page in suggestions.as_pages(decode_table(request.suggestions, ROUND_SCHEMA)):
            with self._state.writing(request.dataset) as (connection, dataset):
                suggestions.check_round(connection, dataset, request.basis)
                suggestions.store_page(connection, request.basis, page)
        with self._state.writing(request.dataset) as (connection, dataset):
            suggestions.check_round(connection, dataset, request.basis)
            suggestions.finish_round(connection, request.basis, skipped)
        return pb.StoreRoundResponse()


def _undecided(rows: pl.DataFrame, overrides: Overrides | None) -> pl.DataFrame:
    """Less those whose point a decision has since pinned to something else, or let go."""
    if overrides is None:
        return rows.remove("pinned")
    pins = overrides.of(rows)
    return rows.filter((pins == rows["entity"]).fill_null(~rows["pinned"]))
