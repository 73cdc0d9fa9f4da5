"""One language's nouns, found by any spelling or inflection. scripts/pack_languages.py makes the files."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

import polars as pl

from natvocab.normalize.multilingual.grammar import DATA, Grammar

# A row without entities is a common word that names nothing visible.
WORD_SCHEMA = pl.Schema(
    {
        "word": pl.String(),  # a Grammar's key
        "plain": pl.String(),  # null if it is the word
        "stem": pl.String(),  # likewise
        "entities": pl.List(pl.String),
        "penalties": pl.List(pl.Int16),
        "cost": pl.Int16(),  # minus the log of how often it is typed, in tenths
        "is_sure": pl.Boolean(),  # whether its first sense rests on more than one automatic link
    }
)

# What it costs to take a string for another form of a word, in tenths of a nat.
_REWRITTEN, _PLAIN, _INFLECTED, _EACH_LETTER, _TYPO = 5, 10, 12, 7, 55
_SHORTEST_FORM, _SHORTEST_TYPO, _TWO_TYPOS = 3, 4, 10
_WORTH_RESPELLING = 125  # a rarer word is no likelier than an unknown one
_MOST_FORMS = 6


class Noun(NamedTuple):
    """A word that a string may be a form of, and what it costs to take it so."""

    word: str
    entities: list[str]
    penalties: list[int]
    cost: int
    is_sure: bool
    edits: int
    is_respelled: bool


class Lexicon:
    def __init__(self, code: str) -> None:
        self.grammar = Grammar(code)
        table = pl.read_parquet(DATA / f"{code}.parquet").sort("cost", maintain_order=True)
        self._table = table.drop("plain", "stem")
        self._rows = dict(zip(table["word"].to_list(), range(len(table)), strict=True))
        self._nouns = table.with_row_index().filter(pl.col("entities").list.len() > 0)
        self._nouns = self._nouns.with_columns(pl.col("plain", "stem").fill_null(pl.col("word")))
        self._by_plain, self._by_stem = (
            dict(self._nouns.group_by(form).agg(pl.col("index").head(_MOST_FORMS)).iter_rows())
            for form in ("plain", "stem")
        )

    def __contains__(self, key: str) -> bool:
        return key in self._rows

    def exactly(self, key: str) -> list[Noun]:
        noun = self._noun(self._rows[key], 0) if key in self._rows else None
        return [noun] if noun and noun.entities else []

    def forms(self, key: str) -> list[Noun]:
        """The word itself, and those that it is an inflection or an unaccented spelling of."""
        found = self.exactly(key)
        if found and found[0].is_sure:
            return found
        cheapest = {noun.word: noun for noun in sorted(self._other_forms(key), key=lambda one: -one.edits)}
        return found + [noun for noun in cheapest.values() if noun.word != key]

    def respellings(self, key: str) -> list[Noun]:
        """Common nouns that are one slip away, or two from a long word."""
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        plain = self.grammar.plain(key)
        if len(plain) < _SHORTEST_TYPO or key in self:
            return []
        words, rows = self._common
        most = 1 + (len(plain) >= _TWO_TYPOS)
        near = extract(plain, words, scorer=OSA.distance, score_cutoff=most, limit=_MOST_FORMS)
        return [
            self._noun(rows[place], _TYPO * max(int(slips), 1), is_respelled=True) for _, slips, place in near
        ]

    def _other_forms(self, key: str) -> Iterator[Noun]:
        from rapidfuzz.distance import Levenshtein

        plain, stem = self.grammar.plain(key), self.grammar.stem(key)
        for row in self._by_plain.get(plain, ()):
            yield self._noun(row, _PLAIN)
        for typed, listed in self.grammar.rewrites:
            if key.endswith(typed) and len(word := key.removesuffix(typed) + listed) >= _SHORTEST_FORM:
                yield from (noun._replace(edits=_REWRITTEN) for noun in self.exactly(word))
        if len(stem) < 2 or len(plain) < _SHORTEST_FORM or not self.grammar.inflected.search(key):
            return
        # A stemmer may leave a short word whole, or cut the dictionary's form further than the inflected one.
        for row in (*self._by_stem.get(stem, ()), *self._by_plain.get(stem, ())):
            noun = self._noun(row, 0)
            listed = self.grammar.plain(noun.word)
            # Inflection seldom shortens a word.
            letters = Levenshtein.distance(plain, listed) + 3 * max(len(listed) - len(plain), 0)
            yield noun._replace(edits=_INFLECTED + _EACH_LETTER * letters)

    @cached_property
    def _common(self) -> tuple[list[str], list[int]]:
        common = self._nouns.filter(pl.col("cost") <= _WORTH_RESPELLING)
        return common["plain"].to_list(), common["index"].to_list()

    def _noun(self, row: int, edits: int, *, is_respelled: bool = False) -> Noun:
        return Noun._make((*self._table.row(row), edits, is_respelled))


lexicon_of = cache(Lexicon)
