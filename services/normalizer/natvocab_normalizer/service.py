"""NormalizerService."""

from collections.abc import Iterator
from itertools import pairwise

import grpc
import polars as pl

from natvocab.errors import InputError
from natvocab.normalize import Match, languages_of, normalize, normalize_marks
from natvocab.rpc.messages.batches import decode_marks, encode_readings
from natvocab.rpc.messages.parts import joined
from natvocab.rpc.messages.recipes import Recipes
from natvocab.rpc.messages.tables import as_fields
from natvocab.rpc.serving.server import RECIPES, TEXTS
from natvocab.settings import MAX_TEXT_LENGTH
from natvocab.v1 import normalizer_pb2 as pb
from natvocab.v1.normalizer_pb2_grpc import NormalizerServiceServicer

_MOST_TEXTS = 250_000  # the candidates of each take about 5 kB until they are sent


class Normalizer(NormalizerServiceServicer):
    def __init__(self) -> None:
        self._recipes = Recipes()

    def warm(self) -> None:
        for recipe in RECIPES:
            self.Normalize(pb.NormalizeRequest(texts=TEXTS, recipe=recipe), None)

    def Normalize(self, request: pb.NormalizeRequest, context: object) -> pb.NormalizeResponse:
        if len(request.texts) > _MOST_TEXTS:
            raise InputError(f"The request has over {_MOST_TEXTS:,} texts. Send less at once.")
        for index, text in enumerate(request.texts):
            if len(text) > MAX_TEXT_LENGTH:
                raise InputError(
                    f"Text {index} is over the limit of {MAX_TEXT_LENGTH:,} characters. Shorten it."
                )
        ontology, settings = self._recipes.open_sent(request.recipe)
        texts = pl.Series("text", request.texts, pl.String)
        alone = texts.to_frame().with_columns(
            image=pl.int_range(pl.len()).cast(pl.String), annotator=pl.lit("")
        )
        languages = languages_of(alone, ontology, settings.language).to_list()
        readings = normalize(texts.to_list(), ontology, settings, languages)
        slots = readings.candidates
        described = [ontology.column(name, slots.entity) for name in ("entity", "name", "gloss")]
        candidates = as_fields(pl.DataFrame([*described, pl.Series("penalty", slots.penalty)]), pb.Candidate)
        return pb.NormalizeResponse(
            readings=[
                pb.Reading(
                    text=request.texts[row],
                    language=languages[row],
                    phrase=readings.phrase[row],
                    head=readings.head[row],
                    modifiers=readings.modifiers[row],
                    match=Match(slots.match[row]).name.lower(),
                    candidates=candidates[start:stop],
                )
                for row, (start, stop) in enumerate(pairwise(slots.starts))
            ]
        )

    def NormalizeBatch(
        self, requests: Iterator[pb.NormalizeBatchRequest], context: grpc.ServicerContext
    ) -> pb.NormalizeBatchResponse:
        request = joined(requests)
        found = normalize_marks(decode_marks(request.marks), *self._recipes.open(request.recipe))
        return pb.NormalizeBatchResponse(readings=encode_readings(*found))
