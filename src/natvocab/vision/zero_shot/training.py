"""Training either method on labelled points."""

import numpy as np

from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.settings import Method
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import unit
from natvocab.vision.points import Points
from natvocab.vision.zero_shot import devise, prototypes
from natvocab.vision.zero_shot.classes import classes_of
from natvocab.vision.zero_shot.model import Card, Tensors, ZeroShotModel
from natvocab.vision.zero_shot.sentences import SentenceEncoder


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
        tensors = Tensors(centre, devise.fit_projection(inputs, label, names))
    else:
        texts = encoder.encode([described.description for described in classes])
        ancestors = sorted({ancestor for described in classes for ancestor in described.ancestors})
        traits = prototypes.class_traits(classes, texts - texts.mean(axis=0), ancestors)
        whitening = prototypes.fit_whitening(inputs, label)
        looks = unit(inputs @ whitening)
        means = prototypes.class_means(looks, label)
        tensors = Tensors(centre, whitening, texts.mean(axis=0), prototypes.fit_lifting(traits, means), means)
        handicap = prototypes.fit_handicap(looks, label, points.image, traits)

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
