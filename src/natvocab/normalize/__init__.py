"""From a typed string to the entities it may mean (NV 3.2). Each distinct string is read once."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from hashlib import blake2b
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from natvocab.arrays import Ints, starts_of
from natvocab.languages import AUTO, ENGLISH
from natvocab.marks import SYNSET, distinct_texts, string_codes
from natvocab.normalize.labels import Form, Label, label_of
from natvocab.normalize.multilingual.detection import declared_languages, languages_of
from natvocab.normalize.multilingual.reader import read_foreign
from natvocab.normalize.phrases import HeadFinder, SpacyHeadFinder
from natvocab.normalize.reader import PaperReader, Reader
from natvocab.normalize.readings import NO_ENTITY, Candidates, Language, Match, Reading, Readings, Slots
from natvocab.normalize.spelling import LONGEST_WORD, Speller
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import Lexicon, Role
from natvocab.processes import in_processes
from natvocab.settings import Settings

__all__ = [
    "NO_ENTITY",
    "Candidates",
    "Language",
    "Match",
    "Readings",
    "languages_of",
    "normalize",
    "normalize_marks",
]


_NOT_LETTERS = re.compile("[^a-z]+")
_MOST_KNOWN = 50_000
_AT_ONCE = 2_000
_WORTH_A_PROCESS = 30_000  # texts; starting one takes as long as reading half so many

_speller_for = lru_cache(maxsize=8)(Speller)


def normalize_marks(
    table: pl.DataFrame, ontology: Ontology, settings: Settings, languages: pl.Series | None = None
) -> tuple[Readings, Ints]:
    """A reading for each distinct text and language in a table of marks, and each mark's row there.

    `languages` is for a caller that has asked `languages_of` already.
    """
    if languages is None:
        languages = languages_of(table, ontology, settings.language)
    if SYNSET in table and table[SYNSET].count():
        table = table.with_columns(text=_with_synsets(table["text"], table[SYNSET], ontology))
    if (languages == ENGLISH).all():
        english = replace(settings, language=ENGLISH)
        return normalize(distinct_texts(table), ontology, english), string_codes(table["text"])
    is_detected = (declared_languages(table, settings.language) == AUTO) & (languages != ENGLISH)
    strings = pl.DataFrame({"text": table["text"], "code": languages, "is_detected": is_detected})
    distinct = strings.unique().sort(pl.all()).with_row_index()
    rows = strings.join(distinct, on=strings.columns, how="left", maintain_order="left")["index"]
    texts, codes, detected = (distinct[name].to_list() for name in strings.columns)
    return normalize(texts, ontology, settings, codes, detected), rows.cast(pl.Int32).to_numpy(writable=True)


def _with_synsets(texts: pl.Series, synsets: pl.Series, ontology: Ontology) -> pl.Series:
    """Each text after the id of its synset, as ImageNet writes it, unless WordNet has no such synset."""
    given = synsets.drop_nulls().unique()
    labels = [label_of(name.removesuffix("?"), ontology.lexicon) for name in given]
    rows = [ontology.synset(label.items[0]) if label.form == Form.SYNSET else -1 for label in labels]
    ids = synsets.replace_strict(given, ontology.column("entity", np.array(rows, np.int32)), default=None)
    return (ids + synsets.str.extract(r"(\??)$") + " " + texts).fill_null(texts)


def normalize(
    texts: Sequence[str],
    ontology: Ontology,
    settings: Settings,
    languages: Sequence[str] | None = None,
    detected: Sequence[bool] | None = None,
) -> Readings:
    """One reading for each text. It depends on that text and its language alone, never on the others.

    Without `languages`, each is in that of the settings, or else in English. A language that was only
    `detected` makes a reading less sure.
    """
    if languages is None:
        languages = [settings.language.replace(AUTO, ENGLISH)] * len(texts)
    detected = detected or [False] * len(texts)
    slices = [
        (
            texts[first : first + _AT_ONCE],
            languages[first : first + _AT_ONCE],
            detected[first : first + _AT_ONCE],
        )
        for first in range(0, len(texts) or 1, _AT_ONCE)
    ]
    parts = in_processes(
        partial(_Normalizer, ontology, settings), slices, most=len(texts) // _WORTH_A_PROCESS
    )
    labels, phrases, heads, modifiers = (
        list(chain.from_iterable(part.texts[column] for part in parts)) for column in range(4)
    )
    arrays = {name: np.concatenate([part.arrays[name] for part in parts]) for name in parts[0].arrays}
    for name in ("starts", "letter_starts"):
        arrays[name] = starts_of(arrays[name])
    key, head = (_codes(list(zip(languages, column, strict=True))) for column in (labels, heads))
    return Readings(phrases, heads, modifiers, Candidates(key=key, head=head, **arrays))


class _Part(NamedTuple):
    """Some texts' readings, as columns, which pass quickly between processes."""

    texts: tuple[list[Any], ...]  # labels, phrases, heads and modifiers
    arrays: dict[str, Any]  # fields of Candidates, with lengths in place of starts


class _Normalizer:
    def __init__(self, ontology: Ontology, settings: Settings) -> None:
        self._ontology = ontology
        self._is_paper = is_paper = settings.method == "paper"
        finder = (SpacyHeadFinder if settings.tagger == "spacy" else HeadFinder)(
            ontology, every_sense=is_paper
        )
        self._reader = (PaperReader if is_paper else Reader)(ontology, finder, _speller_for(ontology.lexicon))
        self._known = _known_readings(ontology, settings.method, settings.tagger)
        self._describe = cache(_described)

    def __call__(self, given: tuple[Sequence[str], Sequence[str], Sequence[bool]]) -> _Part:
        texts, languages, detected = given
        ontology, english = self._ontology, self._english
        if len(self._known) > _MOST_KNOWN:
            self._known.clear()
        cleaned = [label_of(text, ontology.lexicon) for text in texts]
        readings = [
            english(label)
            if code == ENGLISH or label.form in (Form.SYNSET, Form.CODE, Form.GUESSED)
            else read_foreign(
                text,
                code,
                ontology,
                partial(english, label),
                every_sense=self._is_paper,
                is_detected=is_detected,
            )
            for text, label, code, is_detected in zip(texts, cleaned, languages, detected, strict=True)
        ]
        # Only a string that is taken for English can be mistaken for it.
        leanings = [
            _language(label.phrase, ontology.lexicon, text) if code == ENGLISH else Language.ENGLISH
            for text, label, code in zip(texts, cleaned, languages, strict=True)
        ]
        phrase, match, _, surprise, head, modifiers, plural, discount = (
            [reading[field] for reading in readings] for field in range(len(Reading._fields))
        )
        slots = np.fromiter(
            chain.from_iterable(chain.from_iterable(one.candidates for one in readings)), np.int32
        )
        letters = [_letters(reading, label.phrase) for reading, label in zip(readings, cleaned, strict=True)]
        arrays = {
            "starts": np.array([len(reading.candidates) for reading in readings], np.int64),
            "entity": slots[0::2].copy(),
            "penalty": slots[1::2].copy(),
            "vertex": np.array([self._vertex(reading) for reading in readings], np.int64),
            "surprise": np.array(surprise, np.int32),
            "match": np.array(match, np.uint8),
            "language": np.array(leanings, np.uint8),
            "plural": np.array(plural, np.bool_),
            "discount": np.array(discount, np.uint8),
            "letter_starts": np.array([len(word) for word in letters], np.int64),
            "letters": np.frombuffer("".join(letters).encode("ascii"), np.uint8),
        }
        return _Part((list(map(tuple, cleaned)), phrase, head, modifiers), arrays)

    def _english(self, label: Label) -> Reading:
        return self._known.get(label) or self._known.setdefault(label, self._reader.read(label))

    def _vertex(self, reading: Reading) -> int:
        """Strings with the same candidates share a vertex, but a word that may be new has one to itself."""
        may_be_new, content, shared = self._describe(reading.match, reading.candidates)
        vertex = _hash(reading.phrase + content) if may_be_new else shared
        return _hash(f"{vertex}|{reading.discount}") if reading.discount else vertex


@lru_cache(maxsize=4)
def _known_readings(ontology: Ontology, method: str, tagger: str) -> dict[Label, Reading]:
    """A service meets the same strings in batch after batch."""
    return {}


def _described(match: Match, candidates: Slots) -> tuple[bool, str, int]:
    may_be_new = not candidates or any(entity == NO_ENTITY for entity, _ in candidates)
    # The paper's candidates have no penalties, and are one vertex however they were matched.
    content = f"|{match * any(penalty for _, penalty in candidates)}|{list(candidates)}"
    return may_be_new, content, _hash(content)


def _hash(content: str) -> int:
    return int.from_bytes(blake2b(content.encode(), digest_size=8).digest(), signed=True)


def _language(phrase: str, lexicon: Lexicon, typed: str) -> Language:
    if not phrase.isascii():
        return Language.FOREIGN if any(c.isalpha() and not c.isascii() for c in phrase) else Language.UNSURE
    roles = [lexicon.roles(word) & (Role.ENGLISH | Role.FOREIGN) for word in phrase.split()]
    if roles.count(Role.FOREIGN) > roles.count(Role.ENGLISH) and not (" " in phrase and lexicon.noun(phrase)):
        return Language.FOREIGN
    if Role.ENGLISH in roles:
        return Language.ENGLISH
    if 0 in roles or not roles:
        has_accents = not typed.isascii() and any(c.isalpha() and not c.isascii() for c in typed)
        return Language.FOREIGN if has_accents else Language.UNSURE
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
