"""Recognising classes that have no examples, from their names (Pont-Tuset et al. 2019, 5)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from natvocab.analysis.comparison import predefined
from natvocab.arrays import Flags, Ints
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.ontology.compounds import base_of, grown
from natvocab.result import Tables
from natvocab.vision.collection import Collection
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import SKIPPED_SCHEMA, Points
from natvocab.vision.listed import entity_meant
from natvocab.vision.pairing import paired
from natvocab.vision.zero_shot.classes import (
    Class,
    SentenceEncoder,
    classes_named,
    classes_of,
    described,
)
from natvocab.vision.zero_shot.evaluation import cast_to, compare_labels, evaluate_model
from natvocab.vision.zero_shot.model import ZeroShotModel, train_model, untrained_model
from natvocab.vision.zero_shot.networks import Networks, networks_for


class Study:
    """Uses the result's method. `skipped` lists the images that the last call could not use.

    A list of classes is a file or a frame, of any kind that `natvocab.analysis` compares with. `encoder`
    reads the classes where the image model cannot. A saved model is used with the weights that it names.
    """

    def __init__(self, result: Tables, embedder: Embedder, encoder: SentenceEncoder | None = None) -> None:
        self._result, self._method = result, result.settings.method
        self._ontology = result.ontology
        self._embedder = embedder
        self._text_model = encoder.weights.name if encoder else None
        self.skipped = pl.DataFrame(schema=SKIPPED_SCHEMA)

    def train(self, *, unseen: Source | None = None, vocabulary: Source | None = None) -> ZeroShotModel:
        """Learn from all but the `unseen` classes, with the points' own labels or cast to `vocabulary`."""
        own = labels = self._result.whole.entity_rows
        if vocabulary is not None:
            labels = cast_to(self._listed(vocabulary), own, self._ontology)
        wanted = labels >= 0
        if unseen is not None:
            wanted &= ~np.isin([own, labels], self._listed(unseen)).any(axis=0)
        points = self._examples(self._networks, labels, wanted)
        model = train_model(points, self._ontology, self._networks, self._method)
        cast = self._ontology.column("entity", np.unique(own[wanted & (own != labels)]))
        return replace(model, card=replace(model.card, cast=cast.to_list()))

    def evaluate(self, model: ZeroShotModel) -> pl.DataFrame:
        """hit@k on the points whose classes the model has not seen."""
        own = self._result.whole.entity_rows
        wanted = (own >= 0) & ~np.isin(own, self._trained_on([*model.card.seen, *model.card.cast]))
        networks = model.networks(self._embedder, self._text_model)
        return evaluate_model(model, self._examples(networks, own, wanted), self._ontology, networks.encoder)

    def compare(self, *, unseen: Source | None = None, vocabulary: Source | None = None) -> pl.DataFrame:
        """NV Table 3, as `compare_labels` describes it."""
        held_out, listed = (
            None if classes is None else self._listed(classes) for classes in (unseen, vocabulary)
        )
        own = self._result.whole.entity_rows
        return compare_labels(
            self._examples(self._networks, own, own >= 0),
            self._ontology,
            self._networks,
            method=self._method,
            unseen=held_out,
            vocabulary=listed,
        )

    def predict(
        self,
        model: ZeroShotModel | None = None,
        *,
        names: Sequence[str] = (),
        classes: Source | None = None,
        top: int = 5,
    ) -> pl.DataFrame:
        """`id`, `rank`, `class`, `name` and `score` of each mark's best classes: by default, seen ones.

        An image-text embedder needs no `model`.
        """
        model = model or untrained_model(self._embedder)
        choices = classes_named(names, self._ontology)
        if not names and classes is None:
            choices = classes_of(self._trained_on(model.card.seen), self._ontology)
        if classes is not None:
            choices += self._listed_classes(classes, reads_text=model.card.reads_text)
        choices = list({choice.key: choice for choice in choices}.values())
        keys, called = (pl.Series([choice[part] for choice in choices]) for part in range(2))
        everything, tables = np.ones(len(self._result.marks), bool), []
        embedder, partner, encoder = model.networks(self._embedder, self._text_model)
        collection = Collection(self._result.marks, self._result.whole.entity_rows, paired(embedder, partner))
        rank = model.ranking(choices, encoder, collection.any_of(everything).features, top=top)
        for rows, points in collection.chunks(everything):
            best, scores = rank(points.features)
            mark, place = np.indices(best.shape).reshape(2, -1)
            columns = {
                "id": collection.marks["id"].gather(rows[mark]),
                "rank": place + 1,
                "class": keys.gather(best.ravel()),
                "name": called.gather(best.ravel()),
                "score": scores.ravel().astype(float).round(4),
            }
            tables.append(pl.DataFrame(columns))
        collection.require_some()
        self.skipped = collection.skipped
        return pl.concat(tables)

    @cached_property
    def _networks(self) -> Networks:
        return networks_for(self._embedder, self._method, self._text_model)

    def _examples(self, networks: Networks, labels: Ints, wanted: Flags) -> Points:
        collection = Collection(self._result.marks, labels, paired(networks.embedder, networks.partner))
        points = collection.examples(wanted, self._method)
        collection.require_some()
        self.skipped = collection.skipped
        return points

    def _trained_on(self, ids: list[str]) -> Ints:
        rows = self._ontology.rows(pl.Series(ids))
        if (rows < 0).any():
            raise InputError(
                f"The zero-shot model learned {ids[rows.argmin()]!r}, which is not in this ontology.\n"
                "Give the --ontology that it was trained with."
            )
        return rows

    def _members(self, classes: Source) -> pl.DataFrame:
        return pl.concat(listed.members for listed in predefined(self._result, classes))

    def _listed(self, classes: Source) -> Ints:
        entities = self._members(classes)["entity"].drop_nulls().unique(maintain_order=True)
        if entities.is_empty():
            raise InputError(
                f"{classes}: none of these classes is in the ontology.\nGive names or ids that it has."
            )
        return entities.cast(pl.Int32).to_numpy()

    def _listed_classes(self, classes: Source, *, reads_text: bool) -> list[Class]:
        """Only an image-text model can tell a glass bottle from a bottle, so only for it are they two."""
        members, base = self._members(classes), base_of(self._ontology)
        known, unknown = members.drop_nulls("entity"), members.filter(pl.col("entity").is_null())["label"]
        if not reads_text:
            return classes_of(known["entity"].to_numpy(), self._ontology) + classes_named(
                unknown, self._ontology
            )
        read = self._ontology.column("entity", known["entity"].to_numpy())
        labels = {
            entity if base.row(entity) < 0 else entity_meant(label, entity, base) or entity: label
            for label, entity in zip(known["label"], read, strict=True)
        }
        ontology = grown(self._ontology, labels, {one: labels[one] for one in labels if base.row(one) < 0})
        found = [
            described(ontology.row(entity), ontology, called=label if ontology.named(label) else None)
            for entity, label in labels.items()
        ]
        return found + classes_named(unknown, self._ontology)
