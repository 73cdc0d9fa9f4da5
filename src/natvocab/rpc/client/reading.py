"""The client's calls on what the server has computed."""

import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from natvocab.rpc.channels import natvocab_errors
from natvocab.rpc.client.connection import STREAM_SECONDS, Connection
from natvocab.rpc.errors import Busy, Unavailable
from natvocab.rpc.messages.parts import in_parts
from natvocab.v1 import suggestions_pb2, vocabulary_pb2

if TYPE_CHECKING:
    import polars as pl

    from natvocab.rpc.messages.snapshot import Snapshot


class Reading(Connection):
    def vocabulary(self) -> vocabulary_pb2.GetVocabularyResponse:
        return self._call(
            self._vocabulary.GetVocabulary, vocabulary_pb2.GetVocabularyRequest(dataset=self.dataset)
        )

    def reduce(self, size: int, *, alpha: float | None = None) -> vocabulary_pb2.ReduceResponse:
        return self._call(
            self._vocabulary.Reduce,
            vocabulary_pb2.ReduceRequest(dataset=self.dataset, size=size, alpha=alpha),
        )

    def image(self, image: str) -> vocabulary_pb2.GetImageResponse:
        return self._call(
            self._vocabulary.GetImage, vocabulary_pb2.GetImageRequest(dataset=self.dataset, image=image)
        )

    def watch(self, cursor: str = "") -> Iterator[vocabulary_pb2.WatchResponse]:
        """Changes to the counts, for ever. After an outage it carries on from the last one."""
        request = vocabulary_pb2.WatchRequest(dataset=self.dataset, cursor=cursor)

        def until_an_outage() -> Iterator[vocabulary_pb2.WatchResponse]:
            try:
                with natvocab_errors(self.server):
                    for change in self._vocabulary.Watch(request):
                        request.cursor = change.cursor
                        yield change
            except Busy:
                raise
            except Unavailable:
                time.sleep(0.2)

        def opened() -> Iterator[vocabulary_pb2.WatchResponse]:
            """A server that has no room refuses before the first change."""
            changes = until_an_outage()
            return chain(list(islice(changes, 1)), changes)

        while True:
            self._reach()
            yield from self._retried(opened)

    def snapshot(self) -> "Snapshot":
        """All that has been computed, at one moment. Call `wait` first to include the latest writes."""
        from natvocab.rpc.messages.snapshot import read_snapshot

        request = vocabulary_pb2.ExportRequest(dataset=self.dataset)
        return self._retried(
            lambda: read_snapshot(self._vocabulary.Export(request, timeout=STREAM_SECONDS), self.dataset)
        )

    def suggestion_round(self) -> suggestions_pb2.GetRoundResponse:
        """How far the embedder has come, and the images that it skipped."""
        return self._call(self._suggestions.GetRound, suggestions_pb2.GetRoundRequest(dataset=self.dataset))

    def suggestions(self, *, image: str = "") -> "pl.DataFrame":
        """The embedder's suggestions that stand now."""
        from natvocab.rpc.messages.suggestions import SUGGESTION_SCHEMA, as_table

        request = suggestions_pb2.ListSuggestionsRequest(dataset=self.dataset, image=image)
        pages = self._retried(
            lambda: list(self._suggestions.ListSuggestions(request, timeout=STREAM_SECONDS))
        )
        return as_table((one for page in pages for one in page.suggestions), SUGGESTION_SCHEMA)

    def store_round(
        self, basis: suggestions_pb2.Basis, suggestions: "pl.DataFrame", skipped: "pl.DataFrame"
    ) -> None:
        """For the embedder."""
        from natvocab.rpc.messages.tables import encode_table

        request = suggestions_pb2.StoreRoundRequest(
            dataset=self.dataset,
            basis=basis,
            suggestions=encode_table(suggestions),
            skipped=encode_table(skipped),
        )
        self._retried(lambda: self._suggestions.StoreRound(in_parts(request), timeout=STREAM_SECONDS))

    def analyze(self, analysis: str, **options: Any) -> "pl.DataFrame":
        """The table of an analysis in `natvocab.analysis.ANALYSES`. Any files are read here, and sent."""
        from natvocab.rpc.messages.analyses import encode_request
        from natvocab.rpc.messages.tables import decode_table

        request = encode_request(self.dataset, analysis, options)
        response = self._retried(lambda: self._vocabulary.Analyze(in_parts(request), timeout=STREAM_SECONDS))
        return decode_table(response.table)
