"""PipelineService."""

import logging
from collections.abc import Iterator

import grpc
import polars as pl

from natvocab.disambiguate import EVIDENCE_SCHEMA, MEANING_SCHEMA, VERDICT_SCHEMA
from natvocab.marks import in_canonical_order
from natvocab.rpc.errors import Superseded
from natvocab.rpc.messages.batches import STAGE_SCHEMA
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.tables import decode_table, encode_table
from natvocab.v1 import pipeline_pb2 as pb
from natvocab.v1.pipeline_pb2_grpc import PipelineServiceServicer
from natvocab_vocab.metrics import count_computed
from natvocab_vocab.state import State, recipe_of
from natvocab_vocab.store import datasets
from natvocab_vocab.store.stream import contributions, ledger, tallies

log = logging.getLogger("natvocab.vocab")


class Pipeline(PipelineServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def ReadBatch(self, request: pb.ReadBatchRequest, context: grpc.ServicerContext) -> pb.ReadBatchResponse:
        with self._state.reading(request.dataset) as (connection, dataset):
            marks = ledger.marks_of(connection, dataset, ledger.find(connection, dataset, request.batch))
            recipe = recipe_of(connection, dataset.epoch, with_ontology=False)
        ordered = in_canonical_order(marks[STAGE_SCHEMA.names()])
        return pb.ReadBatchResponse(recipe=recipe, marks=encode_table(ordered))

    def ApplyBatch(
        self, requests: Iterator[pb.ApplyBatchRequest], context: grpc.ServicerContext
    ) -> pb.ApplyBatchResponse:
        request = joined(requests)
        marks = decode_table(request.marks, STAGE_SCHEMA)
        verdicts = decode_table(request.verdicts, VERDICT_SCHEMA)
        by_image = decode_table(request.evidence, {"image": pl.Int32(), **EVIDENCE_SCHEMA})
        new = tallies.contribution(marks["image"], verdicts, by_image)
        with self._state.writing_ahead(request.dataset, work="apply") as (connection, take_turn):
            dataset = datasets.find(connection, request.dataset)
            batch = ledger.find(connection, dataset, request.batch)
            change = contributions.replace(connection, dataset, batch, marks, verdicts, new)
            dataset = take_turn()
            ledger.find(connection, dataset, request.batch)  # another of its chains may have ended it
            contributions.add_up(connection, dataset, change)
            stale = tallies.stale_vertices(connection, dataset.epoch)
        count_computed(verdicts)
        # Other batches may have changed the evidence by now, so it goes with the revision of this read.
        with self._state.reading(request.dataset) as (connection, later):
            if later.epoch != dataset.epoch:
                raise Superseded("The batch is withdrawn.")
            evidence = tallies.evidence_for(connection, later.epoch, stale)
        return pb.ApplyBatchResponse(
            revision=later.revision, stale=encode_table(stale), evidence=encode_table(evidence)
        )

    def PublishBatch(
        self, requests: Iterator[pb.PublishBatchRequest], context: grpc.ServicerContext
    ) -> pb.PublishBatchResponse:
        request = joined(requests)
        stale = decode_table(request.stale, {"vertex": pl.Int64()})
        meanings = decode_table(request.meanings, MEANING_SCHEMA)
        with self._state.writing(request.dataset, work="publish") as (connection, dataset):
            batch = ledger.find(connection, dataset, request.batch)
            tallies.publish(connection, dataset, request.revision, stale, meanings)
            ledger.finish(connection, dataset, batch)
        self._state.announce(dataset)
        return pb.PublishBatchResponse()

    def FailBatch(self, request: pb.FailBatchRequest, context: grpc.ServicerContext) -> pb.FailBatchResponse:
        with self._state.writing(request.dataset) as (connection, dataset):
            ledger.fail(connection, dataset, ledger.find(connection, dataset, request.batch), request.cause)
        log.warning("A batch failed", extra={"dataset": request.dataset, "cause": request.cause})
        self._state.work.set()
        return pb.FailBatchResponse()
