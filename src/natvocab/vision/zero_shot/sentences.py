"""Sentence vectors for the names of classes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from natvocab.vision.defaults import TEXT_MODEL
from natvocab.vision.extra import require_extra
from natvocab.vision.features import Vectors, unit
from natvocab.vision.weights import find_weights

_BATCH = 64
_MAX_TOKENS = 64


class SentenceEncoder:
    """The mean of a text's token vectors, as sentence-transformers' models are trained to give."""

    def __init__(self, model: str = TEXT_MODEL) -> None:
        require_extra()
        self.weights = find_weights(model)

    def encode(self, texts: Sequence[str]) -> Vectors:
        tokenizer, model = self._loaded
        sums = []
        for first in range(0, len(texts), _BATCH):
            batch = list(texts[first : first + _BATCH])
            tokens = tokenizer(
                batch, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
            )
            states = model(**tokens).last_hidden_state
            sums.append((states * tokens["attention_mask"][..., None]).sum(1).numpy())
        return unit(np.concatenate(sums))

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from natvocab.vision.loading import load_model, load_tokenizer

        return load_tokenizer(self.weights), load_model(self.weights).requires_grad_(False)
