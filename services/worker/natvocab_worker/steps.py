"""The steps of a chain. Each makes one call, from the outputs of earlier steps, and may be repeated."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from natvocab.errors import InputError
from natvocab.rpc.channels import BATCH_HEADER, natvocab_errors, open_channel
from natvocab.rpc.errors import NotFound, ServerBug, Superseded
from natvocab.rpc.messages.parts import in_parts
from natvocab.rpc.security.credentials import Credentials
from natvocab.v1.clusterer_pb2 import ClusterBatchRequest, ClusterBatchResponse
from natvocab.v1.clusterer_pb2_grpc import ClustererServiceStub
from natvocab.v1.datasets_pb2 import GetDatasetRequest
from natvocab.v1.datasets_pb2_grpc import DatasetsServiceStub
from natvocab.v1.disambiguator_pb2 import ResolveBatchRequest, WeighBatchRequest, WeighBatchResponse
from natvocab.v1.disambiguator_pb2_grpc import DisambiguatorServiceStub
from natvocab.v1.normalizer_pb2 import NormalizeBatchRequest, NormalizeBatchResponse
from natvocab.v1.normalizer_pb2_grpc import NormalizerServiceStub
from natvocab.v1.pipeline_pb2 import (
    ApplyBatchRequest,
    ApplyBatchResponse,
    FailBatchRequest,
    PublishBatchRequest,
    ReadBatchRequest,
    ReadBatchResponse,
)
from natvocab.v1.pipeline_pb2_grpc import PipelineServiceStub

M = TypeVar("M", bound=Message)
StageRequest = NormalizeBatchRequest | ClusterBatchRequest | WeighBatchRequest | ResolveBatchRequest

_CALL_SECONDS = 120
# An error in these steps parks an image. One in a later step is about the corpus, so parking would not help.
_ABOUT_THE_IMAGES = ("read", "normalize", "cluster", "weigh", "apply")


class Services:
    def __init__(self, addresses: Mapping[str, str], credentials: Credentials | None = None) -> None:
        self.channels = {
            service: open_channel(address, credentials) for service, address in addresses.items()
        }
        self.pipeline = PipelineServiceStub(self.channels["vocab"])
        self.datasets = DatasetsServiceStub(self.channels["vocab"])
        self.normalizer = NormalizerServiceStub(self.channels["normalizer"])
        self.clusterer = ClustererServiceStub(self.channels["clusterer"])
        self.disambiguator = DisambiguatorServiceStub(self.channels["disambiguator"])

    def close(self) -> None:
        for channel in self.channels.values():
            channel.close()


@dataclass(frozen=True)
class Chain:
    """`earlier` gives a step's output by its name, or None if that is lost."""

    services: Services
    dataset: str
    batch: str
    earlier: Callable[[str], bytes | None]

    def run(self, step: str) -> bytes:
        """The step's output. Raises Superseded when the chain has no reason to go on."""
        try:
            with natvocab_errors(f"the service of the step {step!r}"):
                output: Message = getattr(self, step)()
        except NotFound:
            raise Superseded("The dataset was deleted.") from None
        except (InputError, ServerBug) as error:
            if step not in _ABOUT_THE_IMAGES:
                raise
            failure = FailBatchRequest(
                dataset=self.dataset, batch=self.batch, cause=f"In the step {step}: {error}"
            )
            with natvocab_errors("the vocab service"):
                self._call(self.services.pipeline.FailBatch, failure)
            raise Superseded("The batch was split or parked.") from error
        return output.SerializeToString()

    def read(self) -> Message:
        return self._call(
            self.services.pipeline.ReadBatch, ReadBatchRequest(dataset=self.dataset, batch=self.batch)
        )

    def normalize(self) -> Message:
        read = self._output("read", ReadBatchResponse)
        request = NormalizeBatchRequest(recipe=read.recipe, marks=read.marks)
        return self._stage(self.services.normalizer.NormalizeBatch, request)

    def cluster(self) -> Message:
        read, normalized = (
            self._output("read", ReadBatchResponse),
            self._output("normalize", NormalizeBatchResponse),
        )
        request = ClusterBatchRequest(recipe=read.recipe, marks=read.marks, readings=normalized.readings)
        return self._stage(self.services.clusterer.ClusterBatch, request)

    def weigh(self) -> Message:
        read = self._output("read", ReadBatchResponse)
        request = WeighBatchRequest(
            recipe=read.recipe,
            marks=read.marks,
            readings=self._output("normalize", NormalizeBatchResponse).readings,
            objects=self._output("cluster", ClusterBatchResponse).objects,
        )
        return self._stage(self.services.disambiguator.WeighBatch, request)

    def apply(self) -> Message:
        read, weighed = self._output("read", ReadBatchResponse), self._output("weigh", WeighBatchResponse)
        request = ApplyBatchRequest(
            dataset=self.dataset,
            batch=self.batch,
            marks=read.marks,
            verdicts=weighed.verdicts,
            evidence=weighed.evidence,
        )
        return self._call(self.services.pipeline.ApplyBatch, in_parts(request))

    def resolve(self) -> Message:
        """Gives the whole of `publish`'s request, so a repeated `apply` cannot give it another revision."""
        read, applied = self._output("read", ReadBatchResponse), self._output("apply", ApplyBatchResponse)
        request = ResolveBatchRequest(recipe=read.recipe, evidence=applied.evidence)
        meanings = self._stage(self.services.disambiguator.ResolveBatch, request).meanings
        return PublishBatchRequest(
            dataset=self.dataset,
            batch=self.batch,
            revision=applied.revision,
            stale=applied.stale,
            meanings=meanings,
        )

    def publish(self) -> Message:
        return self._call(
            self.services.pipeline.PublishBatch, in_parts(self._output("resolve", PublishBatchRequest))
        )

    def _output(self, step: str, kind: type[M]) -> M:
        if (data := self.earlier(step)) is None:
            raise Superseded(
                f"The output of the step {step!r} is gone. The batch will be sent again if need be."
            )
        return kind.FromString(data)

    def _stage(self, method: "grpc.StreamUnaryMultiCallable[Any, M]", request: StageRequest) -> M:
        """Supplies the ontology's entries if the service does not know its digest."""
        try:
            with natvocab_errors(f"the service that takes {type(request).__name__}"):
                return self._call(method, in_parts(request))
        except NotFound:
            dataset = self._call(
                self.services.datasets.GetDataset, GetDatasetRequest(dataset=self.dataset)
            ).dataset
        if dataset.recipe.ontology_digest != request.recipe.ontology_digest:
            raise Superseded("The dataset has a new ontology.")
        request.recipe.ontology.CopyFrom(dataset.recipe.ontology)
        return self._call(method, in_parts(request))

    def _call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[Any, M] | grpc.StreamUnaryMultiCallable[Any, M]",
        request: Any,
    ) -> M:
        return method(request, timeout=_CALL_SECONDS, metadata=((BATCH_HEADER, self.batch),))
