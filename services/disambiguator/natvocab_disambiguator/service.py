"""DisambiguatorService."""

from collections.abc import Iterator

import grpc

from natvocab.disambiguate import EVIDENCE_SCHEMA, resolve, weigh
from natvocab.parts import Parts
from natvocab.pipeline import find_meanings
from natvocab.result import Tables
from natvocab.rpc.messages.batches import decode_batch, decode_objects
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.recipes import Recipes
from natvocab.rpc.messages.submissions import as_corpus
from natvocab.rpc.messages.tables import as_fields, decode_table, encode_table
from natvocab.rpc.serving.server import RECIPES, SAMPLE
from natvocab.v1 import disambiguator_pb2 as pb
from natvocab.v1.common_pb2 import Object, Point
from natvocab.v1.disambiguator_pb2_grpc import DisambiguatorServiceServicer


class Disambiguator(DisambiguatorServiceServicer):
    def __init__(self) -> None:
        self._recipes = Recipes()

    def warm(self) -> None:
        for recipe in RECIPES:
            self.Disambiguate(pb.DisambiguateRequest(submissions=SAMPLE, recipe=recipe), None)

    def Disambiguate(self, request: pb.DisambiguateRequest, context: object) -> pb.DisambiguateResponse:
        ontology, settings = self._recipes.open_sent(request.recipe)
        marks, verdicts, meanings = find_meanings(Parts([as_corpus(request.submissions)]), ontology, settings)
        result = Tables(marks, verdicts, meanings, ontology=ontology, settings=settings)
        return pb.DisambiguateResponse(
            points=as_fields(result.points, Point), objects=as_fields(result.objects, Object)
        )

    def WeighBatch(
        self, requests: Iterator[pb.WeighBatchRequest], context: grpc.ServicerContext
    ) -> pb.WeighBatchResponse:
        request = joined(requests)
        ontology, settings = self._recipes.open(request.recipe)
        marks, readings = decode_batch(request.marks, request.readings, ontology)
        objects = decode_objects(request.objects, marks)
        weighing = weigh(marks, objects, readings, ontology, settings)
        return pb.WeighBatchResponse(
            verdicts=encode_table(weighing.verdicts), evidence=encode_table(weighing.evidence(by_image=True))
        )

    def ResolveBatch(
        self, requests: Iterator[pb.ResolveBatchRequest], context: grpc.ServicerContext
    ) -> pb.ResolveBatchResponse:
        request = joined(requests)
        evidence = decode_table(request.evidence, EVIDENCE_SCHEMA)
        return pb.ResolveBatchResponse(
            meanings=encode_table(resolve(evidence, *self._recipes.open(request.recipe)))
        )
