"""For each string, the few classes worth weighing, and what speaks for each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natvocab.arrays import Floats, Ints, Longs
from natvocab.classes.casting.terms import ROLES, UNLISTED, Names, Terms
from natvocab.kernels import inner_kernel, kernel
from natvocab.ontology.graph import VECTOR_SCALE, Graph, are_linked, dot, is_a, shared_information, similarity

Vectors = NDArray[np.int8]
Singles = NDArray[np.float32]

SHORTLIST = 8
NO_ALIAS = -1
PLAUSIBLE = 0.3  # of "under" and "a sense is under"

# `_words`, `_vectors` and `_tree` give their features in this order.
WORD_FEATURES = (
    "is the head",  # the class's name is the string's head: "dog" for "black dog"
    "ends the head",  # "dog" for "hot dog"
    "in the head",  # "door" for "doorframe"
    "before the head",  # "dog" for "dog bed"
    "after the head",  # "dog" for "man with dog"
    "comes first",
    "share of words",  # of the class's name, in the string
    "extra words",  # beyond one, that both have
    "same last word",  # with words of the class's name missing: "board" for "chopping board"
    "rival modifiers",  # ... and others in their place: "ironing board"
    "rival materials",  # ... and both are materials: "paper bag" for "plastic bag"
    "modifiers alike",  # how alike those are
    "head is its modifier",  # "tv" for "tv monitor"
    "slip",  # the head is a keystroke from the name, times its rarity
    "same stem",
    "is the last",  # the name ends the string's first clause, whichever term is the head
)
VECTOR_FEATURES = (
    "head alike",
    "whole alike",
    "heads alike",
    "modifier alike",  # the likest of the string's other terms
    "parent alike",  # the name of the entity's parent or grandparent
    "likest member",  # of the everyday things under the class
    "members alike",
    "last alike",
)
TREE_FEATURES = (
    "same entity",
    "under",
    "a sense is the same",  # any sense of the head, by the square root of its chance
    "a sense is under",
    "above",
    "modifier is under",
    "shared ancestor",
    "linked",
    "same kind",
    "gloss alike",
    "class is specific",
    "other species",  # both are animals, and neither lies under the other
)
CLASS_FEATURES = (
    "partial",
    "crowded",
    "neighbours covered",  # the share of the everyday words most like the class that have some class
    "list covers",  # the mean of that over the list
    "list size",
    "member",
    "unusual sense",
    "no sense",
    *(f"class is a {role}" for role in ROLES),
)
# How far a class lies behind the best of the shortlist, and how good that is, in each of these.
CONTESTED = ("is the head", "a sense is under", "whole alike", "head alike", "gloss alike", "likest member")
STRING_FEATURES = (
    "has modifiers",
    "no entity",
    "usual sense",  # the entity's chance among the senses of the head
    *(f"last is a {role}" for role in ROLES),
    "last is not the head",
    "head is rare",
    "head is specific",
    "food",
    "creature",
    "artifact",
    "part",
    "classes below",  # how many of the shortlist lie under the string
    "list is near",  # the mean similarity of the shortlist
    "nearest above",  # of the classes that the string lies under, this is the lowest
)
_OWN = (*WORD_FEATURES, *VECTOR_FEATURES, *TREE_FEATURES, *CLASS_FEATURES)
FEATURES = (
    *_OWN,
    *(f"{name}, {how}" for name in CONTESTED for how in ("behind", "best")),
    *STRING_FEATURES,
)
_AT_VECTORS, _AT_TREE = len(WORD_FEATURES), len(WORD_FEATURES) + len(VECTOR_FEATURES)
_AT_CLASS, _AT_CONTESTED, _AT_STRING = _OWN.index("partial"), len(_OWN), FEATURES.index("has modifiers")
_CONTESTED = tuple(map(_OWN.index, CONTESTED))
_ABOVE, _UNDER, _WHOLE_ALIKE, _SPECIFIC = map(
    _OWN.index, ("above", "under", "whole alike", "class is specific")
)
_FOOD, _ARTIFACT, _ANIMAL, _PERSON, _BODY, _LOCATION, _SHAPE = 13, 6, 5, 18, 8, 15, 25  # kinds of entity
_MATERIAL, _IN_ROLE = list(ROLES).index("material"), 0.9
_UNIT = float(VECTOR_SCALE**2)


class Space(NamedTuple):
    """The ontology, with the word vectors and the row there of each entity's name."""

    graph: Graph
    vectors: Vectors
    name_vector: Ints


class Index(NamedTuple):
    """Ragged rows of aliases: those that have each word, or each sense. `weights` add to their scores."""

    starts: Longs
    aliases: Ints
    weights: Floats


class Listed(NamedTuple):
    """A class list's aliases."""

    names: Names
    terms: Terms
    class_number: Ints
    sense_starts: Longs
    senses: Ints
    chances: Floats
    member_starts: Longs
    members: Ints  # rows of the word vectors
    vectors: Vectors  # of the name
    wide_vectors: Vectors  # of the name and its members
    by_word: Index
    by_sense: Index
    features: Floats  # CLASS_FEATURES


@kernel
def name_vectors(names: Names, terms: Terms, vectors: Vectors) -> Vectors:
    """The sum of each name's terms, with half as much again of its last."""
    found = np.zeros((len(names.head), vectors.shape[1]), np.int8)
    total = np.zeros(vectors.shape[1], np.int32)
    for name in range(len(names.head)):
        for axis in range(len(total)):
            total[axis] = 0
        for place in range(names.starts[name], names.starts[name + 1]):
            row, weight = terms.vector[names.terms[place]], 2 + (place == names.last[name])
            for axis in range(len(total)):
                total[axis] += weight * vectors[row, axis]
        square = 1
        for axis in range(len(total)):
            square += total[axis] * total[axis]
        scale = VECTOR_SCALE / np.sqrt(square)
        for axis in range(len(total)):
            found[name, axis] = min(max(np.rint(total[axis] * scale), -127), 127)
    return found


@kernel
def weigh_up(
    names: Names, terms: Terms, whole: Vectors, listed: Listed, space: Space, first: int, products: Singles
) -> tuple[Ints, Singles]:
    """The shortlist of each string from `first` on, padded with NO_ALIAS, and its FEATURES.

    `products` has a row for each string to weigh: its `whole` vector times each of the `wide_vectors`.
    """
    stop = first + len(products)
    shortlists = np.full((stop - first, SHORTLIST), NO_ALIAS, np.int32)
    features = np.zeros((stop - first, SHORTLIST, len(FEATURES)), np.float32)
    # Each holds the last string that had this word, or lay under this entity.
    word_of = np.full(len(listed.terms.words) + 1, -1, np.int32)
    above = np.full(len(space.graph.parent), -1, np.int32)
    scores = np.zeros(SHORTLIST)
    bonuses = np.zeros((2, len(listed.class_number)))  # for sharing a word, and for lying above the string
    for name in range(first, stop):
        shortlist, rows = shortlists[name - first], features[name - first]
        _mark(names, terms, listed, space.graph, name, word_of, above, bonuses)
        count = _shortlist(products[name - first], bonuses, listed, shortlist, scores)
        for slot in range(count):
            alias, row = shortlist[slot], rows[slot]
            _put(row, 0, _words(names, terms, listed, space.vectors, name, alias, word_of))
            _put(row, _AT_VECTORS, _vectors(names, terms, whole, listed, space, name, alias))
            _put(row, _AT_TREE, _tree(names, terms, listed, space.graph, name, alias))
            _put(row, _AT_CLASS, listed.features[alias])
        _compare(names, terms, space.graph, name, rows, count)
    return shortlists, features


@inner_kernel
def _put(row: Singles, first: int, values: tuple[float, ...] | Floats) -> None:
    for place in range(len(values)):
        row[first + place] = values[place]


@inner_kernel
def _mark(
    names: Names,
    terms: Terms,
    listed: Listed,
    graph: Graph,
    name: int,
    word_of: Ints,
    above: Ints,
    bonuses: Floats,
) -> None:
    for alias in range(bonuses.shape[1]):
        bonuses[0, alias] = bonuses[1, alias] = 0
    for place in range(names.starts[name], names.starts[name + 1]):
        term = names.terms[place]
        for slot in range(terms.word_starts[term], terms.word_starts[term + 1]):
            word_of[terms.words[slot]] = name
            _reward(listed.by_word, terms.words[slot] - UNLISTED, bonuses[0])
        for slot in range(terms.sense_starts[term] - 1, terms.sense_starts[term + 1]):
            sense = names.entity[name] if slot < terms.sense_starts[term] else terms.senses[slot]
            if sense >= 0:
                for each in range(graph.ancestor_starts[sense], graph.ancestor_starts[sense + 1]):
                    if above[graph.ancestors[each]] != name:
                        above[graph.ancestors[each]] = name
                        _reward(listed.by_sense, graph.ancestors[each], bonuses[1])


@inner_kernel
def _reward(index: Index, key: int, bonus: Floats) -> None:
    for slot in range(index.starts[key], index.starts[key + 1]):
        bonus[index.aliases[slot]] = max(bonus[index.aliases[slot]], index.weights[slot])


@inner_kernel
def _shortlist(products: Singles, bonuses: Floats, listed: Listed, shortlist: Ints, scores: Floats) -> int:
    """The likest classes, each by its likest alias. Sharing a word or lying above the string counts too."""
    count = 0
    for alias in range(len(listed.class_number)):
        score = products[alias] / _UNIT + (bonuses[0, alias] + bonuses[1, alias])
        if count == SHORTLIST and score <= scores[count - 1]:
            continue
        place = 0
        while place < count and listed.class_number[shortlist[place]] != listed.class_number[alias]:
            place += 1
        if place < count and score <= scores[place]:
            continue
        if place == count:
            count = min(count + 1, SHORTLIST)
            place = count - 1
        while place and scores[place - 1] < score:
            shortlist[place], scores[place] = shortlist[place - 1], scores[place - 1]
            place -= 1
        shortlist[place], scores[place] = alias, score
    return count


@inner_kernel
def _count_in(ours: Terms, term: int, names: Names, terms: Terms, name: int) -> int:
    """How many of a term's words are in a name of the other side."""
    count = 0
    for slot in range(ours.word_starts[term], ours.word_starts[term + 1]):
        found = False
        for place in range(names.starts[name], names.starts[name + 1]):
            other = names.terms[place]
            for each in range(terms.word_starts[other], terms.word_starts[other + 1]):
                found |= ours.words[slot] == terms.words[each] != UNLISTED
        count += found
    return count


@inner_kernel
def _words(
    names: Names, terms: Terms, listed: Listed, vectors: Vectors, name: int, alias: int, word_of: Ints
) -> tuple[float, ...]:
    theirs = listed.terms
    head, their_head = names.terms[names.head[name]], listed.names.terms[listed.names.head[alias]]
    last, their_last = (
        terms.words[terms.word_starts[head + 1] - 1],
        theirs.words[theirs.word_starts[their_head + 1] - 1],
    )
    length = shared = 0
    material = their_material = 0.0
    missing = -1  # the vector of a term of the class's that the string lacks
    for place in range(listed.names.starts[alias], listed.names.starts[alias + 1]):
        term = listed.names.terms[place]
        for slot in range(theirs.word_starts[term], theirs.word_starts[term + 1]):
            length += 1
            if word_of[theirs.words[slot]] == name:
                shared += 1
            else:
                missing = theirs.vector[term]
                their_material = max(their_material, 1.0 * (theirs.roles[term, _MATERIAL] > _IN_ROLE))
    has_all = shared == length

    in_head = _count_in(terms, head, listed.names, theirs, alias)
    fills_head = in_head == terms.word_starts[head + 1] - terms.word_starts[head]
    before = after = comes_first = has_others = False
    alike = 0.0
    for place in range(names.starts[name], names.starts[name + 1]):
        term = names.terms[place]
        count = _count_in(terms, term, listed.names, theirs, alias)
        comes_first |= count > 0 and place == names.starts[name] != names.head[name]
        before |= count > 0 and place < names.head[name]
        after |= count > 0 and place > names.head[name]
        if place <= names.head[name] and count < terms.word_starts[term + 1] - terms.word_starts[term]:
            has_others = True
            material = max(material, 1.0 * (terms.roles[term, _MATERIAL] > _IN_ROLE))
            alike = max(alike, dot(vectors, terms.vector[term], vectors, missing) / _UNIT)
    ends_alike = last == their_last
    final = names.terms[names.last[name]]
    final_word = terms.words[terms.word_starts[final + 1] - 1]
    return (
        1.0 * (has_all and ends_alike and fills_head),
        1.0 * (has_all and ends_alike and not fills_head),
        1.0 * (has_all and not ends_alike and in_head > 0),
        1.0 * (has_all and before and in_head == 0),
        1.0 * (has_all and after and in_head == 0),
        1.0 * (has_all and comes_first),
        shared / length,
        min(max(shared - 1.0, 0.0), 2.0),
        1.0 * (not has_all and ends_alike),
        1.0 * (not has_all and ends_alike and has_others),
        min(material, their_material) * (not has_all and ends_alike),
        alike * (not has_all and ends_alike),
        1.0 * (not has_all and not ends_alike and fills_head),
        terms.rarity[head] * (terms.slip[head] == their_last),
        1.0 * (terms.stem[final] == their_last != final_word),
        1.0 * (has_all and final_word == their_last),
    )


@inner_kernel
def _vectors(
    names: Names, terms: Terms, whole: Vectors, listed: Listed, space: Space, name: int, alias: int
) -> tuple[float, ...]:
    vectors, head = space.vectors, terms.vector[names.terms[names.head[name]]]
    their_head = listed.terms.vector[listed.names.terms[listed.names.head[alias]]]
    modifier = parent = member = 0
    for place in range(names.starts[name], names.starts[name + 1]):
        if place != names.head[name]:
            modifier = max(modifier, dot(vectors, terms.vector[names.terms[place]], listed.vectors, alias))
    entity = names.entity[name]
    for _ in range(2):
        entity = space.graph.parent[entity] if entity >= 0 else entity
        if entity >= 0:
            parent = max(parent, dot(vectors, space.name_vector[entity], listed.vectors, alias))
    head_alike = dot(vectors, head, listed.vectors, alias)
    for slot in range(listed.member_starts[alias], listed.member_starts[alias + 1]):
        member = max(member, dot(vectors, head, vectors, listed.members[slot]))
    return (
        head_alike / _UNIT,
        dot(whole, name, listed.vectors, alias) / _UNIT,
        dot(vectors, head, vectors, their_head) / _UNIT,
        modifier / _UNIT,
        parent / _UNIT,
        max(member, head_alike) / _UNIT,
        dot(whole, name, listed.wide_vectors, alias) / _UNIT,
        dot(vectors, terms.vector[names.terms[names.last[name]]], listed.vectors, alias) / _UNIT,
    )


@inner_kernel
def _tree(
    names: Names, terms: Terms, listed: Listed, graph: Graph, name: int, alias: int
) -> tuple[float, ...]:
    entity = names.entity[name]
    same = under = sense_same = sense_under = over = modifier = shared = linked = kind = gloss = specific = (
        0.0
    )
    for slot in range(listed.sense_starts[alias], listed.sense_starts[alias + 1]):
        theirs, chance = listed.senses[slot], listed.chances[slot]
        specific += chance * graph.information[theirs]
        if entity >= 0:
            same += chance * (entity == theirs)
            under += chance * is_a(graph, entity, theirs)
            over += chance * (entity != theirs and is_a(graph, theirs, entity))
            shared += chance * shared_information(graph, entity, theirs)
            linked += chance * are_linked(graph, entity, theirs)
            kind += chance * (graph.kind[entity] == graph.kind[theirs])
            gloss += chance * similarity(graph, entity, theirs)
        for place in range(names.starts[name], names.starts[name + 1]):
            term = names.terms[place]
            for each in range(terms.sense_starts[term], terms.sense_starts[term + 1]):
                if is_a(graph, terms.senses[each], theirs):
                    both = np.sqrt(chance * terms.chances[each])
                    if place == names.head[name]:
                        sense_under = max(sense_under, both)
                        sense_same = max(sense_same, both * (terms.senses[each] == theirs))
                    else:
                        modifier = max(modifier, both)
    species = kind * (1 - under - over) * (graph.kind[entity] == _ANIMAL)
    sense_same, sense_under = max(sense_same, same), max(sense_under, under)
    return (
        same,
        under,
        sense_same,
        sense_under,
        over,
        modifier,
        shared,
        linked,
        kind,
        gloss,
        specific,
        species,
    )


@inner_kernel
def _compare(names: Names, terms: Terms, graph: Graph, name: int, rows: Singles, count: int) -> None:
    """The features that are of the whole shortlist, or of the string alone."""
    for place in range(len(_CONTESTED)):
        best = 0.0
        for slot in range(count):
            best = max(best, rows[slot, _CONTESTED[place]])
        for slot in range(count):
            _put(rows[slot], _AT_CONTESTED + 2 * place, (best - rows[slot, _CONTESTED[place]], best))
    near = lowest = below = 0.0
    for slot in range(count):
        below += rows[slot, _ABOVE]
        near += rows[slot, _WHOLE_ALIKE] / SHORTLIST
        lowest = max(lowest, rows[slot, _SPECIFIC] * (rows[slot, _UNDER] > PLAUSIBLE))
    entity, head = names.entity[name], names.terms[names.head[name]]
    kind = graph.kind[entity] if entity >= 0 else 0
    final, usual = names.terms[names.last[name]], 0.0
    for slot in range(terms.sense_starts[head], terms.sense_starts[head + 1]):
        usual += terms.chances[slot] * (terms.senses[slot] == entity)
    for slot in range(count):
        values = (
            1.0 * (names.starts[name + 1] - names.starts[name] > 1),
            1.0 * (entity < 0),
            usual,
            terms.roles[final, 0],
            terms.roles[final, 1],
            terms.roles[final, 2],
            terms.roles[final, 3],
            1.0 * (final != head),
            terms.rarity[head],
            graph.information[entity] * (entity >= 0),
            1.0 * (kind == _FOOD),
            1.0 * (kind in (_ANIMAL, _PERSON)),
            1.0 * (kind == _ARTIFACT),
            1.0 * (kind in (_BODY, _LOCATION, _SHAPE)),
            min(below, 3.0) / 3,
            near,
            1.0 * (rows[slot, _UNDER] > PLAUSIBLE and rows[slot, _SPECIFIC] >= lowest),
        )
        _put(rows[slot], _AT_STRING, values)
