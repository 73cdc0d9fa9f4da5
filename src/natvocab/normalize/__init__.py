"""From a typed string to the entities it may mean (NV 3.2). Each distinct string is read once."""

import re
from array import array
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from hashlib import blake2b
from itertools import chain, count, islice, starmap
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np
import polars as pl

from natvocab.arrays import Ints, starts_of
from natvocab.languages import AUTO, ENGLISH
from natvocab.marks import SYNSET, distinct_texts, string_codes
from natvocab.normalize.labels import Form, label_of
from natvocab.normalize.multilingual.detection import declared_languages, languages_of
from natvocab.normalize.multilingual.reader import read_foreign
from natvocab.normalize.phrases import HeadFinder, SpacyHeadFinder
from natvocab.normalize.reader import PaperReader, Reader
from natvocab.normalize.readings import NO_ENTITY, Candidates, Language, Match, Readings, Slots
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
_WITHOUT_LETTERS = (Match.NO_ANSWER, Match.CODE)
_MOST_KNOWN = 250_000  # strings, of about 500 bytes each
_AT_ONCE = 2_000
_WORTH_A_PROCESS = 30_000  # texts; starting one takes as long as reading half so many

_String = tuple[str, str, bool]  # a text, its language, and whether that was only detected
# A string's label, phrase, head, modifiers, letters, slots and _NUMBERS. Made of plain values alone, it is
# small, passes quickly between processes, and costs the garbage collector nothing.
_Row = tuple[str, str, str, str, str, bytes, bytes]
_NUMBERS = np.dtype(
    {
        "names": ["vertex", "surprise", "match", "language", "plural", "discount"],
        "formats": [np.int64, np.int32, np.uint8, np.uint8, np.bool_, np.uint8],
    }
)
_pack = Struct("=qiBB?B").pack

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
    strings = list(zip(texts, languages, detected or [False] * len(texts), strict=True))
    known = _known_rows(ontology, settings.method, settings.tagger)
    rows = dict(zip(strings, map(known.get, strings), strict=True))
    new = [string for string, row in rows.items() if row is None]
    slices = [new[first : first + _AT_ONCE] for first in range(0, len(new), _AT_ONCE)]
    parts = in_processes(partial(_Normalizer, ontology, settings), slices, most=len(new) // _WORTH_A_PROCESS)
    rows.update(zip(new, chain.from_iterable(parts), strict=True))
    if len(known) + len(new) > _MOST_KNOWN:  # the latest strings are the likeliest to come again
        known.clear()
    known.update(islice(rows.items(), _MOST_KNOWN))
    return _readings_of([*map(rows.__getitem__, strings)], languages)


@lru_cache(maxsize=4)
def _known_rows(ontology: Ontology, method: str, tagger: str) -> dict[_String, Any]:
    """A service meets the same strings in batch after batch, and a large corpus in part after part."""
    return {}


def _readings_of(rows: list[Any], languages: Sequence[str]) -> Readings:
    labels, phrases, heads, modifiers, letters, slots, packed = (
        list(map(itemgetter(field), rows)) for field in range(7)
    )
    numbers, pairs = np.frombuffer(b"".join(packed), _NUMBERS), np.frombuffer(b"".join(slots), np.int32)
    candidates = Candidates(
        starts=starts_of(np.fromiter(map(len, slots), np.int64, len(rows)) // (2 * pairs.itemsize)),
        entity=pairs[0::2].copy(),
        penalty=pairs[1::2].copy(),
        key=_codes(labels),
        head=_codes(zip(languages, heads, strict=True)),
        letter_starts=starts_of(np.fromiter(map(len, letters), np.int64, len(rows))),
        letters=np.frombuffer(bytearray("".join(letters), "ascii"), np.uint8),
        **{name: numbers[name].copy() for name in _NUMBERS.names or ()},
    )
    return Readings(phrases, heads, modifiers, candidates)


class _Normalizer:
    def __init__(self, ontology: Ontology, settings: Settings) -> None:
        self._ontology = ontology
        self._is_paper = is_paper = settings.method == "paper"
        finder = (SpacyHeadFinder if settings.tagger == "spacy" else HeadFinder)(
            ontology, every_sense=is_paper
        )
        reader = (PaperReader if is_paper else Reader)(ontology, finder, _speller_for(ontology.lexicon))
        self._english, self._describe = reader.read, cache(_described)

    def __call__(self, strings: Sequence[_String]) -> list[_Row]:
        return list(starmap(self._row, strings))

    def _row(self, text: str, code: str, is_detected: bool) -> _Row:
        lexicon = self._ontology.lexicon
        label = label_of(text, lexicon)
        if code == ENGLISH or label.form in (Form.SYNSET, Form.CODE, Form.GUESSED):
            reading = self._english(label)
        else:
            reading = read_foreign(
                text,
                code,
                self._ontology,
                partial(self._english, label),
                every_sense=self._is_paper,
                is_detected=is_detected,
            )
        phrase, match, candidates, surprise, head, modifiers, plural, discount = reading
        # Strings with the same candidates share a vertex, but a word that may be new has one to itself.
        slots, content, shared = self._describe(match, candidates)
        vertex = _hash(phrase + content) if shared is None else shared
        if discount:
            vertex = _hash(f"{vertex}|{discount}")
        # Only a string that is taken for English can be mistaken for it.
        leaning = _language(label.phrase, lexicon, text) if code == ENGLISH else Language.ENGLISH
        return (
            f"{code}{label.form}{label.phrase}{label.items or ''}",
            phrase,
            head,
            modifiers,
            "" if match in _WITHOUT_LETTERS else _letters(label.phrase),
            slots,
            _pack(vertex, surprise, match, leaning, plural, discount),
        )


def _described(match: Match, candidates: Slots) -> tuple[bytes, str, int | None]:
    """The slots packed, what a vertex is a hash of, and the vertex unless the word may be new."""
    numbers = [number for slot in candidates for number in slot]
    # The paper's candidates have no penalties, and are one vertex however they were matched.
    content = f"|{match * any(numbers[1::2])}|{list(candidates)}"
    may_be_new = not candidates or NO_ENTITY in numbers[::2]
    return array("i", numbers).tobytes(), content, None if may_be_new else _hash(content)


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


def _letters(typed: str) -> str:
    letters = typed.replace(" ", "")
    if not (letters.isascii() and letters.isalpha()):
        letters = _NOT_LETTERS.sub("", letters)
    return letters if len(letters) <= LONGEST_WORD else ""


def _codes(values: Iterable[Hashable]) -> Ints:
    """The place where each value first comes."""
    first: dict[Hashable, int] = {}
    return np.fromiter(map(first.setdefault, values, count()), np.int32)
