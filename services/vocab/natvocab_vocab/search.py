"""Finding entities by a word: as an id, as people typed it, as a class's name, and by what it means."""

import re

import polars as pl

from natvocab.languages import AUTO, ENGLISH
from natvocab.normalize import NO_ENTITY, Match, languages_of, normalize
from natvocab.ontology.lexicon import regular_singulars
from natvocab.result.overrides import text_key, text_keys
from natvocab.settings import Settings
from natvocab_vocab.live import Live
from natvocab_vocab.store import documents
from natvocab_vocab.store.stream.strings import stored_key

# How well something fits, the best first.
_WHOLE, _MEANT, _A_WORD, _A_START, _INSIDE, _GUESSED = range(6)
_SHORTEST_INSIDE = 3  # letters, or "tv" would find "outvote"


def has_text(text: str) -> pl.Expr:
    """Whether a string's `key` contains it."""
    return pl.col("key").str.contains(_as_in_a_key(text_key(text)), literal=True)


def candidates(live: Live, text: str, sample: pl.DataFrame | None = None) -> list[str]:
    """The text as an id, as the name of an entity that a decision made, and as the normalizer reads it.

    That is in the languages that it has in a `sample` of points, or else in those that it may be in.
    """
    made = [entity for entity, name, _ in live.made.values() if text_key(name) == text_key(text)]
    return [text, *made, *_read(live, text, _languages(live, text, sample))["entity"]]


def search(live: Live, text: str) -> tuple[list[str], pl.DataFrame]:
    """The ids that fit, the best first, and the rows of tallies whose strings do, with their `fit`.

    An id may be of an entity without points, or of none.
    """
    fit = _fit(text)
    typed = live.tallies.select("entity", "text", "points", fit=fit).drop_nulls("fit")
    counts = live.counts()
    names = live.used.column("name", live.used.rows(counts["entity"]))
    named = counts.with_columns(key=pl.Series(map(stored_key, names), dtype=pl.String))
    read = _read(live, text, _languages(live, text, None))
    unused = read.filter("is_whole").join(counts, on="entity", how="anti")["entity"]
    parents = live.used.column("entity", live.used.parent[live.used.rows(unused)])
    ways = [
        typed.group_by("entity", "fit").agg(pl.sum("points")).filter(pl.col("points") > 0),
        named.select("entity", "points", fit=fit).drop_nulls("fit"),
        read.select("entity", fit=pl.when("is_whole").then(_MEANT).otherwise(_GUESSED)).join(
            counts, on="entity", how="left"
        ),
        # A fridge is a kind of refrigerator, which may be all that the vocabulary has.
        counts.filter(pl.col("entity").is_in(parents.implode())).with_columns(fit=_GUESSED),
        pl.DataFrame({"entity": [text.strip()], "fit": [_WHOLE]}),
    ]
    found = pl.concat(ways, how="diagonal_relaxed").drop_nulls("entity")
    best_first = found.sort("fit", -pl.col("points").fill_null(0), "entity")
    return best_first["entity"].unique(maintain_order=True).to_list(), typed


def _fit(text: str) -> pl.Expr:
    """Of a stored `key`, or null."""
    wanted, key = text_key(text), pl.col("key")
    forms = "|".join(re.escape(_as_in_a_key(one)) for one in (wanted, *regular_singulars(wanted)))
    may_be_inside = len(wanted) >= _SHORTEST_INSIDE or not wanted.isascii()
    return (
        pl.when(key.str.contains(f'^"({forms})"$'))
        .then(_WHOLE)
        .when(key.str.contains(f'[" ]({forms})(e?s)?[" ]'))
        .then(_A_WORD)
        .when(key.str.contains(f'[" ]{re.escape(_as_in_a_key(wanted))}'))
        .then(_A_START)
        .when(has_text(text) & may_be_inside)
        .then(_INSIDE)
    )


def _as_in_a_key(words: str) -> str:
    return documents.whole_text(words)[1:-1]


def _languages(live: Live, text: str, sample: pl.DataFrame | None) -> list[str]:
    ontology, language = live.computed_with, live.settings.language
    if sample is not None and len(sample):
        found = languages_of(sample, ontology, language).filter(text_keys(sample["text"]) == text_key(text))
        if len(found):
            return found.unique().sort().to_list()
    detected = languages_of(pl.DataFrame({"image": "", "annotator": "", "text": [text]}), ontology)[0]
    return list(dict.fromkeys([language.replace(AUTO, detected), ENGLISH, detected]))


def _read(live: Live, text: str, languages: list[str]) -> pl.DataFrame:
    """Each `entity` that the text may mean, and whether the text as a whole is a name of it."""
    ontology = live.computed_with
    found = normalize([text] * len(languages), ontology, Settings(method=live.settings.method), languages)
    rows, starts = found.candidates.entity, found.candidates.starts
    is_whole = (found.candidates.match == Match.WHOLE).repeat(starts[1:] - starts[:-1])
    return pl.DataFrame({"entity": ontology.column("entity", rows), "is_whole": is_whole}).filter(
        rows != NO_ENTITY
    )
