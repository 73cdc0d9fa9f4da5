"""Pack each language's lexicon, and the words that give a language away, into the package.

Usage: python -m scripts.pack_languages WORDNETS_FOLDER [CODE...]

The folder has CODE.csv.gz, with `word,entity,source` from the Open Multilingual Wordnet. It also needs the
`languages` dependency group and Debian's `unicode-cldr-core`.
"""

import argparse
import math
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import polars as pl
import wordfreq

from natvocab.languages import ENGLISH
from natvocab.normalize import normalize
from natvocab.normalize.multilingual.detection import CODES, UNKNOWN_COST, words_of
from natvocab.normalize.multilingual.grammar import DATA, Grammar, rules
from natvocab.normalize.multilingual.lexicon import WORD_SCHEMA, Lexicon
from natvocab.ontology import builtin_ontology
from natvocab.ontology.lexicon import Role, word_key
from natvocab.settings import Settings
from scripts import language_sources as sources

MOST_SENSES, LEAST_SHARE, LEAST_SUPPORT, SURE_SUPPORT = 6, 0.01, 0.12, 1.5
NEVER_TYPED = 2e-7  # the frequency of an entity that no English word usually means
RARE_COMPOUND_COST = 130
# Below 1, so that an object's other names can choose among the things that one word covers.
FREQUENCY_POWER, SUPPORT_POWER = 0.45, 0.75
COMMON_WORDS, COST_OF_OTHER_WORDS = 8_000, 130
INFLECTED_WORDS, TELLING_COST, CLOSED_CLASS_COST, LEAST_AS_TYPO = 30_000, 110, 80, 140
WRITTEN_IN_ENGLISH = 3  # on the Zipf scale, once in a million words
HAN = re.compile("[\u3400-\u9fff]+")


@cache
def frequencies() -> dict[str, float]:
    """How often each visible entity is named in English, which is the prior in every language."""
    ontology = builtin_ontology()
    ids = ontology.entities["entity"].to_list()
    found = dict.fromkeys(ontology.entities.filter("depictable")["entity"], NEVER_TYPED)
    # A rare compound of common words is cheap only so that the speller prefers it: sun plant, iron boot.
    is_rare = pl.col("word").str.contains(" ") & (pl.col("roles") & (Role.EVERYDAY | Role.LABELLED) == 0)
    cost = pl.when(is_rare).then(pl.col("cost").clip(RARE_COMPOUND_COST)).otherwise("cost")
    words = ontology.words.filter(pl.col("spaced").is_null()).select("entities", "penalties", cost)
    for entities, penalties, cost in words.iter_rows():
        for row, penalty in zip(entities, penalties, strict=False):
            found[ids[row]] = found.get(ids[row], 0) + math.exp(-(cost + penalty) / 10)
    return found


def links_of(folder: Path, code: str) -> list[sources.Link]:
    links = [
        *sources.from_wordnets(folder, code),
        *sources.from_emoji(code),
        *sources.from_translations(code),
    ]
    if code == "zh":
        links += sources.from_cedict()
    return [*sources.with_kana(links), *sources.from_jmdict()] if code == "ja" else links


def lexicon(folder: Path, code: str) -> pl.DataFrame:
    grammar, often = Grammar(code), frequencies()
    key = cache(grammar.key)
    support: dict[str, Counter[str]] = defaultdict(Counter)
    for word, entity, weight in links_of(folder, code):
        if any(map(str.isalpha, key(word))):
            support[key(word)][entity] += weight
    strongest: Counter[str] = Counter()
    for senses in support.values():
        for entity, weight in senses.items():
            strongest[entity] = max(strongest[entity], weight)

    rows = {}
    for word, senses in support.items():
        weights = Counter(
            {
                entity: weight**SUPPORT_POWER * often[entity] ** FREQUENCY_POWER
                for entity, weight in senses.items()
                if entity in often and weight >= LEAST_SUPPORT
            }
        )
        total = weights.total()
        kept = [pair for pair in weights.most_common(MOST_SENSES) if pair[1] >= LEAST_SHARE * total]
        if kept:
            typed = sum(often[one] * (senses[one] / max(strongest[one], 2)) ** 2 for one, _ in kept)
            rows[word] = (
                [entity for entity, _ in kept],
                [round(10 * math.log(total / weight)) for _, weight in kept],
                min(round(-10 * math.log(typed)), 170),
                senses[kept[0][0]] >= SURE_SUPPORT,
            )
    for word in map(key, wordfreq.top_n_list(code, COMMON_WORDS) if code != "zh" else ()):
        rows.setdefault(word, ([], [], COST_OF_OTHER_WORDS, False))
    table = pl.DataFrame(
        [(word, grammar.plain(word), grammar.stem(word), *rest) for word, rest in rows.items() if word],
        WORD_SCHEMA,
        orient="row",
    )
    differing = (pl.when(pl.col(form) != pl.col("word")).then(form).alias(form) for form in ("plain", "stem"))
    return table.with_columns(differing).sort("word")


def clues() -> pl.DataFrame:
    """Each language's commonest names in their common forms, and the words that join them."""
    rows = []
    for number, code in enumerate(CODES):
        own, grammar = Lexicon(code), rules()[code]
        if code in ("ar", "hi", "ko"):
            continue  # their scripts are enough
        spelled = [
            *wordfreq.top_n_list(code, INFLECTED_WORDS),
            *pl.read_parquet(DATA / f"{code}.parquet")["word"],
        ]
        costs = {}
        for word in words_of(pl.Series(spelled))["word"].unique():
            nouns = own.forms(own.grammar.key(word))
            cost = min((noun.cost + noun.edits for noun in nouns), default=UNKNOWN_COST)
            # A noun that nobody writes is a wrong link, or a word of English.
            if cost <= TELLING_COST and (nouns[0].is_sure or word in _written(code)):
                costs[word] = cost
        for word, cost in list(costs.items()):
            if (unaccented := word_key(word)).isascii():
                costs.setdefault(unaccented, cost + 15)
        closed = [grammar.get(name, "") for name in ("openers", "links", "adjectives", "non_answers")]
        for word in words_of(pl.Series(" ".join(closed).split()))["word"]:
            costs[word] = min(costs.get(word, UNKNOWN_COST), CLOSED_CLASS_COST)
        rows += [(word, number, cost) for word, cost in costs.items() if code != "ja" or HAN.fullmatch(word)]
    table = pl.DataFrame(rows, {"word": pl.String, "language": pl.UInt8, "cost": pl.Int16}, orient="row")
    words = table["word"].unique().sort().to_list()
    surprises = normalize(words, builtin_ontology(), Settings(language=ENGLISH)).candidates.surprise
    in_english = pl.Series(map(cost_in_english, words, surprises.tolist()), dtype=pl.Int16)
    table = table.join(pl.DataFrame({"word": words, "in_english": in_english}), on="word")
    return table.sort("word", "language")


def cost_in_english(word: str, surprise: int) -> int:
    """As a name, as any other word of a phrase, or as a typo."""
    if not word.isascii():
        cost = UNKNOWN_COST
    elif builtin_ontology().lexicon.noun(word):
        cost = surprise
    else:
        cost = min(max(surprise, LEAST_AS_TYPO), UNKNOWN_COST + 20)
    zipf = wordfreq.zipf_frequency(word, ENGLISH)
    return min(cost, round(175 - 20 * zipf)) if zipf >= WRITTEN_IN_ENGLISH else cost


@cache
def _written(code: str) -> set[str]:
    return set(wordfreq.top_n_list(code, INFLECTED_WORDS))


def simplified_characters() -> str:
    """A line of traditional characters, over a line of the simplified ones that stand for them."""
    pairs = Counter(pair for old, new, _ in sources.cedict() for pair in zip(old, new, strict=False))
    in_simplified = Counter(character for _, new, _ in sources.cedict() for character in new)
    table = {old: new for (old, new), count in pairs.most_common()[::-1] if count > in_simplified[old]}
    table = {old: new for old, new in sorted(table.items()) if new not in table}
    return f"{''.join(table)}\n{''.join(table.values())}\n"


def write(table: pl.DataFrame, name: str) -> None:
    table.write_parquet(DATA / f"{name}.parquet", compression_level=19, statistics=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("codes", nargs="*")
    arguments = parser.parse_args()
    (DATA / "zh-characters.txt").write_text(simplified_characters(), encoding="utf-8")
    for code in arguments.codes or rules():
        write(lexicon(arguments.folder, code), code)
    write(clues(), "clues")


if __name__ == "__main__":
    main()
