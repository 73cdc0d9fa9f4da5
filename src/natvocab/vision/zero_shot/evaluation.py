"""NV Table 3: hit@k on classes that training never saw."""

import numpy as np
import polars as pl

from natvocab.arrays import Flags, Ints
from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.settings import Method
from natvocab.vision.features import Points
from natvocab.vision.zero_shot.classes import Encoder, classes_of
from natvocab.vision.zero_shot.model import ZeroShotModel, train_model
from natvocab.vision.zero_shot.networks import Networks
from natvocab.vocabulary import nearest_classes

KS = (1, 2, 5, 10)


def evaluate_model(
    model: ZeroShotModel,
    points: Points,
    ontology: Ontology,
    encoder: Encoder,
    rivals: Ints | None = None,
) -> pl.DataFrame:
    """Score the points of classes that the model has not seen: among those alone, and beside `rivals`.

    The rivals are by default the classes that it has seen. Each class counts the same, whatever its size.
    """
    seen = ontology.rows(pl.Series(model.card.seen))
    tested = points.at(~np.isin(points.entity, seen))
    unseen, label = np.unique(tested.entity, return_inverse=True)
    if not len(unseen):
        raise InputError(
            "No point has a class that is unseen in training.\n"
            "Hold annotated classes out with --unseen, or give annotations of other classes."
        )
    rivals = seen[seen >= 0] if rivals is None else rivals
    rows = []
    for among, entities in (("unseen", unseen), ("unseen and seen", np.union1d(unseen, rivals))):
        rank = model.ranking(classes_of(entities, ontology), encoder, tested.features, top=max(KS))
        best, _ = rank(tested.features)
        is_hit = entities[best] == tested.entity[:, None]
        hits = {
            f"hit@{k}": np.mean(np.bincount(label, is_hit[:, :k].any(axis=1)) / np.bincount(label))
            for k in KS
        }
        rows.append({"among": among, "classes": len(entities), "points": len(label), **hits})
    return pl.DataFrame(rows).with_columns(pl.col(pl.Float64).round(4))


def compare_labels(
    points: Points,
    ontology: Ontology,
    networks: Networks,
    *,
    method: Method = "default",
    unseen: Ints | None = None,
    vocabulary: Ints | None = None,
) -> pl.DataFrame:
    """Train without the `unseen` classes (every fourth, by default), and test on them in other images.

    With a `vocabulary`, only points at or below its classes count, and a second model learns the same points
    under those classes. Both then meet the vocabulary's classes as rivals.
    """
    labellings, rivals = {"specific": points.entity}, None
    if vocabulary is not None:
        cast = cast_to(vocabulary, points.entity, ontology)
        points, cast = points.at(cast >= 0), cast[cast >= 0]
        labellings, rivals = {"specific": points.entity, "cast": cast}, np.unique(cast)
    if unseen is None:
        annotated = np.unique(points.entity)
        unseen = ontology.rows(ontology.column("entity", annotated).sort().gather_every(4))

    is_unseen = np.isin(points.entity, unseen)
    can_train = ~np.any([np.isin(labels, unseen) for labels in labellings.values()], axis=0)
    in_test = _test_images(points.image, is_unseen, can_train)
    tables = []
    for name, labels in labellings.items():
        training = points._replace(entity=labels).at(can_train & ~in_test)
        model = train_model(training, ontology, networks, method)
        table = evaluate_model(model, points.at(is_unseen & in_test), ontology, networks.encoder, rivals)
        tables.append(table.select(pl.lit(name).alias("labels"), pl.all()))
    return pl.concat(tables)


def cast_to(vocabulary: Ints, entity: Ints, ontology: Ontology) -> Ints:
    """Each entity's nearest class of the vocabulary at or above it, or -1."""
    classes, entities = (ontology.column("entity", rows) for rows in (vocabulary, entity))
    return ontology.rows(nearest_classes(classes, entities, ontology))


def _test_images(image: Ints, is_unseen: Flags, can_train: Flags) -> Flags:
    """Which points are in test images. Patches of one image overlap, so no image is both trained and tested.

    Of the images that could serve for either, a fifth is tested.
    """
    testable, trainable = np.unique(image[is_unseen]), np.unique(image[can_train])
    tested = [np.setdiff1d(testable, trainable), np.intersect1d(testable, trainable)[::5]]
    return np.isin(image, np.concatenate(tested))
