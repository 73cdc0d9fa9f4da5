"""Strings and class names cut into terms, as arrays for the kernels. A term is a word or a known compound."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from natvocab.arrays import Floats, Ints, Longs, starts_of
from natvocab.normalize import NO_ENTITY, grammar
from natvocab.normalize.readings import PENALTY_PER_NAT
from natvocab.ontology import Ontology
from natvocab.ontology.graph import VECTOR_SCALE
from natvocab.ontology.lexicon import Entry, Lexicon, word_key
from natvocab.ontology.word_vectors import word_vectors

_MOST_WORDS = 16
UNLISTED = -1

_SKIPPED = grammar.OPENERS | grammar.PREPOSITIONS | {"and", "or", "other", "others", "misc"}
# In "onion half" the first word decides the class, in "chair leg" it may, and in "onion bag" the last does.
ROLES = {
    "piece": sorted(grammar.PORTIONS | grammar.PLACES | {"rest", "remains", "content", "surface"}),
    "part": [
        "handle",
        "leg",
        "frame",
        "door",
        "knob",
        "base",
        "panel",
        "blade",
        "stem",
        "neck",
        "wheel",
        "rim",
    ],
    "container": [
        "container",
        "bag",
        "box",
        "jar",
        "bottle",
        "packet",
        "tub",
        "bowl",
        "pot",
        "can",
        "tray",
        "cup",
    ],
    "material": ["plastic", "glass", "metal", "paper", "wood", "cardboard", "fabric", "rubber", "stone"],
}
_ENDING = re.compile(r"(?<=...)(?:(?<=(.))\1)?(?:ing|er|ed|e|y)$")
_UNKNOWN_WORD_COST = 160
_CACHED = 50_000  # a server keeps these for as long as it runs


class Terms(NamedTuple):
    """Ragged rows are laid out as in `natvocab.arrays`."""

    vector: Ints  # a row of the word vectors
    sense_starts: Longs
    senses: Ints
    chances: Floats
    word_starts: Longs
    words: Ints  # as numbers among the words of the class list, or UNLISTED
    slip: Ints  # the list's word that is one keystroke away, or UNLISTED
    rarity: Floats  # from 0 for an everyday word to 1 for an unknown one
    stem: Ints  # the list's word with the same stem, as package for packaging, or UNLISTED
    roles: Floats  # for each of ROLES, the similarity of the likest word


class Names(NamedTuple):
    """Name `n` has the terms `terms[starts[n]:starts[n + 1]]`, and `head[n]` is a place in `terms`."""

    starts: Longs
    terms: Ints
    head: Longs
    last: Longs  # the place of the last term before any preposition, which the ontology may lack
    entity: Ints


class Name(NamedTuple):
    terms: tuple[str, ...]
    head: int
    last: int
    is_as_typed: bool = True  # false where no term can mean the entity, so that its name stands in


class Spellings(NamedTuple):
    key: str
    forms: tuple[str, ...]  # in which it may spell a class, the closest first


class _Facts(NamedTuple):
    """What holds of a term whatever the list."""

    senses: Sequence[int]
    penalties: Sequence[int]
    cost: int
    vector: int
    stem: str


class _Words:
    """What cutting needs of a lexicon alone. It is remembered from one class list to the next."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.noun, self.singular = lru_cache(_CACHED)(lexicon.noun), lru_cache(_CACHED)(self._singular)
        self.cut, self.spellings = lru_cache(_CACHED)(self._cut), lru_cache(_CACHED)(self._spellings)
        self.halves, self.facts = lru_cache(_CACHED)(self._halves), lru_cache(_CACHED)(self._facts)

    def _facts(self, term: str) -> _Facts:
        entry, cost = self.noun(term), self._lexicon.cost(term) or _UNKNOWN_WORD_COST
        senses, penalties = (entry.entities[: len(entry.penalties)], entry.penalties) if entry else ([], [])
        return _Facts(senses, penalties, cost, int(word_vectors().rows([term])[0]), _stem(term))

    def _cut(self, phrase: str, entity: int) -> Name:
        """Unless it `is_as_typed`, the head is still to be added."""
        words = phrase.split()[:_MOST_WORDS]
        terms: list[str] = []  # from the right
        head, last, stop = None, 0, len(words)
        while stop:
            start, entry = self._last_term(words, stop, entity)
            if stop - start > 1 or words[start] not in _SKIPPED or len(words) == 1:
                if head is None and entry and entity in entry.entities:
                    head = len(terms)
                terms.append(entry.word if entry else words[start])
            elif head is None and start:
                last = len(terms)
            stop = start
        if head is None and entity != NO_ENTITY:
            known = tuple(term for term in reversed(terms) if self._lexicon.roles(term))
            return Name(known, len(known), len(known), is_as_typed=False)
        end = max(len(terms) - 1, 0)
        last = min(last, end)
        return Name(tuple(reversed(terms)) or ("",), end - (last if head is None else head), end - last)

    def _singular(self, word: str) -> str:
        entry = self.noun(word)
        return entry.word if entry and entry.plural and " " not in entry.word else word

    def _spellings(self, text: str) -> Spellings:
        key = word_key(text)
        before, _, last = key.rpartition(" ")
        singular = before.replace(" ", "") + self.singular(last)
        return Spellings(key, (text.strip(), text.strip().casefold(), key.replace(" ", ""), singular))

    def _halves(self, word: str) -> list[tuple[str, str, bool, bool]]:
        """Each way to cut a word in two that leaves a noun, and which of the two parts are nouns."""
        pairs = ((word[:cut], word[cut:]) for cut in range(3, min(len(word) - 2, 12)))
        halves = ((left, right, bool(self.noun(left)), bool(self.noun(right))) for left, right in pairs)
        return [one for one in halves if any(one[2:])]

    def _last_term(self, words: list[str], stop: int, entity: int) -> tuple[int, Entry | None]:
        last = self.noun(words[stop - 1])
        for start in range(max(stop - 3, 0), stop - 1):
            compound = self.noun(" ".join(words[start:stop]))
            # A blue bottle that was taken for a bottle is not the fly.
            if not compound or not compound.penalties or words[start] in _SKIPPED:
                continue
            if entity in compound.entities or not last or entity not in last.entities:
                return start, compound
        return stop - 1, last


_words_of = lru_cache(maxsize=2)(_Words)


class Cutter:
    """Cuts phrases into terms, each in its dictionary form."""

    def __init__(self, ontology: Ontology) -> None:
        self._words = words = _words_of(ontology.lexicon)
        self.noun, self.singular, self.spellings = words.noun, words.singular, words.spellings
        names = ontology.entities["name"]
        self.name_of = lru_cache(_CACHED)(lambda entity: word_key(names[entity]))

    def cut(self, phrase: str, entity: int) -> Name:
        """The head is the term that can mean `entity`. If none can, the entity's own name stands in."""
        name = self._words.cut(phrase, entity)
        return name if name.is_as_typed else Name((*name.terms, self.name_of(entity)), *name[1:])

    def chance(self, name: Name, entity: int) -> float:
        """Of the entity among the senses of the head, without any context."""
        head = self.noun(name.terms[name.head])
        penalties = dict(zip(head.entities, head.penalties, strict=False)) if head else {}
        return round(math.exp(-penalties[entity] / PENALTY_PER_NAT), 3) if entity in penalties else 0.0

    def words_of(self, names: Iterable[Name]) -> dict[str, int]:
        """A number for each word of a class list's names."""
        words = (self.singular(word) for name in names for term in name.terms for word in term.split())
        return {word: number for number, word in enumerate(dict.fromkeys(words))}

    def as_arrays(
        self, names: Sequence[Name], entity: Ints, listed: Mapping[str, int]
    ) -> tuple[Names, Terms]:
        numbers: dict[str, int] = {}
        terms = [numbers.setdefault(term, len(numbers)) for name in names for term in name.terms]
        starts = starts_of(np.array([len(name.terms) for name in names], np.int64))
        head = starts[:-1] + np.array([name.head for name in names], np.int64)
        last = starts[:-1] + np.array([name.last for name in names], np.int64)
        arrays = Names(starts, np.array(terms, np.int32), head, last, entity.astype(np.int32))
        return arrays, self._describe(list(numbers), listed)

    def _describe(self, terms: list[str], listed: Mapping[str, int]) -> Terms:
        facts = list(map(self._words.facts, terms))
        senses = [one.senses for one in facts]
        penalties = np.fromiter(chain.from_iterable(one.penalties for one in facts), np.int32)
        words = [self._listed_words(term, listed) for term in terms]
        slips = {slip: number for word, number in listed.items() for slip in _without_a_letter(word)}
        stems = {_stem(word): number for word, number in listed.items()}
        cost = np.array([one.cost for one in facts])

        vector = np.array([one.vector for one in facts], np.int32)
        for place in np.flatnonzero(vector < 0).tolist():
            stand_ins = [*map(self.name_of, senses[place][:1]), terms[place].rpartition(" ")[2]]
            vector[place] = next((row for row in word_vectors().rows(stand_ins).tolist() if row >= 0), -1)
        return Terms(
            vector,
            *ragged(senses),
            np.exp(-penalties.astype(np.float64) / PENALTY_PER_NAT).round(3),
            *ragged(words),
            np.array([UNLISTED if term in listed else _slip(term, slips) for term in terms], np.int32),
            np.clip((cost - 60) / 100, 0, 1),
            np.array([stems.get(one.stem, UNLISTED) for one in facts], np.int32),
            _roles(vector),
        )

    def _listed_words(self, term: str, listed: Mapping[str, int]) -> list[int]:
        if term in listed:
            return [listed[term]]
        if " " in term:
            return [listed.get(self.singular(word), UNLISTED) for word in term.split()]
        # A doorframe is a door and a frame.
        for left, right, left_is_noun, right_is_noun in self._words.halves(term):
            if (left in listed and right_is_noun) or (right in listed and left_is_noun):
                return [listed.get(left, UNLISTED), listed.get(right, UNLISTED)]
        return [listed.get(self.singular(term), UNLISTED)]


def _roles(rows: Ints) -> Floats:
    table = word_vectors()
    vectors = table.vectors[rows].astype(np.float32)
    typical = (table.vectors[table.rows(words)].astype(np.float32) for words in ROLES.values())
    return (
        np.column_stack([(vectors @ words.T).max(axis=1) for words in typical]).astype(np.float64)
        / VECTOR_SCALE**2
    )


def ragged(rows: Sequence[Sequence[int]]) -> tuple[Longs, Ints]:
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    return starts_of(lengths), np.fromiter(chain.from_iterable(rows), np.int32)


@lru_cache(_CACHED)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)


@lru_cache(_CACHED // 2)
def _without_a_letter(word: str) -> list[str]:
    """Two words are a keystroke apart if they have one of these in common. Slips spare the first letter."""
    if not 3 <= len(word) <= 20 or not word.isalpha():
        return []
    return [word, *(word[:place] + word[place + 1 :] for place in range(1, len(word)))]


def _slip(term: str, slips: Mapping[str, int]) -> int:
    return slips.get(next(filter(slips.__contains__, _without_a_letter(term)), ""), UNLISTED)
