"""The likeliest class of each string, by its words, their vectors and the tree."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Flags, Floats, Ints, Longs, ragged_rows, starts_of
from natvocab.classes.casting import evidence
from natvocab.classes.casting.evidence import NO_ALIAS, Index, Listed, Singles, Space, Vectors, name_vectors
from natvocab.classes.casting.scorer import Scorer, probabilities
from natvocab.classes.casting.senses import Alias
from natvocab.classes.casting.terms import UNLISTED, Cutter, Name, Names, Terms, ragged
from natvocab.kernels import in_slices
from natvocab.normalize import NO_ENTITY
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of
from natvocab.ontology.graph import VECTOR_SCALE
from natvocab.ontology.lexicon import Role
from natvocab.ontology.word_vectors import word_vectors

# How many times as likely as a string's best class no class must be, for the string to get none. It runs
# from that of a list that picks a few things to that of a long one that files all things of its field.
_LENIENCY, _COVERED, _LONG = (0.75, 3.0), (0.25, 0.5), 30
_LEAST_PROBABILITY, _SURELY = 0.15, 0.8

_MOST_MEMBERS, _FAMILIAR = 16, 110  # the everyday things under a class, and the most that their names cost
_NEAREST, _NEIGHBOURS, _MOST_COMPARED = 3, 30, 1_000
_SHARES_A_WORD, _LIES_ABOVE = 0.2, 0.4  # beside the similarity, for a place on the shortlist
_MOST_KNOWN = 20_000  # vectors whose neighbours are remembered
_BATCH = 2_048  # strings whose features are held at once
_MOST_PRODUCTS = 1_000_000  # ... and fewer for a long list


class Matches(NamedTuple):
    """A row a string. `alias` is NO_ALIAS where no class fits, and `probability` is then that of none."""

    alias: Ints
    probability: Floats
    is_kind: Flags  # the string names the alias, or a kind of it, in some sense


class Matcher:
    def __init__(self, aliases: Sequence[Alias], class_number: Ints, ontology: Ontology) -> None:
        """`class_number` is equal for the aliases of one class."""
        self._cutter = cutter = Cutter(ontology)
        self._space = space = Space(ontology.graph, word_vectors().vectors, _entity_vectors(ontology))
        entity = np.array([[*alias.senses, NO_ENTITY][0] for alias in aliases], np.int32)
        cut = [cutter.cut(alias.phrase, own) for alias, own in zip(aliases, entity.tolist(), strict=True)]
        self._words = cutter.words_of(cut)
        names, terms = cutter.as_arrays(cut, entity, self._words)
        vectors = name_vectors(names, terms, space.vectors)
        self._is_whole = is_whole = np.array([alias.is_whole for alias in aliases], np.bool_)
        familiar, wholly = _familiar(base_of(ontology)), np.where(is_whole, entity, NO_ENTITY)
        member_starts, members = _members(wholly, familiar)
        covered = _covered(vectors, wholly, familiar)
        size = len(set(class_number.tolist()))
        self._leniency = float(np.interp(covered.mean() * min(size / _LONG, 1), _COVERED, _LENIENCY))
        sense_starts, senses = ragged([alias.senses for alias in aliases])
        chances = np.array([chance for alias in aliases for chance in alias.chances], np.float64)
        wide = _widened(vectors, member_starts, space.vectors[members])
        self._wide = wide.astype(np.float32).T
        term, word = ragged_rows(terms.word_starts, names.terms)
        self._listed = Listed(
            names,
            terms,
            class_number.astype(np.int32),
            sense_starts,
            senses,
            chances,
            member_starts,
            members,
            vectors,
            wide,
            _index(
                terms.words[word] - UNLISTED,
                len(self._words) + 1,
                _owners(names.starts)[term],
                np.full(len(word), _SHARES_A_WORD),
            ),
            _index(senses, len(space.graph.parent), _owners(sense_starts), _LIES_ABOVE * chances),
            np.column_stack(
                [
                    ~is_whole,
                    _crowding(vectors, class_number),
                    covered,
                    np.full(len(cut), round(covered.mean(), 3)),
                    np.full(len(cut), min(round(math.log10(size), 3), 2.5) / 2),
                    [alias.is_member for alias in aliases],
                    [1 - cutter.chance(name, own) for name, own in zip(cut, entity.tolist(), strict=True)],
                    entity == NO_ENTITY,
                    terms.roles[names.terms[names.head]],
                ]
            ),
        )

    def shortlists(self, cut: Sequence[Name], entity: Ints) -> tuple[Ints, Singles]:
        """Each string's shortlist of aliases, and their features."""
        return self._weigh_up(self._inputs(cut, entity), 0, len(cut))

    def match(
        self, cut: Sequence[Name], entity: Ints, scorer: Scorer, *, is_stated: Flags, has_catch_all: bool
    ) -> Matches:
        """An alias whose row states an entity takes only what lies under that."""
        inputs = self._inputs(cut, entity)
        leniency = self._leniency / (1 + has_catch_all)

        def choose(first: int, stop: int) -> Matches:
            shortlists, features = self._weigh_up(inputs, first, stop)
            found = probabilities(scorer, shortlists, features)
            feature = dict(zip(evidence.FEATURES, np.moveaxis(features, 2, 0), strict=True))
            is_under = feature["a sense is under"] > evidence.PLAUSIBLE
            found[is_stated[shortlists] & (feature["under"] == 0)] = 0
            # However alike, a goat is no sheep.
            found[(feature["other species"] > _SURELY) & ~is_under & (feature["share of words"] == 0)] = 0
            none = 1 - np.cumsum(found, axis=1)[:, -1]
            best = np.arange(len(found)), found.argmax(axis=1)
            fits = found[best] > np.maximum(none / leniency, _LEAST_PROBABILITY)
            is_kind = is_under[best] & self._is_whole[shortlists[best]]
            is_kind |= feature["is the head"][best] > 0
            alias = np.where(fits, shortlists[best], NO_ALIAS)
            return Matches(alias, np.where(fits, found[best], 1 - found[best]), is_kind)

        def in_batches(first: int, stop: int) -> list[Matches]:
            step = min(_BATCH, _MOST_PRODUCTS // len(self._is_whole) + 1)
            return [choose(start, min(start + step, stop)) for start in range(first, stop or 1, step)]

        parts = [part for parts in in_slices(in_batches, len(cut), smallest=_BATCH // 2) for part in parts]
        return Matches(*map(np.concatenate, zip(*parts, strict=True)))

    def _weigh_up(self, inputs: tuple[Names, Terms, Vectors], first: int, stop: int) -> tuple[Ints, Singles]:
        # The sums are small integers, so they are the same on any machine.
        products = inputs[2][first:stop].astype(np.float32) @ self._wide
        return evidence.weigh_up(*inputs, self._listed, self._space, first, products)

    def _inputs(self, cut: Sequence[Name], entity: Ints) -> tuple[Names, Terms, Vectors]:
        names, terms = self._cutter.as_arrays(cut, entity, self._words)
        return names, terms, name_vectors(names, terms, self._space.vectors)


class _Familiar(NamedTuple):
    """Familiar words for things, the commonest first, each beside every ancestor of its usual sense."""

    vector: Ints
    is_everyday: Flags
    word: Longs
    ancestor: Ints
    neighbours: dict[bytes, Longs]  # the everyday words nearest to each vector that was asked for


@lru_cache(maxsize=2)
def _entity_vectors(ontology: Ontology) -> Ints:
    return word_vectors().of_entities(ontology)


@lru_cache(maxsize=2)
def _familiar(ontology: Ontology) -> _Familiar:
    words = ontology.words.filter(
        pl.col("cost") <= _FAMILIAR, pl.col("penalties").list.len() > 0, pl.col("spaced").is_null()
    ).sort("cost", "word")
    word, slot = ragged_rows(ontology.graph.ancestor_starts, words["entities"].list.first().to_numpy())
    is_everyday = (words["roles"] & Role.EVERYDAY != 0).to_numpy()
    return _Familiar(
        word_vectors().rows(words["word"].to_list()), is_everyday, word, ontology.graph.ancestors[slot], {}
    )


def _owners(starts: Longs) -> Longs:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _index(keys: Ints, count: int, aliases: Longs, weights: Floats) -> Index:
    order = np.argsort(keys)
    return Index(
        starts_of(np.bincount(keys, minlength=count)), aliases[order].astype(np.int32), weights[order]
    )


def _members(entities: Ints, familiar: _Familiar) -> tuple[Longs, Ints]:
    """For each entity, the vectors of the commonest words whose usual sense is it or lies under it."""
    under = pl.DataFrame({"entity": familiar.ancestor, "vector": familiar.vector[familiar.word]}).filter(
        pl.col("vector") >= 0, pl.col("entity").is_in(entities.tolist())
    )
    found = pl.DataFrame({"entity": entities.astype(np.int32)}).join(
        under.group_by("entity").agg(pl.col("vector").head(_MOST_MEMBERS)),
        on="entity",
        how="left",
        maintain_order="left",
    )["vector"]
    starts = starts_of(found.list.len().fill_null(0).to_numpy())
    return starts, found.explode().drop_nulls().to_numpy(writable=True)


def _widened(vectors: Vectors, starts: Longs, members: Vectors) -> Vectors:
    """Halfway from each name to the mean of its members."""
    sums = np.vstack([np.zeros_like(vectors[:1]), members]).cumsum(axis=0, dtype=np.int64)
    wide = vectors * np.maximum(np.diff(starts), 1)[:, None] + sums[starts[1:]] - sums[starts[:-1]]
    length = np.sqrt((wide * wide).sum(axis=1, keepdims=True) + 1)
    return np.asarray(np.clip(np.rint(wide * VECTOR_SCALE / length), -127, 127), np.int8)


def _likest(ours: Vectors, theirs: Vectors, count: int) -> tuple[Longs, Longs]:
    """For each of ours, the rows of the likest of theirs, and the products. Ties go to the later row."""
    right, found = theirs.astype(np.float32).T, []
    for first in range(0, len(ours), _BATCH):
        products = (ours[first : first + _BATCH].astype(np.float32) @ right).astype(np.int64)
        keys = products * len(theirs) + np.arange(len(theirs))
        kept = min(count, len(theirs))
        found.append(np.sort(np.partition(keys, -kept, axis=1)[:, -kept:], axis=1))
    products, rows = np.divmod(np.concatenate(found), len(theirs))
    return rows, products


def _crowding(vectors: Vectors, class_number: Ints) -> Floats:
    """The similarity of each alias to the names of the nearest other classes."""
    named = np.unique(class_number, return_index=True)[1]
    named = named[:: len(named) // _MOST_COMPARED + 1]
    rows, products = _likest(vectors, vectors[named], _NEAREST + 1)
    products *= class_number[named[rows]] != class_number[:, None]
    return np.asarray(np.sort(products, axis=1)[:, -_NEAREST:].sum(axis=1) / (_NEAREST * VECTOR_SCALE**2))


def _covered(vectors: Vectors, senses: Ints, familiar: _Familiar) -> Floats:
    """A list that has a class for most things near an alias is meant to be whole there, and takes more."""
    has_class = np.bincount(familiar.word, np.isin(familiar.ancestor, senses))[familiar.is_everyday] > 0
    return np.asarray(has_class[_neighbours(vectors, familiar)].mean(axis=1))


def _neighbours(vectors: Vectors, familiar: _Familiar) -> Longs:
    """An edit leaves most of a list's names as they were, so only the new ones are compared."""
    keys, known = [vector.tobytes() for vector in vectors], familiar.neighbours
    found = {key: rows for key in keys if (rows := known.get(key)) is not None}
    if new := [place for place, key in enumerate(keys) if key not in found]:
        everyday = word_vectors().vectors[familiar.vector[familiar.is_everyday]]
        found |= zip(
            [keys[place] for place in new], _likest(vectors[new], everyday, _NEIGHBOURS)[0], strict=True
        )
        if len(known) > _MOST_KNOWN:
            known.clear()
        known.update(found)
    return np.array([found[key] for key in keys])
