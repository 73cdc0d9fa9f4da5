"""EmbedderService."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import grpc
import numpy as np
import polars as pl

from natvocab.cluster.names import usual_extents
from natvocab.errors import InputError
from natvocab.marks import BOX, MARK_SCHEMA
from natvocab.rpc.client import Client
from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.messages.recipes import Recipes
from natvocab.rpc.messages.records import as_message
from natvocab.settings import MAX_TEXT_LENGTH, Method
from natvocab.submissions.rules import check_marks, settle_geometry
from natvocab.v1 import embedder_pb2 as pb
from natvocab.v1.common_pb2 import Recipe
from natvocab.v1.embedder_pb2_grpc import EmbedderServiceServicer
from natvocab.vision.features import Embeddings, Points
from natvocab.vision.pairing import partner_of
from natvocab.vision.zero_shot.classes import classes_named
from natvocab_embedder.datasets import FittedDataset, FittedDatasets
from natvocab_embedder.models import Models

Answer = TypeVar("Answer", pb.Embedding, pb.Refinement, pb.Ranking, pb.Neighbours)

_MOST_PATCHES = _MOST_CLASSES = 1_000
_USUAL_TOP, _MOST_TOP = 5, 100
_STALE_SECONDS = 30
_NO_IMAGE = -1


class EmbedderServicer(EmbedderServiceServicer):
    def __init__(self, models: Models, datasets: FittedDatasets, *, vocab: Client, precision: float) -> None:
        self._models, self._datasets = models, datasets
        self._vocab, self._precision = vocab, precision
        self._recipes = Recipes()

    def Embed(self, request: pb.EmbedRequest, context: grpc.ServicerContext) -> pb.EmbedResponse:
        embedded = self._embed(_decode_patches(request.patches), "default")
        answers = (pb.Embedding(values=row) for row in embedded.features[embedded.found].last_layer.tolist())
        return pb.EmbedResponse(
            embeddings=_with_errors(answers, embedded, pb.Embedding),
            model=self._models.for_method("default").weights.name,
        )

    def Refine(self, request: pb.RefineRequest, context: grpc.ServicerContext) -> pb.RefineResponse:
        patches, fitted = _decode_patches(request.patches), self._fitted(request.dataset).refining
        entity = fitted.ontology.rows(pl.Series(list(request.entities), dtype=pl.String))
        if len(entity) != len(patches) or (entity < 0).any():
            raise InputError("Give one entity for each patch, as an id from the dataset's ontology.")
        embedder, extent = self._models.for_method(fitted.method), usual_extents(entity, fitted.ontology)
        embedded = self._models.embed(
            patches.with_columns(extent=extent), embedder, partner_of(embedder, fitted.method)
        )
        points = Points(embedded.features, entity, np.full(len(entity), _NO_IMAGE, np.int32))
        precision = request.precision if request.HasField("precision") else self._precision
        found = fitted.refiner.suggest(points.at(embedded.found), precision=precision)
        kind = found["suggested"].to_numpy()
        named = found.with_columns(
            fitted.ontology.column("name", kind), suggested=fitted.ontology.column("entity", kind)
        )
        answers = (pb.Refinement(**row) for row in named.iter_rows(named=True))
        return pb.RefineResponse(refinements=_with_errors(answers, embedded, pb.Refinement))

    def Classify(self, request: pb.ClassifyRequest, context: grpc.ServicerContext) -> pb.ClassifyResponse:
        patches, top = _decode_patches(request.patches), _top(request.top)
        if len(request.classes) > _MOST_CLASSES or any(
            len(name) > MAX_TEXT_LENGTH for name in request.classes
        ):
            raise InputError(
                f"Give at most {_MOST_CLASSES:,} classes, of {MAX_TEXT_LENGTH:,} characters each."
            )
        if model := self._models.zero_shot:
            recipe = self._client(request.dataset).dataset_info().recipe
            ontology = self._recipes.ontology(as_message(Recipe, recipe))
        else:
            fitted = self._fitted(request.dataset)
            model, ontology = fitted.zero_shot, fitted.result.ontology
        classes = classes_named(request.classes or model.card.seen, ontology)
        embedder, partner, encoder = self._models.networks_of(model)
        embedded = self._models.embed(patches, embedder, partner)
        features = embedded.features[embedded.found]
        best, scores = model.ranking(classes, encoder, features, top=top)(features)
        answers = (
            pb.Ranking(
                classes=[
                    pb.RankedClass(key=classes[at].key, name=classes[at].name, score=score)
                    for at, score in pairs
                ]
            )
            for pairs in map(zip, best.tolist(), scores.tolist())
        )
        return pb.ClassifyResponse(rankings=_with_errors(answers, embedded, pb.Ranking))

    def Similar(self, request: pb.SimilarRequest, context: grpc.ServicerContext) -> pb.SimilarResponse:
        patches, top = _decode_patches(request.patches), _top(request.top)
        fitted = self._fitted(request.dataset)
        embedded, collection = self._embed(patches, fitted.refining.method), fitted.collection

        def neighbours(rows: np.ndarray, similarity: np.ndarray) -> pb.Neighbours:
            labels = (
                fitted.result.ontology.column(name, collection.entity[rows]) for name in ("entity", "name")
            )
            table = collection.marks.select("id", "image")[rows].with_columns(*labels, similarity=similarity)
            return pb.Neighbours(points=[pb.Neighbour(**row) for row in table.iter_rows(named=True)])

        found = collection.most_similar(embedded.features[embedded.found], collection.entity >= 0, top=top)
        answers = map(neighbours, *found)
        return pb.SimilarResponse(neighbours=_with_errors(answers, embedded, pb.Neighbours))

    def _embed(self, patches: pl.DataFrame, method: Method) -> Embeddings:
        return self._models.embed(patches, self._models.for_method(method))

    def _client(self, dataset: str) -> Client:
        return self._vocab.of(dataset or DEFAULT_DATASET)

    def _fitted(self, dataset: str) -> FittedDataset:
        return self._datasets.recent(self._client(dataset), seconds=_STALE_SECONDS)


def _decode_patches(patches: Sequence[pb.Patch]) -> pl.DataFrame:
    """A patch's coordinates are checked as a mark's are."""
    if not 1 <= len(patches) <= _MOST_PATCHES:
        raise InputError(
            f"The request has {len(patches):,} patches. Send from 1 to {_MOST_PATCHES:,} at once."
        )
    given = ({field.name: value for field, value in patch.ListFields()} for patch in patches)
    marks = pl.DataFrame(
        [{"image": "-", "annotator": "-", "text": "", **row} for row in given], schema=MARK_SCHEMA
    )
    if len(problems := check_marks(marks)):
        index, cause = problems.row(0)
        raise InputError(f"Patch {index}: {cause}")
    return settle_geometry(marks).select("image_uri", "x", "y", *BOX, extent=pl.lit(None, pl.Float32))


def _top(asked: int) -> int:
    if not 0 <= asked <= _MOST_TOP:
        raise InputError(f"The top is {asked}. Ask for 1 to {_MOST_TOP}.")
    return asked or _USUAL_TOP


def _with_errors(answers: Iterator[Answer], embedded: Embeddings, kind: type[Answer]) -> list[Answer]:
    """`answers` are for the patches that were found, in order."""
    return [next(answers) if cause is None else kind(error=cause) for cause in embedded.problems["cause"]]
