"""The pretrained networks behind a zero-shot model."""

from functools import lru_cache
from typing import NamedTuple

from natvocab.settings import Method
from natvocab.vision import TEXT_MODEL
from natvocab.vision.embedder import Embedder
from natvocab.vision.pairing import partner_of
from natvocab.vision.zero_shot.classes import Encoder, SentenceEncoder

sentence_encoder = lru_cache(maxsize=2)(SentenceEncoder)


class Networks(NamedTuple):
    """`embedder` and any `partner` look at patches, and `encoder` reads classes."""

    embedder: Embedder
    partner: Embedder | None
    encoder: Encoder


def networks_for(embedder: Embedder, method: Method, text_model: str | None = None) -> Networks:
    """An image-text model reads for itself, except in the paper's method."""
    embedder = embedder.for_method(method)
    if embedder.reads_text and method != "paper":
        return Networks(embedder, partner_of(embedder), embedder)
    return Networks(embedder, None, sentence_encoder(text_model or TEXT_MODEL))
