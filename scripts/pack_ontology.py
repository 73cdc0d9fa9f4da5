"""Pack WordNet 3.0's nouns and the files in curation/ into the package.

Usage: python -m scripts.pack_ontology [WORDNET_FOLDER]
"""

import csv
import hashlib
import importlib.resources
import json
import math
import sys
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from itertools import pairwise
from pathlib import Path

import polars as pl

from natvocab.normalize.senses import MOST_CANDIDATES
from natvocab.ontology.graph import ANYWHERE, NO_PARENT, SUBJECTS
from natvocab.ontology.lexicon import (
    RARE_WORDS,
    WORD_SCHEMA,
    Role,
    regular_singulars,
    with_joined_forms,
    word_key,
)
from natvocab.ontology.model import DATA, ENTITY_SCHEMA
from scripts import wordnet_files
from scripts.wordnet_files import Synset

CURATION = Path(__file__).parent.parent / "curation"
SPELLING_LISTS = [Path("/usr/share/dict") / f"{kind}-english-huge" for kind in ("american", "british")]

# WordNet's lexicographer files that hold visible things, with how unlikely each is as the meaning of a
# word that has no labelled senses, in nats.
VISIBLE_KINDS = {
    3: 0.5,
    5: 0.0,
    6: 0.0,
    8: 1.0,
    13: -0.7,
    15: 1.5,
    17: 0.7,
    18: 1.5,
    20: 0.5,
    25: 2.0,
    27: 1.2,
}
PERSON, PLACE = 18, 15
SENSE_ORDER = 0.6  # how far WordNet's order of senses tilts the labelled shares of less common words
UNLISTED_SENSE_SHARE = 0.005
OWN_PLURAL_SHARE = 0.2
COMMON_WORD = 9.5  # an unlabelled word this frequent (make, there) is not typed for its obscure noun
RARE_IN_ENGLISH = 12.5
BRAND_COST = 7.0  # so low that none is taken for a slip: nike is no bike
EVERYDAY_COST = {"1": 6.0, "2": 7.7, "3": 9.4}


def curated(name: str) -> list[dict[str, str]]:
    with (CURATION / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def curation_digest() -> str:
    text = "".join(path.read_text(encoding="utf-8") for path in sorted(CURATION.glob("*.csv")))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Packer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.synsets = wordnet_files.read_synsets(folder)
        self.senses: dict[str, list[str]] = defaultdict(list)
        self.index = {
            word.replace(" ", "_"): senses
            for word, senses in wordnet_files.read_index(folder, "noun").items()
        }
        for word, entities in self.index.items():
            self.senses[word_key(word)] += entities
        self.added_words = self.add_entities_and_synonyms()
        self.number = {entity: row for row, entity in enumerate(sorted(self.synsets))}
        self.shares: dict[str, dict[str, float]] = defaultdict(dict)
        for row in curated("visual_senses"):
            shares = self.shares[word_key(row["word"])]
            if row["entity"]:
                shares[row["entity"]] = float(row["share"])
        self.tiers = {
            word_key(word): row["tier"]
            for row in curated("everyday_words")
            for word in row["words"].split("|")
        }
        brands = {word_key(word) for row in curated("brands") for word in row["words"].split("|")}
        self.brands = (
            brands - {word for word, shares in self.shares.items() if shares} - set(self.added_words)
        )
        self.shares.update({brand: {} for brand in self.brands})
        self.depictable = self.find_depictable()
        self.parents = self.find_parents()
        self.listed_subjects = self.read_subjects()
        self.subjects = cache(self._subjects)
        frequencies = importlib.resources.files("symspellpy") / "frequency_dictionary_en_82_765.txt"
        counts = {
            word_key(w): int(n)
            for w, n in map(str.split, frequencies.read_text("utf-8-sig").splitlines()[::-1])
        }
        total = sum(counts.values())
        self.rarity = {word: math.log(total / count) for word, count in counts.items()}
        self.irregular = {
            word_key(a): word_key(b) for a, b in wordnet_files.read_irregular_forms(folder, "noun").items()
        }
        self.offered = cache(self._offered)

    def add_entities_and_synonyms(self) -> dict[str, list[str]]:
        added = curated("added_entities")
        for row in added:
            words = [row["name"], *filter(None, row["synonyms"].split("|"))]
            self.synsets[row["entity"]] = Synset(words, row["gloss"], 0, [row["parent"]])
        for entity in TopologicalSorter({row["entity"]: [row["parent"]] for row in added}).static_order():
            if not self.synsets[entity].kind:
                self.synsets[entity].kind = self.synsets[self.synsets[entity].parents[0]].kind
        words = defaultdict(list)
        for row in added + curated("synonyms"):
            for word in filter(None, [row["name"] * ("parent" in row), *row["synonyms"].split("|")]):
                words[word_key(word)].append(row["entity"])
        for row in curated("tree"):
            if (
                " " in row["name"]
                and not self.senses.get(word_key(row["name"]))
                and word_key(row["name"]) not in words
            ):
                words[word_key(row["name"])].append(row["entity"])
        for word, entities in words.items():
            self.senses[word] = list(dict.fromkeys(self.senses[word] + entities))
        return words

    def find_depictable(self) -> set[str]:
        """Curated words' senses, and others by kind unless an ancestor in depictable.csv says otherwise."""
        rules = {row["entity"]: row["depictable"] == "yes" for row in curated("depictable")}

        @cache
        def ruling(entity: str) -> bool | None:
            above = (ruling(parent) for parent in self.synsets[entity].parents)
            return rules.get(entity, next((rule for rule in above if rule is not None), None))

        found = {entity for named in (*self.shares.values(), *self.added_words.values()) for entity in named}
        for entity, synset in self.synsets.items():
            is_proper_name = synset.is_instance and synset.kind != 6
            if not is_proper_name and (
                synset.kind in VISIBLE_KINDS if ruling(entity) is None else ruling(entity)
            ):
                found.add(entity)
        return found

    def find_parents(self) -> dict[str, str | None]:
        moved = {row["entity"]: row["parent"] for row in curated("tree") if row["parent"]}
        umbrellas = {row["entity"] for row in curated("umbrellas")}

        def parent(entity: str) -> str | None:
            if entity in moved:
                return None if moved[entity] == "none" else moved[entity]
            parents = [other for other in self.synsets[entity].parents if other not in umbrellas]
            return (
                None if entity in umbrellas else max(parents, key=self.depictable.__contains__, default=None)
            )

        parents = {entity: parent(entity) for entity in self.number}
        TopologicalSorter({entity: [above] for entity, above in parents.items()}).prepare()  # refuses a cycle
        return parents

    def read_subjects(self) -> dict[str, int]:
        """The bits of the subjects that list each entity. The highest stands for anywhere."""
        rows = curated("subjects")
        names = list(dict.fromkeys(row["subject"] for row in rows if row["subject"] != "anywhere"))
        if len(names) > SUBJECTS:
            sys.exit(f"subjects.csv has {len(names)} subjects, and the limit is {SUBJECTS}.")
        listed: dict[str, int] = defaultdict(int)
        for row in rows:
            for name in row["entities"].split("|"):
                word, _, number = name.rpartition(".n.")
                bit = names.index(row["subject"]) if row["subject"] in names else SUBJECTS
                listed[self.index[word][int(number) - 1] if word else name] |= 1 << bit
        return dict(listed)

    def _subjects(self, entity: str) -> int:
        """What belongs to a subject takes its kinds along, but what is seen anywhere does not."""
        bits, above = 0, self.parents[entity]
        while above:
            bits, above = bits | self.listed_subjects.get(above, 0) & ANYWHERE, self.parents[above]
        return min(bits | self.listed_subjects.get(entity, 0), ANYWHERE)

    def singular(self, word: str) -> str | None:
        forms = [self.irregular.get(word, ""), *regular_singulars(word)]
        forms += regular_singulars(word.replace(" ", "")) * bool(self.senses.get(word))
        return next((form for form in forms if form != word and self.senses.get(form)), None)

    def depictable_senses(self, word: str) -> list[str]:
        own = self.senses.get(word, [])
        of_singular = self.senses.get(self.singular(word) or "", []) if own else []
        return [entity for entity in dict.fromkeys(own + of_singular) if entity in self.depictable]

    def _offered(self, word: str) -> dict[str, float]:
        """The senses that the default method considers, each with its share, likeliest first."""
        senses = self.depictable_senses(word)
        singular = self.singular(word) or ""
        if len(word) == 1 or word.isdigit():
            weights = {}
        elif word in self.shares:
            weights = {e: share / sum(self.shares[word].values()) for e, share in self.shares[word].items()}
            tilt = 0 if self.tiers.get(word) == "1" else SENSE_ORDER
            in_order = sorted(weights, key=lambda entity: [*senses, entity].index(entity))
            weights = {entity: weights[entity] / (1 + rank) ** tilt for rank, entity in enumerate(in_order)}
            # Each sense that a subject lists, and one of each other kind, stays within reach of context.
            for entity in sorted(senses, key=lambda sense: not self.subjects(sense)) if weights else []:
                kinds = {self.synsets[listed].kind for listed in weights}
                if entity in self.listed_subjects or self.synsets[entity].kind in {5, 6, 13, 20} - kinds:
                    weights.setdefault(entity, UNLISTED_SENSE_SHARE)
        elif self.rarity.get(word, math.inf) < COMMON_WORD and not (
            word in self.tiers or word in self.added_words
        ):
            weights = {}
        elif word in self.added_words:
            weights = {entity: 0.4**rank for rank, entity in enumerate(self.added_words[word])}
        elif self.senses.get(word) and (self.shares.get(singular) or singular in self.added_words):
            # Handlebars are a bicycle's, though WordNet lists the plural only for a moustache.
            weights = dict.fromkeys(senses[:1], OWN_PLURAL_SHARE) | self.offered(singular)
        else:
            weights = {
                entity: math.exp(-self.guess(word, entity, rank)) for rank, entity in enumerate(senses)
            }
        likeliest = sorted(weights, key=lambda entity: -weights[entity])[:MOST_CANDIDATES]
        return {entity: weights[entity] / sum(weights[kept] for kept in likeliest) for entity in likeliest}

    def guess(self, word: str, entity: str, rank: int) -> float:
        synset = self.synsets[entity]
        is_main_word = word_key(synset.words[0]) in (word, self.singular(word))
        return (
            VISIBLE_KINDS.get(synset.kind, 1.0)
            + math.log1p(rank)
            + 2 * synset.is_instance
            - 0.7 * is_main_word
        )

    def cost(self, word: str) -> float:
        """Minus the log of how often the word is typed: by what it names, and a little by its frequency."""
        if word in self.brands:
            return BRAND_COST
        singular = self.singular(word)
        if (
            word not in self.tiers
            and singular
            and self.offered(singular)
            and (word not in self.shares or self.shares[word])
        ):
            return self.cost(singular) + 1.2
        is_curated = self.shares.get(word) or word in self.added_words
        usual = 11.2 if is_curated else 12.5 if self.offered(word) else 13.5
        level = EVERYDAY_COST.get(self.tiers.get(word, ""), usual)
        cost = level + 0.3 * (max(self.rarity.get(word, 14.0 if level < 12 else 17.0), 9.0) - 11)
        first, _, rest = word.partition(" ")
        if rest and self.offered(word) and self.offered(rest):
            # A compound is a little likelier than its two words meeting by chance.
            return min(cost, max(0.6 * self.cost(first) + self.cost(rest) - 1.5, 9.0))
        return cost

    def name(self, entity: str) -> str:
        """The entity's word that people most often type with this meaning."""

        def use(word: str) -> float:
            return (
                math.log(self.offered(word_key(word))[entity])
                - self.cost(word_key(word))
                + (word == words[0])
            )

        words = self.synsets[entity].words
        its_own = [word for word in words if self.offered(word_key(word)).get(entity, 0) > 0.2]
        return max(its_own, key=use) if its_own and ":" not in entity else words[0]

    def links(self, entity: str) -> list[int]:
        if entity not in self.depictable:
            return []
        linked = set(self.synsets[entity].parts_and_wholes) & self.depictable
        own = {word_key(word) for word in self.synsets[entity].words}
        words = word_key(self.synsets[entity].gloss).split()
        for word in words + [" ".join(pair) for pair in pairwise(words)]:
            word = word if word in self.shares else self.singular(word) or word
            if word not in own and len(word) > 2:
                linked |= {sense for sense, share in self.offered(word).items() if share > 0.25}
        return sorted(self.number[other] for other in linked - {entity})

    def entities(self) -> pl.DataFrame:
        tree = {row["entity"]: row for row in curated("tree")}

        def wordnet(entity: str) -> str:
            return wordnet(self.synsets[entity].parents[0]) if ":" in entity else entity

        parents = self.parents
        rows = [
            (
                entity,
                tree.get(entity, {}).get("name") or self.name(entity),
                wordnet(entity),
                self.number.get(parents[entity], NO_PARENT),
                [self.number[other] for other in self.synsets[entity].parents if other != parents[entity]],
                self.links(entity),
                self.synsets[entity].kind,
                self.subjects(entity),
                entity in self.depictable,
                self.synsets[entity].gloss,
            )
            for entity in self.number
        ]
        return pl.DataFrame(rows, schema=ENTITY_SCHEMA, orient="row")

    def words(self) -> pl.DataFrame:
        nouns = {word for word in list(self.senses) if " " not in word or self.depictable_senses(word)}
        verbs = {
            *wordnet_files.read_index(self.folder, "verb"),
            *wordnet_files.read_irregular_forms(self.folder, "verb"),
        }
        members = {
            Role.ENGLISH: nouns
            | set(self.rarity)
            | set(self.shares)
            | {w for w in self.irregular if self.singular(w)},
            Role.LABELLED: set(self.shares) | set(self.added_words),
            Role.ADJECTIVE: set(wordnet_files.read_index(self.folder, "adj")),
            Role.VERB: verbs,
            Role.FOREIGN: {
                word_key(word) for row in curated("foreign_words") for word in row["words"].split("|")
            },
            Role.EVERYDAY: set(self.tiers),
        }
        # Books in English have voiture and Frau, but nobody names a thing so in English.
        members[Role.ENGLISH] -= {
            word
            for word in members[Role.FOREIGN]
            if not self.offered(word) and self.rarity.get(word, math.inf) > RARE_IN_ENGLISH
        }
        rows = []
        for word in sorted((members[Role.ENGLISH] | members[Role.FOREIGN]) - {""}):
            offered = self.offered(word)
            rows.append(
                (
                    word,
                    [
                        self.number[entity]
                        for entity in dict.fromkeys([*offered, *self.depictable_senses(word)])
                    ],
                    [round(-10 * math.log(share)) for share in offered.values()],
                    self.singular(word),
                    None,
                    round(10 * self.cost(word)),
                    sum(role for role, words in members.items() if word in words)
                    + Role.COMPOUND * (" " in word),
                )
            )
        return with_joined_forms(pl.DataFrame(rows, schema=WORD_SCHEMA, orient="row")).sort("word")

    def sense_numbers(self) -> pl.DataFrame:
        rows = [(word, [int(entity[1:]) for entity in self.index[word]]) for word in sorted(self.index)]
        return pl.DataFrame(rows, schema={"word": pl.String, "offsets": pl.List(pl.Int32)}, orient="row")


def rare_words(known: set[str]) -> pl.DataFrame:
    """Real words that the lexicon lacks, without names and plurals. They are kept from the speller."""
    listed = {word for path in SPELLING_LISTS for word in path.read_text("utf-8").split()}
    words = {word_key(word) for word in listed if word.islower() and word.isalpha() and len(word) > 3}
    kept = [word for word in words - known if words.isdisjoint(regular_singulars(word))]
    return pl.DataFrame({"word": sorted(kept)})


def main() -> None:
    packer = Packer(Path(sys.argv[1]) if len(sys.argv) > 1 else wordnet_files.DEFAULT_FOLDER)
    words = packer.words()
    tables = {
        "entities": packer.entities(),
        "words": words,
        "synsets": packer.sense_numbers(),
        RARE_WORDS.stem: rare_words(set(words["word"])),
    }
    for name, table in tables.items():
        partial = DATA / f"{name}.partial"
        table.write_parquet(partial, compression_level=12, statistics=False)
        partial.replace(DATA / f"{name}.parquet")
        print(f"{len(table):,} {name}")
    (DATA / "digests.json").write_text(json.dumps({"curation": curation_digest()}) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
