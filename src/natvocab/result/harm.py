"""How much it matters if a doubtful point is wrong: little between twins, and fully between strangers."""

from functools import lru_cache

import numpy as np
import polars as pl

from natvocab.classes.casting.senses import ancestors, similarities
from natvocab.normalize.readings import PENALTY_PER_NAT
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import nearest_known
from natvocab.result.wording import wording_of

FULL = 100  # harm is in hundredths, so that sums are exact
_LEAST = 5
_OF_A_GAP = 50  # no label misleads less than a wrong one
_TWINS, _STRANGERS = 0.7, 0.35  # the similarity of two entities


def harms(points: pl.DataFrame, ontology: Ontology) -> pl.Series:
    """For each row of `phrase` and `entity`, from _LEAST to FULL."""
    rows = ontology.rows(nearest_known(points["entity"], ontology)).tolist()
    pairs = zip(points["phrase"].to_list(), rows, strict=True)
    return pl.Series("harm", [_harm(ontology, *pair) for pair in pairs], pl.Int64)


@lru_cache(maxsize=2**16)
def _harm(ontology: Ontology, phrase: str, entity: int) -> int:
    if entity < 0:
        return _OF_A_GAP
    word = wording_of(ontology).word(phrase, entity)
    return _among_senses(ontology, word, entity) if word else FULL


@lru_cache(maxsize=2**14)
def _among_senses(ontology: Ontology, word: str, entity: int) -> int:
    """The distance to the word's other senses, weighed by how likely each is."""
    entry, graph = ontology.lexicon.noun(word), ontology.graph
    rivals = dict(zip(entry.entities, entry.penalties, strict=False)) if entry else {}
    rivals.pop(entity, None)
    if not rivals:  # the doubt is about the word itself
        return FULL
    alike = similarities(graph, np.array([entity]), np.array(list(rivals)))[0]
    distance = ((_TWINS - alike) / (_TWINS - _STRANGERS)).clip(0, 1)
    above = ancestors(graph, entity)
    distance[[rival in above or entity in ancestors(graph, rival) for rival in rivals]] = 0
    chance = np.exp(-np.array(list(rivals.values())) / PENALTY_PER_NAT)
    return max(round(FULL * float(np.average(distance, weights=chance))), _LEAST)
