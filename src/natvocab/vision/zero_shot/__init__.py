"""Recognising classes that have no examples, from their names (Pont-Tuset et al. 2019, 5)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from natvocab.analysis.comparison import predefined
from natvocab.arrays import Flags, Ints
from natvocab.errors import InputError
from natvocab.formats import Source
from natvocab.result import Tables
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import SKIPPED_SCHEMA, UsablePoints, embed_points, require_some
from natvocab.vision.zero_shot.classes import Class, SentenceEncoder, classes_named, classes_of
from natvocab.vision.zero_shot.evaluation import cast_to, compare_labels, evaluate_model
from natvocab.vision.zero_shot.model import ZeroShotModel, train_model


class Study:
    """Uses the result's method. `skipped` lists the images that the last call could not use.

    A list of classes is a file or a frame, of any kind that `natvocab.analysis` compares with.
    """

    def __init__(self, result: Tables, embedder: Embedder, encoder: SentenceEncoder | None = None) -> None:
        self._result = result
        self._ontology = result.ontology
        self._embedder = embedder
        self._encoder = encoder or SentenceEncoder()
        self.skipped = pl.DataFrame(schema=SKIPPED_SCHEMA)

    def train(self, *, unseen: Source | None = None, vocabulary: Source | None = None) -> ZeroShotModel:
        """Learn from all but the `unseen` classes, with the points' own labels or cast to `vocabulary`."""
        own = labels = self._result.entity_rows
        if vocabulary is not None:
            labels = cast_to(self._listed(vocabulary), own, self._ontology)
        wanted = labels >= 0
        if unseen is not None:
            wanted &= ~np.isin([own, labels], self._listed(unseen)).any(axis=0)
        points = self._embed(labels, wanted).points
        model = train_model(
            points, self._ontology, self._embedder, self._encoder, self._result.settings.method
        )
        cast = self._ontology.column("entity", np.unique(own[wanted & (own != labels)]))
        return replace(model, card=replace(model.card, cast=cast.to_list()))

    def evaluate(self, model: ZeroShotModel) -> pl.DataFrame:
        """hit@k on the points whose classes the model has not seen."""
        model.check_fits(self._embedder, self._encoder)
        own = self._result.entity_rows
        wanted = (own >= 0) & ~np.isin(own, self._trained_on([*model.card.seen, *model.card.cast]))
        return evaluate_model(model, self._embed(own, wanted).points, self._ontology, self._encoder)

    def compare(self, *, unseen: Source | None = None, vocabulary: Source | None = None) -> pl.DataFrame:
        """NV Table 3, as `compare_labels` describes it."""
        held_out, listed = (
            None if classes is None else self._listed(classes) for classes in (unseen, vocabulary)
        )
        own = self._result.entity_rows
        return compare_labels(
            self._embed(own, own >= 0).points,
            self._ontology,
            self._embedder,
            self._encoder,
            method=self._result.settings.method,
            unseen=held_out,
            vocabulary=listed,
        )

    def predict(
        self, model: ZeroShotModel, *, names: Sequence[str] = (), classes: Source | None = None, top: int = 5
    ) -> pl.DataFrame:
        """`id`, `rank`, `class`, `name` and `score` of each mark's best classes: by default, seen ones."""
        model.check_fits(self._embedder, self._encoder)
        choices = classes_named(names, self._ontology)
        if not names and classes is None:
            choices = classes_of(self._trained_on(model.card.seen), self._ontology)
        if classes is not None:
            choices += self._listed_classes(classes)
        choices = list({choice.key: choice for choice in choices}.values())
        own = self._result.entity_rows
        usable = self._embed(own, np.ones(len(own), bool))
        best, scores = model.rank(usable.points.features, choices, self._encoder, top=top)
        mark, rank = np.indices(best.shape).reshape(2, -1)
        return pl.DataFrame(
            {
                "id": usable.marks["id"].gather(mark),
                "rank": rank + 1,
                "class": pl.Series([choice.key for choice in choices]).gather(best.ravel()),
                "name": pl.Series([choice.name for choice in choices]).gather(best.ravel()),
                "score": scores.ravel().astype(float).round(4),
            }
        )

    def _embed(self, labels: Ints, wanted: Flags) -> UsablePoints:
        usable = require_some(embed_points(self._result.marks, labels, wanted, self._embedder.embed))
        self.skipped = usable.skipped
        return usable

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

    def _listed_classes(self, classes: Source) -> list[Class]:
        members = self._members(classes)
        known = classes_of(members["entity"].drop_nulls().to_numpy(), self._ontology)
        return known + classes_named(members.filter(pl.col("entity").is_null())["label"], self._ontology)
