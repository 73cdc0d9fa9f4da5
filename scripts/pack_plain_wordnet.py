"""Pack WordNet 3.0's own first senses, hypernyms and holonyms, which the curated ontology changes.

Usage: python -m scripts.pack_plain_wordnet [WORDNET_FOLDER]
"""

import sys
from collections import defaultdict
from pathlib import Path

import polars as pl

from natvocab.analysis.kinship import PLAIN_WORDNET
from natvocab.ontology.lexicon import word_key
from scripts import wordnet_files


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else wordnet_files.DEFAULT_FOLDER
    first: dict[str, str] = {}
    index = wordnet_files.read_index(folder, "noun")
    # Of "bus" and "b.u.s.", which have one key, the plain spelling comes first.
    for word in sorted(index, key=lambda word: word != word_key(word)):
        first.setdefault(word_key(word), index[word][0])
    for plural, singular in wordnet_files.read_irregular_forms(folder, "noun").items():
        if singular in index:
            first.setdefault(word_key(plural), index[singular][0])
    words = defaultdict(list)
    for word, entity in first.items():
        words[entity].append(word)
    synsets = wordnet_files.read_synsets(folder)
    row = {entity: row for row, entity in enumerate(sorted(synsets))}
    table = pl.DataFrame(
        {
            "first_sense_of": [words[entity] for entity in row],
            "parents": [[row[above] for above in synsets[entity].parents] for entity in row],
            "wholes": [[row[whole] for whole in synsets[entity].parts_and_wholes] for entity in row],
        },
        schema={
            "first_sense_of": pl.List(pl.String),
            "parents": pl.List(pl.Int32),
            "wholes": pl.List(pl.Int32),
        },
    )
    table.write_parquet(PLAIN_WORDNET, compression_level=19, statistics=False)


if __name__ == "__main__":
    main()
