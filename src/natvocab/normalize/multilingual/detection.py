"""The language of each mark: the declared one, or else the one that the words of its own image point to.

It is naive Bayes over a short list of telling words, so no lexicon is opened to find that text is English.
A lead is the log of how much likelier words are in a language than in English, in tenths of a nat.
"""

from functools import cache, lru_cache

import numpy as np
import polars as pl

from natvocab.arrays import Longs
from natvocab.languages import AUTO, ENGLISH, LANGUAGE, LANGUAGES, code_of
from natvocab.marks import string_codes
from natvocab.normalize.multilingual.grammar import DATA, rules
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import Role, word_key

# Of languages that fit equally well, the first is taken.
CODES = (
    "zh", "es", "fr", "de", "pt", "it", "ru", "nl", "ca", "pl", "tr", "id", "sv", "cs", "vi", "uk", "ja",
    "ko", "ar", "hi",
)  # fmt: skip

_CODE = pl.Enum([AUTO, *LANGUAGES])

UNKNOWN_COST = 160  # of a word that a language's list lacks
_BORROWED = 40  # what an English word costs more in another language
_OWN_LETTERS, _OWN_SCRIPT = 45, 200  # the lead of a word that English could not spell
_PRIOR = 80  # the lead that a submission needs by itself
_MOST_FOR, _MOST_AGAINST = _PRIOR + 25, 50  # how far the rest of an image may move that
_MOST_PLAIN = 50_000
_CROWD, _USUAL_LEAD = 5, 10
_WORTH_WEIGHING = 30  # an image is English unless one of its words has this lead


def declared_languages(table: pl.DataFrame, default: str) -> pl.Series:
    """Each mark's code, or AUTO. A value that is no language was stored as a plain attribute."""
    if LANGUAGE not in table or not table[LANGUAGE].count():
        return pl.repeat(default, len(table), dtype=_CODE, eager=True)
    written = table[LANGUAGE].fill_null("")
    codes = {one: (code_of(one) or AUTO).replace(AUTO, default) for one in written.unique()}
    return written.replace_strict(codes, return_dtype=pl.String).cast(_CODE)


def languages_of(table: pl.DataFrame, ontology: Ontology, default: str = AUTO) -> pl.Series:
    """The code that each mark is read in. It depends on the marks of that image alone."""
    declared = declared_languages(table, default)
    if not (is_open := declared == AUTO).any():
        return declared
    languages = declared_languages(table, ENGLISH)
    telling = _telling(table["text"].filter(is_open).unique(), ontology)
    if telling.is_empty():
        return languages
    images = table["image"].filter(is_open & table["text"].is_in(telling.implode()))
    rows = (is_open & table["image"].is_in(images.implode())).arg_true()
    return languages.scatter(rows, _detected(table.select("image", "annotator", "text")[rows], ontology))


def leads(texts: pl.Series, ontology: Ontology) -> Longs:
    """For each text, a lead for each of CODES."""
    words = words_of(texts)
    distinct = words["word"].unique().sort()
    known = [_english_cost(word, ontology) for word in distinct]
    english = np.array([UNKNOWN_COST if cost is None else cost for cost in known], np.int64)
    unlisted = np.minimum(english + _BORROWED, np.maximum(english, UNKNOWN_COST))
    own = np.repeat(unlisted[:, None], len(CODES), axis=1)
    is_english = np.array([cost is not None for cost in known], np.bool_)
    clues = distinct.to_frame().with_row_index().join(_clues(), on="word")
    rows, columns = clues["index"].to_numpy(), clues["language"].to_numpy()
    own[rows, columns] = np.minimum(own[rows, columns], clues["cost"].to_numpy())
    english[rows] = np.where(english[rows] == 0, 0, clues["in_english"].to_numpy())
    # Accents alone may as well be those of a language that has no lexicon.
    is_foreign = ~distinct.str.contains(r"\p{Latin}").to_numpy()
    is_foreign[rows] = ~is_english[rows]
    found = english[:, None] - own + _by_letters(distinct) * is_foreign[:, None]
    found[english == 0] = 0
    summed = np.zeros((len(texts), len(CODES)), np.int64)
    np.add.at(summed, words["text"].to_numpy(), found[string_codes(words["word"])])
    for row in np.flatnonzero(summed.max(axis=1, initial=0) > 0).tolist():
        if " " in texts[row] and ontology.lexicon.noun(word_key(texts[row])):
            summed[row] = summed[row].clip(max=0)  # golf clubs are not Dutch
    return summed


def words_of(texts: pl.Series) -> pl.DataFrame:
    """Each `word` of two letters or one character, once for each place of a `text`."""
    lower = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all("\u0307", "")
    words = lower.str.extract_all(r"[\p{L}\p{M}]{2,}|[\p{L}--\p{Latin}]").list.head(16).list.unique()
    return words.to_frame("word").with_row_index("text").explode("word").drop_nulls()


def _telling(texts: pl.Series, ontology: Ontology) -> pl.Series:
    """The texts that have a word of another language, which in English work are few."""
    plain = _plain_texts(ontology)
    if len(plain) > _MOST_PLAIN:
        plain.clear()
    new = pl.Series([text for text in texts.to_list() if text not in plain], dtype=pl.String)
    if new.is_empty():
        return new
    words = words_of(new)
    listed = _telling_words()  # searched, since `is_in` would hash all of them anew
    is_listed = listed[listed.search_sorted(words["word"]).clip(0, len(listed) - 1)] == words["word"]
    suspects = new.gather(words["text"].filter(is_listed | words["word"].str.contains("[^a-z]")).unique())
    telling = suspects
    if len(suspects):
        telling = suspects.filter(leads(suspects, ontology).max(axis=1, initial=0) >= _WORTH_WEIGHING)
    plain.update(set(new.to_list()) - set(telling))
    return telling


@lru_cache(maxsize=4)
def _plain_texts(ontology: Ontology) -> set[str]:
    """Those that were found to have none, since a service meets the same texts in batch after batch."""
    return set()


@cache
def _telling_words() -> pl.Series:
    return _clues().filter(pl.col("in_english") - pl.col("cost") >= _WORTH_WEIGHING)["word"].sort()


def _detected(marks: pl.DataFrame, ontology: Ontology) -> pl.Series:
    """A submission is in one language, and likely in that of the others on its image."""
    texts = marks["text"].unique().sort()
    lead = leads(texts, ontology)
    image, text = string_codes(marks["image"]), string_codes(marks["text"])
    submission = marks.select(pl.struct("image", "annotator").rank("dense") - 1).to_series().to_numpy()
    said = pl.DataFrame({"image": image, "submission": submission, "text": text}).unique()
    # A word counts once for an image, or ten people's "pan" would add up to Spanish.
    said = said.with_columns(is_alone=pl.len().over("image", "text") == 1)
    in_image = _summed(said.unique(["image", "text"]), "image", lead, image.max() + 1)
    own, only_theirs = (
        _summed(rows, "submission", lead, submission.max() + 1) for rows in (said, said.filter("is_alone"))
    )
    of_submission = said.unique("submission").sort("submission")["image"].to_numpy()
    people = np.bincount(of_submission)[:, None]
    usual = _summed(said, "image", lead, image.max() + 1) // people
    # A crowd whose usual words are English counts against a stranger, who does not speak for it.
    is_english = (people >= _CROWD) & (usual < _USUAL_LEAD)
    rest = np.where(is_english[of_submission], -_MOST_AGAINST, in_image[of_submission] - only_theirs)
    rest -= np.maximum(rest.max(axis=1, keepdims=True) - _MOST_FOR, 0)
    total = own + np.maximum(rest, -_MOST_AGAINST) - _PRIOR
    chosen = np.where(total.max(axis=1) > 0, total.argmax(axis=1), len(CODES))
    return pl.Series([*CODES, ENGLISH], dtype=_CODE).gather(chosen[submission])


def _summed(rows: pl.DataFrame, by: str, lead: Longs, count: int) -> Longs:
    sums = np.zeros((count, len(CODES)), np.int64)
    np.add.at(sums, rows[by].to_numpy(), lead[rows["text"].to_numpy()])
    return sums


def _english_cost(word: str, ontology: Ontology) -> int | None:
    """Zero for one of the user's own names, which belong to every language."""
    key, lexicon = word_key(word), ontology.lexicon
    noun = lexicon.noun(key)
    roles = noun.roles if noun else lexicon.roles(key)
    if roles & Role.CUSTOM:
        return 0
    # Café is English, but few who write English add an accent.
    cost = (noun.cost if noun else lexicon.cost(key) or 0) + _BORROWED * (not word.isascii())
    return cost if roles & Role.ENGLISH and (word.isascii() or cost < UNKNOWN_COST - 20) else None


def _by_letters(words: pl.Series) -> Longs:
    found = np.zeros((len(words), len(CODES)), np.int64)
    rows = words.str.contains("[^a-z]").arg_true()
    others = words.gather(rows)
    lead = np.where(others.str.contains(r"\p{Latin}").to_numpy(), _OWN_LETTERS, _OWN_SCRIPT)
    for column, code in enumerate(CODES if len(rows) else ()):
        fits = others.str.contains(f"^[a-z{rules()[code].get('letters', '')}]+$")
        found[rows.to_numpy(), column] = lead * fits.to_numpy()
    return found


@cache
def _clues() -> pl.DataFrame:
    """A `word`'s `cost` in a `language`, by its place in CODES, and `in_english`, as a word or a typo."""
    return pl.read_parquet(DATA / "clues.parquet")
