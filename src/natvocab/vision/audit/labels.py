"""What each mark's name may mean, and all the entities that its patch is weighed against."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from natvocab.arrays import Flags, Floats, Ints, Longs, ragged_rows
from natvocab.normalize import NO_ENTITY, normalize_marks
from natvocab.normalize.readings import PENALTY_PER_NAT
from natvocab.ontology import Ontology, builtin_ontology
from natvocab.ontology.compounds import base_of
from natvocab.ontology.graph import NO_PARENT
from natvocab.ontology.lexicon import word_key
from natvocab.result import Tables
from natvocab.vision.audit.descriptions import everyday_things

_MOST_UNUSED = 500  # entities of the user's ontology that no mark has; each costs a prompt
_LEAST_OUTSIDE = 0.1  # the share of mislabelled patches that show none of the collection's classes
# How well a patch of something else bears a name out, beside 1 for a patch of the name's own entity.
_OTHER_SENSE, _KIND = 0.1, 0.3


class Labels(NamedTuple):
    """A label is a string's reading with the entity that it was given. A column is one of `entities`."""

    of_mark: Longs
    entities: Ints
    column: Longs  # each label's own, or -1
    senses: csr_array  # by label and column: the words' prior
    support: csr_array  # likewise: how well a patch of that entity bears the label out
    related: csr_array  # likewise: not 0 for its senses, their kinds, and what they are kinds of
    is_legible: Flags  # by label: whether the model can be expected to know its name
    is_custom: Flags  # by column: whether it is an entity of the user's ontology
    is_spare: Flags  # by column: whether it is there whatever the marks say, as everyday things are
    share: Floats  # by column: the prior of what a patch shows
    is_a: csr_array  # by two columns: 1 where the first is the second or a kind of it


def labels_of(result: Tables, wanted: Flags) -> Labels:
    """The labels of the wanted marks. Other marks have the label -1."""
    ontology = result.ontology
    readings, reading = normalize_marks(result.marks, base_of(ontology), result.settings)
    given = np.column_stack([reading, result.whole.entity_rows])[wanted]
    distinct, places = np.unique(given, axis=0, return_inverse=True)
    of_mark = np.full(len(wanted), -1)
    of_mark[wanted] = places
    own = distinct[:, 1]

    label, slots = ragged_rows(readings.candidates.starts, distinct[:, 0])
    sense = readings.candidates.entity[slots]
    prior = np.exp(-readings.candidates.penalty[slots] / PENALTY_PER_NAT)
    # A compound stands in for its head.
    is_head = (own[label] >= len(base_of(ontology).entities)) & (sense == ontology.parent[own[label]])
    sense = np.where(is_head, own[label], sense)
    label, sense, prior = (one[sense != NO_ENTITY] for one in (label, sense, prior))

    is_named = own != NO_ENTITY
    is_custom = _is_custom(own, ontology)
    has_parent = is_custom & (ontology.parent[own] != NO_PARENT)
    others = np.union1d(ontology.rows(everyday_things()["entity"]), _unused(ontology))
    entities = np.unique(np.concatenate([own[is_named], sense, ontology.parent[own[has_parent]], others]))

    def by_label(rows: Longs, of: Ints, values: Floats | float = 1.0) -> csr_array:
        cells = (np.broadcast_to(values, len(rows)), (rows, np.searchsorted(entities, of)))
        return csr_array(cells, shape=(len(own), len(entities)), dtype=np.float32)

    is_a = _is_a(entities, ontology)
    senses, owned = by_label(label, sense, prior), by_label(np.flatnonzero(is_named), own[is_named])
    meant = owned.maximum(_OTHER_SENSE * senses.sign())
    support = meant.maximum(_KIND * (meant @ is_a.T).minimum(1))
    # The model may not know a variety of the user's, but it knows what that is a variety of.
    support = support.maximum(by_label(np.flatnonzero(has_parent), ontology.parent[own[has_parent]], _KIND))
    column = np.where(is_named, np.searchsorted(entities, own), -1)
    is_spare = np.isin(entities, others)
    return Labels(
        of_mark,
        entities,
        column,
        senses + 1e-6 * owned,  # its object's other names may have chosen an entity that is no sense of it
        support,
        support + meant @ is_a,
        np.array(
            [not custom or _is_legible(one, ontology) for one, custom in zip(own, is_custom, strict=True)]
        ),
        _is_custom(entities, ontology),
        is_spare,
        _shares(column[places], is_spare),
        is_a,
    )


def _is_custom(entities: Ints, ontology: Ontology) -> Flags:
    return (entities >= len(builtin_ontology().entities)) & (entities < len(base_of(ontology).entities))


def _unused(ontology: Ontology) -> Ints:
    can_show = np.flatnonzero(ontology.entities["depictable"].to_numpy()).astype(np.int32)
    custom = can_show[_is_custom(can_show, ontology)]
    return custom if len(custom) <= _MOST_UNUSED else custom[:0]


def _is_legible(entity: int, ontology: Ontology) -> bool:
    """Whether a word of its name, or of a name above it, is an English noun. "SKU 4711" has none."""
    lexicon, words = builtin_ontology().lexicon, []
    while entity != NO_PARENT:
        words += word_key(ontology.entities["name"][int(entity)]).split()
        entity = ontology.parent[entity]
    return any(len(word) > 2 and lexicon.noun(word) for word in words)


def _is_a(entities: Ints, ontology: Ontology) -> csr_array:
    kinds, slots = ragged_rows(ontology.graph.ancestor_starts, entities)
    above = ontology.graph.ancestors[slots]
    is_here = np.isin(above, entities)
    cells = (np.ones(is_here.sum(), np.float32), (kinds[is_here], np.searchsorted(entities, above[is_here])))
    return csr_array(cells, shape=(len(entities), len(entities)))


def _shares(columns: Longs, is_spare: Flags) -> Floats:
    """As many patches show something new as there are classes with one mark (Good and Turing)."""
    counts = np.bincount(columns[columns >= 0], minlength=len(is_spare))
    outside = np.clip((1 + (counts == 1).sum()) / (2 + counts.sum()), _LEAST_OUTSIDE, 0.5)
    inside = np.sqrt(counts)  # a wrong name is likelier than a right one to hide a rare class
    shares: Floats = (1 - outside) * inside / max(inside.sum(), 1) + outside * is_spare / is_spare.sum()
    return shares
