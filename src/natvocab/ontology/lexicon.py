"""The words of the ontology and of English, each with its senses and how often it names a visible thing."""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from natvocab.arrays import starts_of


class Role:
    """Bits of a word's `roles`. Plain integers, since they are tested once per word of every string."""

    ENGLISH = 1
    LABELLED = 2  # its senses come from curation/visual_senses.csv
    ADJECTIVE = 4
    VERB = 8
    FOREIGN = 16
    CUSTOM = 32
    EVERYDAY = 64
    COMPOUND = 128  # written with a space, or such a word without its spaces


WORD_SCHEMA = pl.Schema(
    {
        "word": pl.String(),
        "entities": pl.List(pl.Int32),  # every depictable sense
        "penalties": pl.List(pl.Int16),  # of the first few senses; the default method offers only those
        "singular": pl.String(),
        "spaced": pl.String(),  # for "lamppost", "lamp post"
        "cost": pl.Int16(),  # minus the log of how often it is typed, in tenths
        "roles": pl.UInt8(),
    }
)

RARE_WORDS = Path(__file__).parent / "data" / "rare-words.parquet"

_PLURAL_ENDINGS = (
    ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("oes", "o"),
    ("ies", "y"), ("ves", "f"), ("ves", "fe"), ("men", "man"),
)  # fmt: skip
_SPECIAL_ENDINGS = tuple(ending for ending, _ in _PLURAL_ENDINGS[1:])
_DROPPED = re.compile("['`\u2018\u2019\u00b4\u0300-\u036f]")
_ASCII_BREAKS = re.compile(r"[^a-z0-9]+")


def word_key(text: str) -> str:
    """The form in which words are compared: no case, accents, punctuation or invisible characters."""
    if text.isascii():
        return _ASCII_BREAKS.sub(" ", text.lower().replace("'", "").replace("`", "")).strip()
    kept = []
    for character in _DROPPED.sub("", unicodedata.normalize("NFKD", _DROPPED.sub("", text)).casefold()):
        category = unicodedata.category(character)
        if category != "Cf" and not "\ufe00" <= character <= "\ufe0f":
            kept.append(character if category[0] in "LMN" or category == "So" else " ")
    return unicodedata.normalize("NFC", " ".join("".join(kept).split()))


def regular_singulars(word: str) -> list[str]:
    if not word.endswith(_SPECIAL_ENDINGS):
        return [word[:-1]] if len(word) > 2 and word[-1] == "s" and word[-2] != "s" else []
    forms = [word[: -len(ending)] + singular for ending, singular in _PLURAL_ENDINGS if word.endswith(ending)]
    return [form for form in forms if len(form) > 1]


def is_rare_word(word: str) -> bool:
    """Whether a large spelling list has this word, or its singular. Only for words that the lexicon lacks."""
    return word in _rare_words() or not _rare_words().isdisjoint(regular_singulars(word))


@cache
def _rare_words() -> frozenset[str]:
    return frozenset(pl.read_parquet(RARE_WORDS)["word"].to_list())


def with_joined_forms(words: pl.DataFrame) -> pl.DataFrame:
    """Add each compound without its spaces, so that any spacing finds it, unless that is another noun."""
    joined = words.filter(pl.col("word").str.contains(" ")).with_columns(
        word=pl.col("word").str.replace_all(" ", ""), spaced="word"
    )
    is_filler = (pl.col("entities").list.len() == 0) & (pl.col("roles") & Role.LABELLED == 0)
    is_filler &= pl.col("singular").is_null()
    ranked = pl.concat([words.filter(~is_filler), joined, words.filter(is_filler)])
    return ranked.unique("word", keep="first", maintain_order=True)


class Entry(NamedTuple):
    """A noun as the lexicon has it. `word` is its dictionary form."""

    word: str
    entities: list[int]
    penalties: list[int]
    cost: int
    roles: int
    plural: bool


class Lexicon:
    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table
        self._rows = dict(zip(table["word"].to_list(), range(len(table)), strict=True))
        self._roles: bytes = table["roles"].to_numpy().tobytes()
        # Memory views, since reading one number from a NumPy array takes several times as long.
        self._costs = table["cost"].to_numpy().data
        self._entity_starts, self._penalty_starts = (
            starts_of(table[column].list.len().to_numpy()).data for column in ("entities", "penalties")
        )
        self._entities, self._penalties = (
            table[column].explode().drop_nulls().to_numpy().data for column in ("entities", "penalties")
        )
        plurals, singulars = table.select("word", "singular").drop_nulls()
        self._singular: dict[str, str] = dict(zip(plurals.to_list(), singulars.to_list(), strict=True))
        self._spaced = table["spaced"]
        self._has_custom_words = bool((table["roles"] & Role.CUSTOM).max())

    def roles(self, word: str) -> int:
        """Zero for a word in no list."""
        row = self._rows.get(word)
        return 0 if row is None else self._roles[row]

    def cost(self, word: str) -> int | None:
        row = self._rows.get(word)
        return None if row is None else self._costs[row]

    def noun(self, phrase: str) -> Entry | None:
        """The entry for a `word_key`, in either number and with any spacing."""
        joined, rows = phrase.replace(" ", ""), self._rows
        may_be_plural = joined.endswith(("s", "men")) or phrase.rpartition(" ")[2] in self._singular
        if not (may_be_plural or phrase in rows or joined in rows):  # as for most phrases
            return None
        entry = self._either_number(phrase)
        if entry and (entry.roles & Role.CUSTOM or not self._has_custom_words):
            return entry
        other = None if joined == phrase or joined.isdigit() else self._either_number(joined)
        return other if entry is None or (other and other.roles & Role.CUSTOM) else entry

    def _either_number(self, phrase: str) -> Entry | None:
        as_typed = self._entry(phrase, plural=phrase in self._singular) if phrase in self._rows else None
        if as_typed and (not self._has_custom_words or as_typed.roles & Role.CUSTOM):
            return as_typed
        for form in self._singulars(phrase):
            singular = self._entry(form, plural=True) if form in self._rows else None
            if singular and (not as_typed or singular.roles & Role.CUSTOM):
                return singular
        return as_typed

    def _singulars(self, phrase: str) -> list[str]:
        before, space, last = phrase.rpartition(" ")
        listed = [before + space + self._singular[last]] if last in self._singular else []
        return listed + regular_singulars(phrase) if phrase.endswith(("s", "men")) else listed

    def _entry(self, word: str, *, plural: bool) -> Entry | None:
        row = self._rows[word]
        roles, first, stop = self._roles[row], self._entity_starts[row], self._entity_starts[row + 1]
        if first == stop and not roles & Role.LABELLED:
            return None
        if roles & Role.COMPOUND and " " not in word:
            word = self._spaced[row]
        penalties = self._penalties[self._penalty_starts[row] : self._penalty_starts[row + 1]]
        cost = self._costs[row]
        return Entry(word, self._entities[first:stop].tolist(), penalties.tolist(), cost, roles, plural)
