"""A zero-shot model: training it, scoring patches against classes, and its file."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

import numpy as np

from natvocab.arrays import Longs
from natvocab.errors import InputError
from natvocab.formats import Output
from natvocab.ontology import Ontology
from natvocab.settings import Method
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Features, Points, Vectors, unit
from natvocab.vision.zero_shot import methods
from natvocab.vision.zero_shot.classes import Class, SentenceEncoder, classes_of

_FORMAT = "natvocab-zero-shot-1"
_CHUNK = 4_096


@dataclass(frozen=True, kw_only=True)
class Card:
    """What a model was made from. `seen` are its classes' ids, and `handicap` comes off their scores.

    `cast` are the ids of classes whose points it learned under a broader one, and so are not unseen either.
    """

    method: Method
    image_model: str
    image_digest: str
    patch_size: int
    text_model: str
    text_digest: str
    seen: list[str]
    ancestors: list[str]
    handicap: float
    cast: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tensors:
    """`projection` takes centred features to the space of comparison, and `lifting` takes class traits there.

    `seen_looks` are the seen classes' mean features there. DeViSE compares in the space of names, so it has
    only the first two.
    """

    centre: Vectors
    projection: Vectors
    text_centre: Vectors | None = None
    lifting: Vectors | None = None
    seen_looks: Vectors | None = None


@dataclass(frozen=True)
class ZeroShotModel:
    card: Card
    tensors: Tensors

    def rank(
        self, features: Features, classes: Sequence[Class], encoder: SentenceEncoder, *, top: int
    ) -> tuple[Longs, Vectors]:
        """For each patch, the places among `classes` of the `top` best, and their scores."""
        if not classes:
            raise InputError("No class was given to choose from.\nName at least one.")
        if top < 1:
            raise InputError(f"The number of classes to list is {top}.\nAsk for 1 or more.")
        vectors, handicaps = self._class_vectors(classes, encoder)
        best = np.empty((len(features), min(top, len(classes))), np.int64)
        best_scores = np.empty(best.shape, np.float32)
        for chunk in (slice(first, first + _CHUNK) for first in range(0, len(features), _CHUNK)):
            centred = unit(features[chunk].last_layer) - self.tensors.centre
            scores = unit(centred @ self.tensors.projection) @ vectors.T - handicaps
            best[chunk] = np.argsort(-scores, axis=1, kind="stable")[:, :top]
            best_scores[chunk] = np.take_along_axis(scores, best[chunk], axis=1)
        return best, best_scores

    def check_fits(self, embedder: Embedder, encoder: SentenceEncoder) -> None:
        card = self.card
        given = (embedder.weights.digest, embedder.patch_size, encoder.weights.digest)
        if given != (card.image_digest, card.patch_size, card.text_digest):
            raise InputError(
                f"The zero-shot model was trained with other weights or patches: {card.image_model} on "
                f"{card.patch_size} pixels, and {card.text_model}.\nUse those, or train it again."
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        from safetensors.numpy import save

        tensors = {
            name: np.ascontiguousarray(value)
            for name, value in vars(self.tensors).items()
            if value is not None
        }
        content = save(tensors, metadata={_FORMAT: json.dumps(asdict(self.card))})
        Output(Path(path).parent, "lasting").write({Path(path).name: content})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ZeroShotModel":
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(path, "numpy") as file:
                names = {tensor.name for tensor in fields(Tensors)} & set(file.keys())
                tensors = Tensors(**{name: file.get_tensor(name) for name in names})
                return cls(Card(**json.loads(file.metadata()[_FORMAT])), tensors)
        except (OSError, SafetensorError, KeyError, TypeError, ValueError):
            raise InputError(
                f"{path} is missing, or is not a zero-shot model.\n"
                "Give a file that `natvocab zero-shot train` wrote."
            ) from None

    def _class_vectors(self, classes: Sequence[Class], encoder: SentenceEncoder) -> tuple[Vectors, Vectors]:
        tensors = self.tensors
        handicaps = np.zeros(len(classes), np.float32)
        if tensors.text_centre is None or tensors.lifting is None or tensors.seen_looks is None:
            return encoder.encode([described.name for described in classes]), handicaps
        texts = encoder.encode([described.description for described in classes]) - tensors.text_centre
        vectors = methods.class_traits(classes, texts, self.card.ancestors) @ tensors.lifting
        seen = {key: row for row, key in enumerate(self.card.seen)}
        for place, described in enumerate(classes):
            if described.key in seen:
                vectors[place], handicaps[place] = tensors.seen_looks[seen[described.key]], self.card.handicap
        return unit(vectors), handicaps


def train_model(
    points: Points,
    ontology: Ontology,
    embedder: Embedder,
    encoder: SentenceEncoder,
    method: Method = "default",
) -> ZeroShotModel:
    """`embedder` is the one that gave the points their features; the model remembers it."""
    entities, label = np.unique(points.entity, return_inverse=True)
    if len(entities) < 2:
        raise InputError(
            f"Training needs points of at least two classes, and has {len(entities)}.\n"
            "Add annotations, hold fewer classes out, or use a vocabulary that covers them."
        )
    classes = classes_of(entities, ontology)
    inputs = unit(points.features.last_layer)
    centre = inputs.mean(axis=0)
    inputs -= centre
    ancestors: list[str] = []
    handicap = 0.0

    if method == "paper":
        names = encoder.encode([described.name for described in classes])
        tensors = Tensors(centre, methods.fit_projection(inputs, label, names))
    else:
        texts = encoder.encode([described.description for described in classes])
        ancestors = sorted({ancestor for described in classes for ancestor in described.ancestors})
        traits = methods.class_traits(classes, texts - texts.mean(axis=0), ancestors)
        whitening = methods.fit_whitening(inputs, label)
        vectors = unit(inputs @ whitening)
        means = methods.class_means(vectors, label)
        tensors = Tensors(centre, whitening, texts.mean(axis=0), methods.fit_lifting(traits, means), means)
        handicap = methods.fit_handicap(vectors, label, points.image, traits)

    card = Card(
        method=method,
        image_model=embedder.weights.name,
        image_digest=embedder.weights.digest,
        patch_size=embedder.patch_size,
        text_model=encoder.weights.name,
        text_digest=encoder.weights.digest,
        seen=[described.key for described in classes],
        ancestors=ancestors,
        handicap=handicap,
    )
    return ZeroShotModel(card, tensors)
