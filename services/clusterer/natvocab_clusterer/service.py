"""ClustererService."""

from collections.abc import Iterator

import grpc

from natvocab.cluster import cluster
from natvocab.pipeline import find_objects
from natvocab.rpc.messages.batches import decode_batch, encode_objects
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.recipes import Recipes
from natvocab.rpc.messages.submissions import as_corpus
from natvocab.rpc.messages.tables import as_fields
from natvocab.rpc.serving.server import RECIPES, SAMPLE
from natvocab.v1 import clusterer_pb2 as pb
from natvocab.v1.clusterer_pb2_grpc import ClustererServiceServicer


class Clusterer(ClustererServiceServicer):
    def __init__(self) -> None:
        self._recipes = Recipes()

    def warm(self) -> None:
        for recipe in RECIPES:
            self.Cluster(pb.ClusterRequest(submissions=SAMPLE, recipe=recipe), None)

    def Cluster(self, request: pb.ClusterRequest, context: object) -> pb.ClusterResponse:
        ontology, settings = self._recipes.open_sent(request.recipe)
        found = find_objects(as_corpus(request.submissions), ontology, settings)
        clusters: dict[tuple[str, int], list[pb.Member]] = {}
        keys = zip(found.table["image"].to_list(), found.objects.tolist(), strict=True)
        for key, member in zip(keys, as_fields(found.table, pb.Member), strict=True):
            clusters.setdefault(key, []).append(member)
        response = pb.ClusterResponse()
        for (image, _), members in clusters.items():
            response.clusters.add(image=image, members=members)
        return response

    def ClusterBatch(
        self, requests: Iterator[pb.ClusterBatchRequest], context: grpc.ServicerContext
    ) -> pb.ClusterBatchResponse:
        request = joined(requests)
        ontology, settings = self._recipes.open(request.recipe)
        marks, readings = decode_batch(request.marks, request.readings, ontology)
        return pb.ClusterBatchResponse(
            objects=encode_objects(cluster(marks, readings.candidates, ontology, settings))
        )
