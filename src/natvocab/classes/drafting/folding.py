"""Which entities a person would train as one class, and which are no class at all."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from natvocab.classes.casting.senses import are_kin, near_synonyms, word_lines
from natvocab.ontology import Ontology, builtin_ontology
from natvocab.ontology.graph import VECTOR_SCALE
from natvocab.ontology.lexicon import word_key
from natvocab.ontology.word_vectors import word_vectors

# WordNet's kinds for acts, attributes, ideas, events, groups, places, phenomena, shapes, states and the like
_NO_THING_KINDS = frozenset((4, 7, 9, 11, 12, 14, 15, 16, 19, 22, 23, 24, 25, 26, 28))
_THINGS_OF_THOSE_KINDS = frozenset(
    (
        "crosswalk", "dent", "field", "fire", "flame", "fog", "forest", "garden", "grass", "lawn",
        "lightning", "orchard", "parking lot", "people", "playground", "rainbow", "rust", "scar", "scratch",
        "smoke", "stain", "tattoo", "vegetation", "wave", "wound",
    )
)  # fmt: skip
_CROP_KINDS = {13, 20}  # food and plant, as which broccoli is two entities
_SYNONYMS = 0.86  # the similarity of two names from which a kind is folded into what it is a kind of


@cache
def _not_things() -> frozenset[str]:
    return frozenset(word for line in word_lines(Path(__file__).with_name("not_things.txt")) for word in line)


def is_thing(entity: int, name: str, ontology: Ontology) -> bool:
    """`name` is what the annotators call it. The user's own entities are all things."""
    if entity >= len(builtin_ontology().entities):
        return True
    key = word_key(name)
    if ontology.graph.kind[entity] in _NO_THING_KINDS:
        return key in _THINGS_OF_THOSE_KINDS
    return key not in _not_things()


def fold(names: Mapping[int, str], apart: Collection[int], ontology: Ontology) -> list[list[int]]:
    """The entities in groups of near-synonyms. Both keep the order of `names`, which is the commonest first.

    No two of the entities in `apart` are put together, and the user's own stay by themselves.
    """
    group_of = {entity: [entity] for entity in names}

    def join(first: int, second: int) -> None:
        ours, theirs = group_of[first], group_of[second]
        if ours is not theirs and sum(entity in apart for entity in ours + theirs) < 2:
            ours += theirs
            group_of.update(dict.fromkeys(theirs, ours))

    built_in = {entity: name for entity, name in names.items() if entity < len(builtin_ontology().entities)}
    for group in near_synonyms():
        present = [entity for entity in group if entity in built_in]
        for entity in present[1:]:
            join(present[0], entity)
    for first, second in _twins(built_in, ontology):
        join(first, second)
    place = {entity: number for number, entity in enumerate(names)}
    return list({id(group): sorted(group, key=place.__getitem__) for group in group_of.values()}.values())


def _twins(names: Mapping[int, str], ontology: Ontology) -> Iterator[tuple[int, int]]:
    """Kin that have one name, and an entity with its parent where their names say the same."""
    keys = {entity: word_key(name) for entity, name in names.items()}
    rows = word_vectors().rows(keys.values())
    vectors = dict(zip(keys, word_vectors().vectors[rows].astype(np.int32), strict=True))
    graph = ontology.graph
    first_named: dict[str, int] = {}
    for entity, key in keys.items():
        first = first_named.setdefault(key, entity)
        kinds = {int(graph.kind[first]), int(graph.kind[entity])}
        if first != entity and (len(kinds) == 1 or kinds == _CROP_KINDS) and are_kin(graph, first, entity):
            yield first, entity
        above = int(graph.parent[entity])
        # A compound is like its last word whatever it adds, and a brown bear is not just any bear.
        is_own_word = above in keys and " " not in key and not key.endswith(keys[above])
        if is_own_word and vectors[entity] @ vectors[above] >= _SYNONYMS * VECTOR_SCALE**2:
            yield above, entity
