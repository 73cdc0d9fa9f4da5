"""From a typed string to the entities it may mean (NV 3.2). Each distinct string is read once."""

import re
from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from hashlib import blake2b
from itertools import chain

import numpy as np

from natvocab.arrays import Ints, Longs, starts_of
from natvocab.normalize.labels import label_of
from natvocab.normalize.phrases import HeadFinder, SpacyHeadFinder
from natvocab.normalize.reader import PaperReader, Reader
from natvocab.normalize.readings import NO_ENTITY, Candidates, Language, Match, Reading, Readings, Slots
from natvocab.normalize.spelling import LONGEST_WORD, Speller
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import Lexicon, Role
from natvocab.settings import Settings

__all__ = ["NO_ENTITY", "Candidates", "Language", "Match", "Readings", "normalize"]


_NOT_LETTERS = re.compile("[^a-z]+")

_speller_for = lru_cache(maxsize=8)(Speller)


def normalize(texts: Sequence[str], ontology: Ontology, settings: Settings) -> Readings:
    """One reading for each text. It depends on that text alone, never on the others."""
    cleaned = [label_of(text, ontology.lexicon) for text in texts]
    is_paper = settings.method == "paper"
    finder = (SpacyHeadFinder if settings.tagger == "spacy" else HeadFinder)(ontology, every_sense=is_paper)
    reader = (PaperReader if is_paper else Reader)(ontology, finder, _speller_for(ontology.lexicon))
    distinct = {items: reader.read(items) for items in dict.fromkeys(cleaned)}
    readings = [distinct[items] for items in cleaned]
    slots = np.fromiter(
        chain.from_iterable(chain.from_iterable(reading.candidates for reading in readings)), np.int32
    )
    letters = [_letters(reading, items[0]) for reading, items in zip(readings, cleaned, strict=True)]
    return Readings(
        phrase=[reading.phrase for reading in readings],
        head=[reading.head for reading in readings],
        modifiers=[reading.modifiers for reading in readings],
        candidates=Candidates(
            starts=starts_of(np.array([len(reading.candidates) for reading in readings], np.int64)),
            entity=slots[0::2].copy(),
            penalty=slots[1::2].copy(),
            vertex=_vertices(readings),
            key=_codes(cleaned),
            head=_codes([reading.head for reading in readings]),
            surprise=np.array([reading.surprise for reading in readings], np.int32),
            match=np.array([reading.match for reading in readings], np.uint8),
            language=np.array([_language(items[0], ontology.lexicon) for items in cleaned], np.uint8),
            plural=np.array([reading.plural for reading in readings], np.bool_),
            letter_starts=starts_of(np.array([len(word) for word in letters], np.int64)),
            letters=np.frombuffer(bytearray("".join(letters), "ascii"), np.uint8),
        ),
    )


def _vertices(readings: list[Reading]) -> Longs:
    """Strings with the same candidates share a vertex, but a word that may be new has one to itself."""

    @cache
    def describe(match: Match, candidates: Slots) -> tuple[bool, str, int]:
        may_be_new = not candidates or any(entity == NO_ENTITY for entity, _ in candidates)
        # The paper's candidates have no penalties, and are one vertex however they were matched.
        content = f"|{match * any(penalty for _, penalty in candidates)}|{list(candidates)}"
        return may_be_new, content, _hash(content)

    vertices = []
    for reading in readings:
        may_be_new, content, shared = describe(reading.match, reading.candidates)
        vertices.append(_hash(reading.phrase + content) if may_be_new else shared)
    return np.array(vertices, np.int64)


def _hash(content: str) -> int:
    return int.from_bytes(blake2b(content.encode(), digest_size=8).digest(), signed=True)


def _language(phrase: str, lexicon: Lexicon) -> Language:
    if not phrase.isascii():
        return Language.FOREIGN if any(c.isalpha() and not c.isascii() for c in phrase) else Language.UNSURE
    roles = [lexicon.roles(word) & (Role.ENGLISH | Role.FOREIGN) for word in phrase.split()]
    if roles.count(Role.FOREIGN) > roles.count(Role.ENGLISH) and not (" " in phrase and lexicon.noun(phrase)):
        return Language.FOREIGN
    if Role.ENGLISH in roles:
        return Language.ENGLISH
    if 0 in roles or not roles:
        return Language.UNSURE
    entry = lexicon.noun(phrase)
    return Language.EITHER if entry and entry.roles & Role.EVERYDAY else Language.LIKELY_FOREIGN


def _letters(reading: Reading, typed: str) -> str:
    letters = typed if typed.isascii() and typed.isalpha() else _NOT_LETTERS.sub("", typed)
    return (
        letters if len(letters) <= LONGEST_WORD and reading.match not in (Match.NO_ANSWER, Match.CODE) else ""
    )


def _codes(values: Sequence[Hashable]) -> Ints:
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(value, row) for row, value in enumerate(values)], np.int32)
