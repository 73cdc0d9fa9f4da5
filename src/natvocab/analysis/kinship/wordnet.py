"""WordNet as published, which MN's Table 4 uses in place of natvocab's ontology."""

from functools import cache

import polars as pl

from natvocab.analysis.kinship.hierarchy import Hierarchy
from natvocab.analysis.memory import remembered
from natvocab.arrays import Ints
from natvocab.ontology import Ontology
from natvocab.ontology.lexicon import regular_singulars, word_key
from natvocab.ontology.model import DATA

PLAIN_WORDNET = DATA / "plain-wordnet.parquet"

_PAPER_DEPTH = 10  # MN, footnote 5


@remembered
def plain_hierarchy(ontology: Ontology, column: str) -> Hierarchy:
    """WordNet's own `parents` (hypernyms) or `wholes` (holonyms)."""
    edges = _plain_wordnet().select("row", column).explode(column).drop_nulls()
    return Hierarchy(
        edges["row"].to_numpy(), edges[column].to_numpy(), count=len(ontology.entities), depth=_PAPER_DEPTH
    )


def first_senses(names: pl.Series) -> Ints:
    """Each name's first noun sense in WordNet, visible or not, or -1."""
    first = dict(_plain_wordnet().select("first_sense_of", "row").explode("first_sense_of").iter_rows())

    def sense(key: str) -> int:
        return next((first[form] for form in (key, *regular_singulars(key)) if form in first), -1)

    senses = {name: sense(word_key(name)) for name in names.unique()}
    return names.replace_strict(senses, return_dtype=pl.Int32).cast(pl.Int32).to_numpy()


@cache
def _plain_wordnet() -> pl.DataFrame:
    """A row a synset, by id. Every ontology starts with the same rows."""
    return pl.read_parquet(PLAIN_WORDNET).with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32))
