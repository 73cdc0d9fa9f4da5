"""A zero-shot model: training it, scoring patches against classes, and its file."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path

import numpy as np

from natvocab.arrays import Longs
from natvocab.errors import InputError
from natvocab.formats import Output
from natvocab.ontology import Ontology
from natvocab.settings import Method
from natvocab.vision.collection import CHUNK
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Features, Points, Vectors, unit
from natvocab.vision.zero_shot import methods
from natvocab.vision.zero_shot.classes import Class, Encoder, classes_of, prompted
from natvocab.vision.zero_shot.looks import Looks, look_weight, variety
from natvocab.vision.zero_shot.networks import Networks, networks_for, sentence_encoder

_FORMAT = "natvocab-zero-shot-1"
_DEFINING = ("image_digest", "patch_size", "look_digest", "text_digest")
_MOST_SCORES = 4_000_000  # at a time
# For an image-text model, all chosen by holding out Tiny ImageNet's seen classes.
_SHRINKAGE, _HANDICAP, _PAIRED_WEIGHT = 6, 0.03, 1.6
_ENOUGH_EXAMPLES = np.float32(15)  # for the whole handicap
_PLAIN_SCALE = 3  # brings plain cosines to the spread of centred and whitened ones
_FEW_CLASSES = 10  # with so many seen, their centre and spread count as much as the model's own
_LEAST_VARIETY = 10  # classes among the photos, for their mean to stand for photos in general
Rank = Callable[[Features], tuple[Longs, Vectors]]


@dataclass(frozen=True, kw_only=True)
class Card:
    """What a model was made from. `seen` are its classes' ids, and `handicap` comes off their scores.

    `cast` are the ids of classes whose points it learned under a broader one, and so are not unseen either.
    """

    method: Method
    image_model: str
    image_digest: str
    patch_size: int | None
    text_model: str
    text_digest: str
    seen: list[str]
    ancestors: list[str]
    handicap: float
    cast: list[str] = field(default_factory=list)
    look_model: str = ""  # the partner of an image-text model, if it had one
    look_digest: str = ""

    @property
    def reads_text(self) -> bool:
        """Whether one image-text model gave both the pictures' and the names' vectors."""
        return self.image_digest == self.text_digest


@dataclass(frozen=True)
class Tensors:
    """`projection` takes centred features to the space of comparison, and `lifting` takes class traits there.

    `seen_looks` are the seen classes' mean features there. DeViSE compares in the space of names, so it has
    only the first two. An image-text model needs no lifting. Its looks are in a space of their own, which
    `look_centre` and `look_projection` lead to, and are weighed by their `seen_counts`.
    """

    centre: Vectors
    projection: Vectors
    text_centre: Vectors | None = None
    lifting: Vectors | None = None
    seen_looks: Vectors | None = None
    seen_counts: Vectors | None = None
    look_centre: Vectors | None = None
    look_projection: Vectors | None = None


@dataclass(frozen=True)
class ZeroShotModel:
    card: Card
    tensors: Tensors

    def ranking(self, classes: Sequence[Class], encoder: Encoder, among: Features, *, top: int) -> Rank:
        """A function from patches to the places among `classes` of each one's `top` best, and their scores.

        `among` are those patches or a sample of them, from which an image-text model learns too.
        """
        if not classes:
            raise InputError("No class was given to choose from.\nName at least one.")
        if top < 1:
            raise InputError(f"The number of classes to list is {top}.\nAsk for 1 or more.")
        step = min(max(_MOST_SCORES // len(classes), 1), CHUNK)
        score = (
            self._by_name_and_look(classes, encoder, among[:: 1 + max(len(among) - 1, 0) // step])
            if self.card.reads_text
            else self._by_description(classes, encoder)
        )

        def rank(features: Features) -> tuple[Longs, Vectors]:
            best = np.empty((len(features), min(top, len(classes))), np.int64)
            best_scores = np.empty(best.shape, np.float32)
            for chunk in (slice(first, first + step) for first in range(0, len(features), step)):
                scores = score(features[chunk])
                best[chunk] = np.argsort(-scores, axis=1, kind="stable")[:, :top]
                best_scores[chunk] = np.take_along_axis(scores, best[chunk], axis=1)
            return best, best_scores

        return rank

    def networks(self, embedder: Embedder, text_model: str | None = None) -> Networks:
        """Those that it was trained with. `embedder` and `text_model` may be copies of them."""
        card = self.card
        name = embedder.weights.name if embedder.weights.digest == card.image_digest else card.image_model
        own = embedder.like(model=name, patch_size=card.patch_size)
        partner = (
            embedder.like(model=card.look_model, patch_size=card.patch_size) if card.look_model else None
        )
        networks = Networks(
            own, partner, own if card.reads_text else sentence_encoder(text_model or card.text_model)
        )
        self.check_fits(networks)
        return networks

    def check_fits(self, networks: Networks) -> None:
        card, given = self.card, _card(networks, self.card.method)
        if any(getattr(card, name) != getattr(given, name) for name in _DEFINING):
            names = dict.fromkeys(filter(None, (card.image_model, card.look_model, card.text_model)))
            patches = f"patches of {card.patch_size} pixels" if card.patch_size else "scaled patches"
            raise InputError(
                f"The zero-shot model was trained with other weights or patches: {', '.join(names)}, on "
                f"{patches}.\nUse those, or train it again."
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

    def _by_description(self, classes: Sequence[Class], encoder: Encoder) -> Callable[[Features], Vectors]:
        tensors = self.tensors
        handicaps = np.zeros(len(classes), np.float32)
        if tensors.text_centre is None or tensors.lifting is None or tensors.seen_looks is None:
            vectors = encoder.encode([described.name for described in classes])
        else:
            texts = encoder.encode([described.description for described in classes]) - tensors.text_centre
            vectors = methods.class_traits(classes, texts, self.card.ancestors) @ tensors.lifting
            places, rows = self._seen_among(classes)
            vectors[places], handicaps[places] = tensors.seen_looks[rows], self.card.handicap
            vectors = unit(vectors)
        return lambda photos: self._projected(photos) @ vectors.T - handicaps

    def _by_name_and_look(
        self, classes: Sequence[Class], encoder: Encoder, among: Features
    ) -> Callable[[Features], Vectors]:
        tensors, names = self.tensors, prompted(classes, encoder)
        is_paired, seen = bool(self.card.look_model), len(self.card.seen)
        trust = seen / (seen + _FEW_CLASSES)
        centre, adapted = tensors.look_centre, names
        if tensors.text_centre is not None:
            adapted = unit((names - tensors.text_centre) @ tensors.projection)
        elif variety(among.last_layer @ names.T) >= _LEAST_VARIETY:
            centre = _appearance(among, is_paired).mean(axis=0)
        places, rows = self._seen_among(classes)
        counts = np.zeros(len(classes), np.float32)
        if tensors.seen_counts is not None:
            counts[places] = tensors.seen_counts[rows]
        # A class with few examples gains little from its look, and so has little to give back.
        handicaps = self.card.handicap * np.minimum(look_weight(counts) / look_weight(_ENOUGH_EXAMPLES), 1)

        def by_name(photos: Features) -> Vectors:
            plain = _PLAIN_SCALE * (1 - trust) * unit(photos.last_layer) @ names.T
            return np.asarray(plain + trust * self._projected(photos) @ adapted.T - handicaps)

        if centre is None:
            return by_name

        def by_look(photos: Features) -> Vectors:
            centred = _appearance(photos, is_paired) - centre
            return _look(
                centred if tensors.look_projection is None else centred @ tensors.look_projection, is_paired
            )

        looks = Looks(np.zeros((len(classes), len(centre)), np.float32), counts)
        if tensors.seen_looks is not None:
            looks.sums[places] = tensors.seen_looks[rows] * counts[places, None]
        learned = looks.with_photos(by_look(among), by_name(among))
        return lambda photos: by_name(photos) + learned.fit(by_look(photos))

    def _projected(self, photos: Features) -> Vectors:
        return unit((unit(photos.last_layer) - self.tensors.centre) @ self.tensors.projection)

    def _seen_among(self, classes: Sequence[Class]) -> tuple[list[int], list[int]]:
        """The places of the seen classes among these, and their rows of the tensors."""
        seen = {key: row for row, key in enumerate(self.card.seen)}
        places = [place for place, described in enumerate(classes) if described.key in seen]
        return places, [seen[classes[place].key] for place in places]


def _appearance(photos: Features, is_paired: bool) -> Vectors:
    return np.hstack(photos.parts[: 1 + is_paired])


def _look(vectors: Vectors, is_paired: bool) -> Vectors:
    """A look counts for more beside a name when a second network has seen it."""
    return unit(vectors) * np.float32(_PAIRED_WEIGHT if is_paired else 1) ** 0.5


def untrained_model(embedder: Embedder) -> ZeroShotModel:
    """An image-text model as it comes."""
    if not embedder.reads_text:
        raise InputError(
            f"The model {embedder.weights.name} cannot read the classes' names.\n"
            "Use an image-text model, or give what `natvocab zero-shot train` wrote with --model."
        )
    identity = np.eye(embedder.widths[0], dtype=np.float32)
    return ZeroShotModel(
        _card(networks_for(embedder, "default"), "default"), Tensors(0 * identity[0], identity)
    )


def train_model(
    points: Points, ontology: Ontology, networks: Networks, method: Method = "default"
) -> ZeroShotModel:
    """`networks` gave the points their features; the model remembers them."""
    encoder = networks.encoder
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
    elif isinstance(encoder, Embedder):
        is_paired, counts = networks.partner is not None, np.bincount(label).astype(np.float32)
        appearance = _appearance(points.features, is_paired)
        appearance -= (look_centre := appearance.mean(axis=0))
        look_projection = methods.fit_whitening(appearance, label, _SHRINKAGE)
        tensors = Tensors(
            centre,
            methods.fit_whitening(inputs, label, _SHRINKAGE),
            text_centre=counts @ prompted(classes, encoder) / counts.sum(),
            seen_looks=methods.class_means(_look(appearance @ look_projection, is_paired), label),
            seen_counts=counts,
            look_centre=look_centre,
            look_projection=look_projection,
        )
        handicap = _HANDICAP * (_PAIRED_WEIGHT if is_paired else 1)
    else:
        texts = encoder.encode([described.description for described in classes])
        ancestors = sorted({ancestor for described in classes for ancestor in described.ancestors})
        traits = methods.class_traits(classes, texts - texts.mean(axis=0), ancestors)
        whitening = methods.fit_whitening(inputs, label)
        vectors = unit(inputs @ whitening)
        means = methods.class_means(vectors, label)
        tensors = Tensors(centre, whitening, texts.mean(axis=0), methods.fit_lifting(traits, means), means)
        handicap = methods.fit_handicap(vectors, label, points.image, traits)

    seen = [described.key for described in classes]
    card = replace(_card(networks, method), seen=seen, ancestors=ancestors, handicap=handicap)
    return ZeroShotModel(card, tensors)


def _card(networks: Networks, method: Method) -> Card:
    embedder, partner, encoder = networks
    return Card(
        method=method,
        image_model=embedder.weights.name,
        image_digest=embedder.weights.digest,
        patch_size=embedder.patch_size,
        text_model=encoder.weights.name,
        text_digest=encoder.weights.digest,
        seen=[],
        ancestors=[],
        handicap=0.0,
        look_model=partner.weights.name if partner else "",
        look_digest=partner.weights.digest if partner else "",
    )
