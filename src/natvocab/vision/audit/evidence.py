"""From patches to the few numbers a mark that an audit keeps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import softmax

from natvocab.arrays import Flags, Floats, Ints, Longs
from natvocab.marks import BOX
from natvocab.result import Tables
from natvocab.vision.audit.decoys import Decoys
from natvocab.vision.audit.descriptions import by_gloss, by_kind, encoded
from natvocab.vision.audit.examples import Examples
from natvocab.vision.audit.labels import Labels
from natvocab.vision.embedder import Embedder
from natvocab.vision.features import Vectors, unit

# The weights of the model's own log odds, and of the likeness to examples.
_TEXT, _EXAMPLES = 0.4, 20.0
_HALF_TRUSTED = 4  # a label with so many examples has them count by half
_USUAL = 0.5  # so much of a description's usual cosine is taken off
_HIDDEN = 0.3  # the odds of a label whose patch is filled by a neighbour
_LEAST_FIELD = 0.01  # everyday things cannot rule out a field by more than this
_GUESSES = 8
_BLOCK = 512
_OVERLAP, _NEAR = 0.25, 0.05  # of a box's area; and how far around a click counts as its box


class Evidence(NamedTuple):
    """`mark` is a row of the marks, and `column` a place among the labels' entities."""

    # mark, fit, slip, confusion. A fit is the log odds of the patch under its label, against a wrong one.
    # The last two are the fits of decoys.
    fits: pl.DataFrame
    senses: pl.DataFrame  # mark, column, prior, score: for each sense of a name that has several
    guesses: pl.DataFrame  # mark, column, prior, chance: the likeliest entities that the label is not


class Weigher:
    def __init__(self, result: Tables, labels: Labels, examples: Examples, embedder: Embedder) -> None:
        self._labels, self._examples, self._scale = labels, examples, embedder.logit_scale
        self._marks, self._object = result.marks, result.codes.object_row
        self._by_kind = encoded(by_kind(labels.entities, result.ontology), embedder)
        # A label's own entity may be none of its string's senses, as when its object's other names chose it.
        named = np.flatnonzero(labels.column >= 0)
        senses = labels.senses.tolil()
        senses[named, labels.column[named]] = labels.senses[named, labels.column[named]] + 1e-6
        self._senses = senses.tocsr()
        self._is_open = np.diff(self._senses.indptr) > (labels.column >= 0)
        rivals = np.unique(self._senses[np.flatnonzero(self._is_open)].indices)
        self._by_both = self._by_kind.copy()
        self._by_both[rivals] += encoded(by_gloss(labels.entities[rivals], result.ontology), embedder)
        self._by_both = unit(self._by_both)
        # WordNet's lexicographer files: animal, artifact, food, person and so on.
        self._field = result.ontology.graph.kind[labels.entities]
        self._fields_of_spares = np.eye(self._field.max() + 1, dtype=np.float32)[self._field[labels.is_spare]]
        self._decoys = Decoys(labels, self._by_kind)
        self._usual = examples.usual_cosines(self._by_kind, labels.is_a)

    def weigh(self, rows: Longs, vectors: Vectors, image: Ints) -> Iterator[Evidence]:
        """`rows` are in the order of the marks, so an image's are together."""
        first = 0
        while first < len(rows):
            stop = first + _BLOCK
            if stop < len(rows) and image[stop] != image[first]:
                stop = np.searchsorted(image, image[stop]).item()
            yield self._weigh(rows[first:stop], vectors[first:stop], image[first:stop])
            first = stop

    def _weigh(self, rows: Longs, vectors: Vectors, image: Ints) -> Evidence:
        labels, label = self._labels, self._labels.of_mark[rows]
        cosines = vectors @ self._by_kind.T
        by_text = _TEXT * self._scale * (cosines - _USUAL * self._usual)
        likeness, counts = self._examples.likeness(vectors, image)
        # What others marked within the patch is really there, and may hide what this mark means.
        beside = self._neighbours(rows, image) @ labels.support[label].sign() > 0

        def fit_of(label: Longs) -> tuple[Floats, Floats, Flags]:
            column = labels.column[label]
            count = np.where(column >= 0, counts[np.arange(len(rows)), column], _HALF_TRUSTED)
            trust = count / (count + _HALF_TRUSTED)
            scores = by_text * labels.is_legible[label, None] + _EXAMPLES * trust[:, None] * likeness
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            shares = labels.share * (labels.related[label].toarray() == 0)
            rivals = odds * shares
            against = (rivals.sum(axis=1) + 1e-30) / (shares.sum(axis=1) + 1e-30)
            own = (odds * labels.support[label].toarray()).max(axis=1)
            hidden = np.minimum((odds * beside).max(axis=1), against) * _HIDDEN
            return np.log((own + hidden + 1e-30) / against), rivals, (odds * (shares > 0)).max(axis=1) > own

        fit, rivals, has_better = fit_of(label)
        decoys = {"slip": self._decoys.slips(label), "confusion": self._decoys.confusions(label)}
        fits = {name: np.where(one >= 0, fit_of(one)[0], np.nan) for name, one in decoys.items()}
        return Evidence(
            pl.DataFrame({"mark": rows, "fit": fit, **fits}),
            self._sense_scores(rows, vectors, cosines),
            self._guesses(rows[has_better], rivals[has_better]),
        )

    def _sense_scores(self, rows: Longs, vectors: Vectors, cosines: Vectors) -> pl.DataFrame:
        label = self._labels.of_mark[rows]
        is_open = np.flatnonzero(self._is_open[label])
        senses = self._senses[label[is_open]].tocoo()
        place = is_open[senses.row]
        scores = self._scale * (vectors[place] * self._by_both[senses.col]).sum(axis=1)
        # The model goes by the name in a description, and finds "punching bag, a person on whom..." a good
        # one of a punching bag. The everyday things that the patch resembles say whether it is a person.
        spares = softmax(self._scale * cosines[:, self._labels.is_spare], axis=1)
        scores += np.log((spares @ self._fields_of_spares)[place, self._field[senses.col]] + _LEAST_FIELD)
        column = senses.col.astype(np.int64)
        return pl.DataFrame({"mark": rows[place], "column": column, "prior": senses.data, "score": scores})

    def _guesses(self, rows: Longs, odds: Floats) -> pl.DataFrame:
        best = np.argpartition(-odds, _GUESSES, axis=1)[:, :_GUESSES]
        chances = np.take_along_axis(odds, best, axis=1) / (odds.sum(axis=1, keepdims=True) + 1e-300)
        table = {"mark": np.repeat(rows, _GUESSES), "column": best.ravel(), "chance": chances.ravel()}
        return (
            pl.DataFrame(table)
            .with_columns(prior=self._labels.share[best.ravel()])
            .filter(pl.col("chance") > 0)
        )

    def _neighbours(self, rows: Longs, image: Ints) -> NDArray[np.float32]:
        """By two marks: 1 where the second is of another object, and covers a good part of the first."""
        corners = (
            pl.coalesce(name, pl.col(name[0]) + margin, whole)
            for name, margin, whole in zip(BOX, (-_NEAR, -_NEAR, _NEAR, _NEAR), (0, 0, 1, 1), strict=True)
        )
        low, high = np.hsplit(self._marks[rows].select(corners).to_numpy(), 2)
        shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(axis=2)
        overlaps = shared > _OVERLAP * (high - low).prod(axis=1)[:, None]
        is_other = (image[:, None] == image) & (self._object[rows, None] != self._object[rows])
        return np.asarray(overlaps & is_other, np.float32)
