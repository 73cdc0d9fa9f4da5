"""VocabularyService."""

import re
import threading
from collections.abc import Callable, Iterator
from weakref import WeakValueDictionary

import grpc
import polars as pl

from natvocab.analysis.catalog import ANALYSES, find
from natvocab.analysis.display import as_csv
from natvocab.errors import InputError
from natvocab.output import Result
from natvocab.result.usage import MAY_BE_A_COMPOUND
from natvocab.rpc.messages.analyses import decode_options
from natvocab.rpc.messages.classes import encode_classes
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.recipes import encode_ontology
from natvocab.rpc.messages.snapshot import read_snapshot
from natvocab.rpc.messages.tables import as_fields, encode_table
from natvocab.settings import DEFAULT_ALPHA
from natvocab.v1 import vocabulary_pb2 as pb
from natvocab.v1.annotations_pb2 import Parked
from natvocab.v1.common_pb2 import Object, Point
from natvocab.v1.vocabulary_pb2_grpc import VocabularyServiceServicer
from natvocab.vocabulary import reduce_vocabulary
from natvocab_vocab.api.paging import Page
from natvocab_vocab.live import Live, cursor_of, reading
from natvocab_vocab.state import State, recipe_of
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.stream import ledger, snapshots, strings, totals

_CELLS_PER_POINT = 50  # an analysis takes as much memory for a point as for this many cells of attributes
_KEPT_SECONDS = 120  # a result holds every mark of its dataset, so it is not kept for long
_CURSOR = re.compile(r"(?P<epoch>[0-9]{1,18})\.(?P<revision>[0-9]{1,18})")


class Vocabulary(VocabularyServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state
        self._latest = LatestResult()
        self._watching: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def GetVocabulary(
        self, request: pb.GetVocabularyRequest, context: grpc.ServicerContext
    ) -> pb.GetVocabularyResponse:
        vocabulary, cursor = self._vocabulary(request.dataset)
        return pb.GetVocabularyResponse(terms=as_fields(vocabulary, pb.Term), cursor=cursor)

    def Reduce(self, request: pb.ReduceRequest, context: grpc.ServicerContext) -> pb.ReduceResponse:
        vocabulary, _ = self._vocabulary(request.dataset)
        alpha = request.alpha if request.HasField("alpha") else DEFAULT_ALPHA
        reduced = reduce_vocabulary(vocabulary, size=request.size, alpha=alpha)
        terms = as_fields(reduced.table, pb.Term)
        return pb.ReduceResponse(terms=terms, coverage=reduced.coverage, specificity=reduced.specificity)

    def GetImage(self, request: pb.GetImageRequest, context: grpc.ServicerContext) -> pb.GetImageResponse:
        with reading(self._state, request.dataset) as live:
            result = live.result(*snapshots.one_image(live.connection, live.dataset, request.image))
        return pb.GetImageResponse(
            points=as_fields(result.points, Point), objects=as_fields(result.objects, Object)
        )

    def Watch(self, request: pb.WatchRequest, context: grpc.ServicerContext) -> Iterator[pb.WatchResponse]:
        cursor, sent = request.cursor, None
        if cursor and not _CURSOR.fullmatch(cursor):
            raise InputError("The cursor is malformed. Use one from Watch or GetVocabulary, or none.")
        # A change wakes all of a dataset's watchers at once. With this lock they share one connection.
        one_at_a_time = self._watching.setdefault(request.dataset, threading.Lock())
        for _ in self._state.changes.wakeups(request.dataset, context):
            with one_at_a_time, self._state.reading(request.dataset) as (connection, dataset):
                if cursor == cursor_of(dataset):
                    continue
                change, sent = _change(Live(self._state, connection, dataset), cursor, sent)
            cursor = change.cursor
            if change.reset or change.counts:
                yield change

    def Export(self, request: pb.ExportRequest, context: grpc.ServicerContext) -> Iterator[pb.ExportResponse]:
        with self._state.streaming(request.dataset) as (connection, dataset):
            live = Live(self._state, connection, dataset)
            recipe = recipe_of(connection, dataset.served, with_ontology=True)
            if live.ontology is not live.computed_with:
                recipe.ontology.CopyFrom(encode_ontology(live.ontology))
                recipe.ontology_digest = live.ontology.digest
            yield pb.ExportResponse(
                recipe=recipe,
                meanings=encode_table(
                    snapshots.meanings(connection, dataset, live.computed_with, live.settings)
                ),
                overrides=encode_table(live.overrides.as_table()) if live.overrides else None,
                classes=encode_classes(live.classes) if live.classes else None,
                parked=Parked(**ledger.parked(connection, dataset)),
            )
            for marks, verdicts in snapshots.every_image(connection, dataset):
                yield pb.ExportResponse(marks=encode_table(marks), verdicts=encode_table(verdicts))
            for page in snapshots.unmarked_images(connection, dataset):
                yield pb.ExportResponse(empty_images=encode_table(page))

    def ListAnalyses(
        self, request: pb.ListAnalysesRequest, context: grpc.ServicerContext
    ) -> pb.ListAnalysesResponse:
        fields = pb.Analysis.DESCRIPTOR.fields_by_name
        listed, token = Page(request, (-1,)).take(
            ((place,), pb.Analysis(**{name: getattr(one, name) for name in fields}))
            for place, one in enumerate(ANALYSES.values())
        )
        return pb.ListAnalysesResponse(analyses=listed, next_page_token=token)

    def Analyze(
        self, request_iterator: Iterator[pb.AnalyzeRequest], context: grpc.ServicerContext
    ) -> pb.AnalyzeResponse:
        request = joined(request_iterator)
        analysis, options = find(request.analysis), decode_options(request)
        analysis.check(options)
        with self._state.reading(request.dataset) as (connection, dataset):
            parked = Parked(**ledger.parked(connection, dataset))
        table = analysis.run(self.result(request.dataset, context), options)
        if not request.csv:
            return pb.AnalyzeResponse(table=encode_table(table), parked=parked)
        return pb.AnalyzeResponse(csv=as_csv(table).decode(), parked=parked)

    def result(self, name: str, context: grpc.ServicerContext) -> Result:
        """Every point of a dataset, as `export` has them."""
        with self._state.reading(name) as (_, dataset):
            pass
        return self._latest.of(dataset, lambda: self._result(name, context))

    def _result(self, name: str, context: grpc.ServicerContext) -> Result:
        with self._state.reading(name) as (connection, dataset):
            points = ledger.status(connection, dataset)["points"]
            names = totals.attribute_count(connection, dataset)
        # Running out of disk or memory would take this replica down, then each that the client tries next.
        most = self._state.limits.analysis_points * _CELLS_PER_POINT // max(_CELLS_PER_POINT, names * 2)
        if points > most:
            raise InputError(
                f"The dataset has {points:,} points, and the server analyses at most {most:,}.\n"
                "Export it and analyse the folder, or raise the server's NATVOCAB_ANALYSIS_POINTS."
            )
        return read_snapshot(self.Export(pb.ExportRequest(dataset=name), context)).result()

    def _vocabulary(self, name: str) -> tuple[pl.DataFrame, str]:
        with reading(self._state, name) as live:
            return live.vocabulary(), cursor_of(live.dataset)


def _change(live: Live, cursor: str, sent: pl.DataFrame | None) -> tuple[pb.WatchResponse, pl.DataFrame]:
    """What changed since the cursor, and the counts to pass as `sent` next time."""
    dataset, seen = live.dataset, _CURSOR.fullmatch(cursor)
    changed, now = None, _named(live, live.counts())
    if seen and int(seen["epoch"]) == dataset.served and int(seen["revision"]) <= dataset.revision:
        if sent is None:
            changed = _stored_change(live, int(seen["revision"]))
        else:
            gone = sent.join(now, on="entity", how="anti").with_columns(points=pl.lit(0, pl.Int64))
            changed = now.join(sent, on=now.columns, how="anti").vstack(gone).sort("entity")
    counts = as_fields(now if changed is None else changed, pb.Count)
    return pb.WatchResponse(counts=counts, reset=changed is None, cursor=cursor_of(dataset)), now


def _stored_change(live: Live, after: int) -> pl.DataFrame | None:
    """The store knows which counts changed, but not what decisions or compounds moved. With those, None."""
    if live.decisions or len(live.tallies.filter(MAY_BE_A_COMPOUND)):
        return None
    counts = snapshots.entity_counts(live.connection, live.dataset, after=after)
    return None if strings.LOST_COMPOUND in counts["entity"] else _named(live, counts)


def _named(live: Live, counts: pl.DataFrame) -> pl.DataFrame:
    return counts.with_columns(live.used.column("name", live.used.rows(counts["entity"])))


class LatestResult:
    """The result last analysed, since one analysis is usually followed by more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Dataset, Result] = {}
        self._expiry = threading.Timer(0, self._kept.clear)

    def of(self, dataset: Dataset, read: Callable[[], Result]) -> Result:
        """A dataset's row changes with every write and every step of computing, so it serves as the key."""
        with self._lock:
            if (result := self._kept.get(dataset)) is None:
                self._kept.clear()
                result = read()
                self._kept = {dataset: result}
            self._expiry.cancel()
            self._expiry = threading.Timer(_KEPT_SECONDS, self._kept.clear)
            self._expiry.daemon = True
            self._expiry.start()
            return result
