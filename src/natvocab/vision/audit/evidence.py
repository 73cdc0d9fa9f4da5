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
from natvocab.vision.features import Features, Vectors, unit

# The weights of the model's own log odds, alone and beside examples, and of the likeness to those.
_TEXT_ALONE, _TEXT, _EXAMPLES = 0.8, 0.35, 24.0
_HALF_TRUSTED = 4  # a label with so many examples has them count by half
_USUAL = 0.5  # so much of a description's usual cosine is taken off
_HIDDEN = 0.3  # the odds of a label whose patch is filled by a neighbour
_LEAST_FIELD = 0.01  # everyday things cannot rule out a field by more than this
_OLD = 0.2  # the share of unknown words that name one of the collection's classes
_MISREAD = 2.0  # log odds by which an everyday thing must describe a class better than its own name does
_RULED_OUT = 7.5  # and by which one must describe a patch better than a sense does, to rule that out
_GUESSES = 8
_BLOCK = 512
_TINY = 1e-30
_OVERLAP, _NEAR = 0.25, 0.05  # of a box's area; and how far around a click counts as its box


class Evidence(NamedTuple):
    """`mark` is a row of the marks, and `column` a place among the labels' entities."""

    # mark, fit, slip, confusion. A fit is the log odds of the patch under its label, against a wrong one.
    # The last two are the fits of decoys.
    fits: pl.DataFrame
    senses: pl.DataFrame  # mark, column, prior, score, can_be: for each sense of a name that has several
    guesses: pl.DataFrame  # mark, column, prior, chance: the likeliest entities that the label is not


class _Patches(NamedTuple):
    """Each is by patch and column."""

    by_text: Vectors  # the model's log odds
    likeness: Vectors  # to the examples
    counts: Vectors  # of those
    is_beside: Flags  # whether it bears out the label of a mark that overlaps this one


class Weigher:
    def __init__(self, result: Tables, labels: Labels, examples: Examples, embedder: Embedder) -> None:
        self._labels, self._examples, self._scale = labels, examples, embedder.logit_scale
        self._marks, self._object = result.marks, result.whole.codes.object_row
        self._by_kind = encoded(by_kind(labels.entities, result.ontology), embedder)
        self._is_legible = labels.is_legible | np.isin(labels.column, self._redescribe())
        self._is_open = np.diff(labels.senses.indptr) > (labels.column >= 0)
        rivals = np.unique(labels.senses[np.flatnonzero(self._is_open)].indices)
        self._by_both = self._by_kind.copy()
        self._by_both[rivals] += encoded(by_gloss(labels.entities[rivals], result.ontology), embedder)
        self._by_both = unit(self._by_both)
        # WordNet's lexicographer files: animal, artifact, food, person and so on.
        self._field = result.ontology.graph.kind[labels.entities]
        self._fields_of_spares = np.eye(self._field.max() + 1, dtype=np.float32)[self._field[labels.is_spare]]
        self._decoys = Decoys(labels, self._by_kind)
        self._usual = examples.usual_cosines(self._by_kind, labels.is_a)

    def _redescribe(self) -> Longs:
        """Describe a class of the user's as what its examples show, if the model misreads its name.

        Royal Gala and SKU 4711 may both become an apple. Returns the columns of such classes.
        """
        columns, means = self._examples.means(least=_HALF_TRUSTED)
        is_custom = self._labels.is_custom[columns]
        columns, means = columns[is_custom], means[is_custom]
        everyday = self._by_kind[self._labels.is_spare & ~self._labels.is_custom]
        scores = self._scale * means @ everyday.T
        is_misread = (
            scores.max(axis=1) > self._scale * (means * self._by_kind[columns]).sum(axis=1) + _MISREAD
        )
        self._by_kind[columns[is_misread]] = everyday[scores.argmax(axis=1)[is_misread]]
        return np.asarray(columns[is_misread])

    def weigh(self, rows: Longs, features: Features, image: Ints) -> Iterator[Evidence]:
        """`rows` are in the order of the marks, so an image's are together."""
        first = 0
        while first < len(rows):
            stop = first + _BLOCK
            if stop < len(rows) and image[stop] != image[first]:
                stop = np.searchsorted(image, image[stop]).item()
            yield self._weigh(rows[first:stop], features[first:stop], image[first:stop])
            first = stop

    def _weigh(self, rows: Longs, features: Features, image: Ints) -> Evidence:
        labels, label = self._labels, self._labels.of_mark[rows]
        vectors = unit(features.last_layer)
        cosines = vectors @ self._by_kind.T
        likeness, counts = self._examples.likeness(features, image)
        is_beside = self._neighbours(rows, image) @ labels.support[label].sign() > 0
        by_text = (self._scale * (cosines - _USUAL * self._usual)).astype(np.float32)
        patches = _Patches(by_text, likeness, counts, is_beside)

        fit, has_better = self._fit(patches, label)
        decoys = {"slip": self._decoys.slips(label), "confusion": self._decoys.confusions(label)}
        fits = {name: np.where(one >= 0, self._fit(patches, one)[0], np.nan) for name, one in decoys.items()}
        return Evidence(
            pl.DataFrame({"mark": rows, "fit": fit, **fits}),
            self._sense_scores(rows, vectors, cosines),
            self._guesses(rows[has_better], by_text[has_better], likeness[has_better]),
        )

    def _fit(self, patches: _Patches, label: Longs) -> tuple[Floats, Flags]:
        """Each patch's fit to a label, and whether something unrelated fits it better."""
        labels = self._labels
        column = labels.column[label]
        # A class without examples must not lose to its rivals because they have some.
        count = np.where(column >= 0, patches.counts[np.arange(len(label)), column], 0)[:, None]
        trust = count / (count + _HALF_TRUSTED)
        support = labels.support[label].toarray()
        margins = patches.by_text - np.where(support > 0, patches.by_text, -100).max(axis=1, keepdims=True)
        # The model's odds count for less between two classes that both have examples.
        weights = _TEXT_ALONE + (_TEXT - _TEXT_ALONE) * trust * ((patches.counts > 0) | (support > 0))
        by_text = weights * margins * self._is_legible[label, None]
        odds = softmax(by_text + trust * _EXAMPLES * patches.likeness, axis=1)
        is_rival = labels.related[label].toarray() == 0
        against = ((odds * is_rival) @ labels.share + _TINY) / (is_rival @ labels.share + _TINY)
        own = (odds * support).max(axis=1)
        # What others marked within the patch is really there, and may hide what this mark means.
        hidden = _HIDDEN * np.minimum((odds * patches.is_beside).max(axis=1), against)
        return np.log((own + hidden + _TINY) / against), (odds * is_rival).max(axis=1) > own

    def _guesses(self, rows: Longs, by_text: Vectors, likeness: Vectors) -> pl.DataFrame:
        """An unknown word is usually a new class, so the other classes' examples do not speak for it."""
        labels, label = self._labels, self._labels.of_mark[rows]
        is_named = labels.column[label, None] >= 0
        priors = np.where(is_named, labels.share, _OLD * labels.share + (1 - _OLD) / len(labels.share))
        odds = softmax(_TEXT_ALONE * by_text + is_named * _EXAMPLES * likeness, axis=1) + _TINY
        odds = odds * priors * (labels.related[label].toarray() == 0)
        best = np.argpartition(-odds, _GUESSES, axis=1)[:, :_GUESSES]
        table = {
            "mark": np.repeat(rows, _GUESSES),
            "column": best.ravel(),
            "prior": np.take_along_axis(priors, best, axis=1).ravel(),
            "chance": (np.take_along_axis(odds, best, axis=1) / odds.sum(axis=1, keepdims=True)).ravel(),
        }
        return pl.DataFrame(table).filter(pl.col("chance") > 0)

    def _sense_scores(self, rows: Longs, vectors: Vectors, cosines: Vectors) -> pl.DataFrame:
        label = self._labels.of_mark[rows]
        is_open = np.flatnonzero(self._is_open[label])
        senses = self._labels.senses[label[is_open]].tocoo()
        place = is_open[senses.row]
        scores = self._scale * (vectors[place] * self._by_both[senses.col]).sum(axis=1)
        # The model goes by the name in a description, and finds "punching bag, a person on whom..." a good
        # one of a punching bag. The everyday things that the patch resembles say whether it is a person.
        everyday = self._scale * cosines[:, self._labels.is_spare]
        spares = softmax(everyday, axis=1)
        scores += np.log((spares @ self._fields_of_spares)[place, self._field[senses.col]] + _LEAST_FIELD)
        column = senses.col.astype(np.int64)
        can_be = self._scale * cosines[place, column] > everyday.max(axis=1)[place] - _RULED_OUT
        return pl.DataFrame(
            {"mark": rows[place], "column": column, "prior": senses.data, "score": scores, "can_be": can_be}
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
