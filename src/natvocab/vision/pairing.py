"""The default image-text model knows what things are called. A second network tells look-alikes apart."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from natvocab.settings import Method
from natvocab.vision import IMAGE_MODELS, LOOK_MODEL
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Embeddings, Features

Embed = Callable[[pl.DataFrame], Embeddings]


def partner_of(embedder: Embedder, method: Method = "default") -> Embedder | None:
    """A model that the user chose works alone."""
    if method == "paper" or embedder.weights.name != IMAGE_MODELS["default"]:
        return None
    return embedder.like(model=LOOK_MODEL, patch_size=embedder.patch_size)


def paired(embedder: Embedder, partner: Embedder | None, **options: Any) -> Embed:
    """`Embedder.embed` with these options, but with the partner's last layer as the features' middle part."""
    if partner is None:
        return partial(embedder.embed, **options)

    def embed(marks: pl.DataFrame) -> Embeddings:
        shared: dict[str, Any] = {"contents": {}, **options}  # so that the partner reads no image again
        ours, theirs = embedder.embed(marks, beside=partner, **shared), partner.embed(marks, **shared)
        (last, _, colours), looks = embedder.widths, partner.widths[0]
        vectors = ours.features.vectors
        joined = np.hstack([vectors[:, :last], theirs.features.vectors[:, :looks], vectors[:, -colours:]])
        return Embeddings(Features(joined, (last, looks, colours)), ours.problems.update(theirs.problems))

    return embed
