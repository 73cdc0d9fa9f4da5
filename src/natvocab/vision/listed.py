"""The classes of a user's list as entities, so that each can be told from the others by its name."""

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.classes.casting.senses import ancestors, is_catch_all
from natvocab.classes.tree import caster_for
from natvocab.ontology import Ontology
from natvocab.ontology.compounds import base_of, compound_id, grown, head_of
from natvocab.ontology.lexicon import word_key
from natvocab.result import Tables
from natvocab.result.wording import one_spelling, wording_of


def listed_entities(result: Tables) -> tuple[Ontology, Ints]:
    """The result's ontology with the compounds that its class list names, and the list's rows of that."""
    if result.classes is None:
        return result.ontology, np.empty(0, np.int32)
    base = base_of(result.ontology)
    read = caster_for(result.classes, base).rows.select("name", "entity", "parent")
    entity_of = dict(read.select("name", "entity").reverse().iter_rows())
    names = {
        stated or entity_meant(name, entity, base, parent=entity_of.get(parent)): name
        for stated, (name, entity, parent) in zip(
            result.classes.rows["entity"], read.iter_rows(), strict=True
        )
        if stated or not is_catch_all(name)
    }
    new = {entity: name for entity, name in names.items() if entity and result.ontology.row(entity) < 0}
    ontology = grown(result.ontology, new, new)
    listed = ontology.rows(pl.Series(list(names), dtype=pl.String))
    return ontology, np.unique(listed[listed >= 0])


def entity_meant(name: str, read: str | None, ontology: Ontology, *, parent: str | None = None) -> str | None:
    """`read` is the entity that the name was read as. A glass bottle is not just that, but a compound.

    So is an unknown or rare word that the list puts under another `parent`: Pink Lady is an apple there.
    """
    phrase, row = word_key(name), ontology.row(read or "")
    if parent and (
        row < 0 or not (ontology.is_everyday[row] or ontology.row(parent) in ancestors(ontology.graph, row))
    ):
        head, words = parent, tuple(phrase.split())
    elif read and (naming := wording_of(ontology).naming(phrase, row)):
        head, words = read, naming.rest
    else:
        return read
    return (
        compound if words and head_of(compound := compound_id(head, one_spelling(words)), ontology) else read
    )
