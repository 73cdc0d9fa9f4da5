"""What the rest of an image says about a name: its object's other names, its scene and its language."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natvocab.arrays import Flags, Floats, Ints, Longs
from natvocab.disambiguate import model
from natvocab.disambiguate.subject import votes_of
from natvocab.kernels import inner_kernel, kernel
from natvocab.marks import FULL_VOTE, Marks
from natvocab.normalize import NO_ENTITY, Candidates, Language, Match
from natvocab.normalize.readings import PENALTY_PER_NAT
from natvocab.normalize.senses import MOST_CANDIDATES
from natvocab.normalize.spelling import edit_cost
from natvocab.ontology.graph import (
    ANYWHERE,
    SUBJECTS,
    VECTOR_SCALE,
    Graph,
    are_linked,
    dot,
    is_a,
    shared_information,
    similarity,
)

KINDS = 29  # WordNet numbers its kinds of nouns up to 28
MOST_NAMES = 12  # of an object's names, only this many, the most given, count as context
MOST_OPTIONS = MOST_CANDIDATES + 2  # with two that are borrowed from another name

_UNLIKELY = 0.05  # another name's senses below this prior are no context
_SLIP_BASE = 45  # a meaning borrowed from another name has this penalty, plus edits, minus surprise
_WORST_SLIP = 45  # the highest such penalty that is still offered
_VERY_COMMON = 90  # a word whose surprise is below this
_ONE_SLIP = 90  # the most that one edit costs
_RELATED = 0.35  # a word this similar in meaning to another name is no slip for it
_MOST_HEADS = 100  # of a scene, when looking for the most similar one
_CHANCE_LIKENESS = 0.25  # nearly every scene has a name this similar by chance

# How far a name leans toward another language. A submission is in one if its names' sum is above 0.
_FOREIGN, _DOUBTFUL, _UNKNOWN, _EITHER, _ENGLISH = 4, 2, 1, -1, -4


class Senses(NamedTuple):
    """Each reading before any context: its slots' priors, their mean embedding, and its `votes_of`."""

    prior: Floats
    vector: NDArray[np.int8]
    votes: Longs


class ObjectNames(NamedTuple):
    """The distinct names of one object, most given first. A person's vote is FULL_VOTE."""

    reading: Ints
    votes: Ints
    is_typed: Ints  # 0 if only models gave it, and they make no slips


class Scene(NamedTuple):
    """One image's distinct head nouns: their summed embeddings, kinds and votes, and a reading for each."""

    vector: Ints
    kinds: Floats
    votes: Ints
    reading_of_head: Ints
    readings: Ints


@kernel
def prior_senses(candidates: Candidates, graph: Graph) -> Senses:
    count, dimensions = len(candidates.match), graph.vectors.shape[1]
    prior = np.empty(len(candidates.entity))
    vector = np.zeros((count, dimensions), np.int8)
    mean = np.empty(dimensions)
    for reading in range(count):
        first, stop = candidates.starts[reading], candidates.starts[reading + 1]
        total = 0.0
        for slot in range(first, stop):
            prior[slot] = np.exp(-candidates.penalty[slot] / PENALTY_PER_NAT)
            total += prior[slot]
        mean[:] = 0
        for slot in range(first, stop):
            prior[slot] /= total
            if candidates.entity[slot] != NO_ENTITY:
                row = graph.vector_row[candidates.entity[slot]]
                for axis in range(dimensions):
                    mean[axis] += prior[slot] * graph.vectors[row, axis]
        for axis in range(dimensions):
            vector[reading, axis] = np.int8(mean[axis])
    return Senses(prior, vector, votes_of(candidates, prior, graph))


@inner_kernel
def add_to_scene(
    scene: Scene, place: int, reading: int, candidates: Candidates, senses: Senses, graph: Graph
) -> None:
    scene.reading_of_head[candidates.head[reading]] = scene.readings[place] = reading
    for axis in range(len(scene.vector)):
        scene.vector[axis] += senses.vector[reading, axis]
    scene.kinds[graph.kind[candidates.entity[candidates.starts[reading]]]] += 1
    votes = senses.votes[reading]
    for subject in range(SUBJECTS + 1):
        scene.votes[subject] += votes >> subject & 1


@inner_kernel
def list_options(
    name: int,
    names: ObjectNames,
    count: int,
    candidates: Candidates,
    graph: Graph,
    table: Ints,
    options: Ints,
    features: Floats,
) -> int:
    """Fill `options` with the name's candidates, and those of a name that it may misspell. Gives how many."""
    reading = names.reading[name]
    first, total = candidates.starts[reading], candidates.starts[reading + 1] - candidates.starts[reading]
    for option in range(total + 2):
        for feature in range(model.FEATURE_COUNT):
            features[option, feature] = 0
    is_word = candidates.match[reading] != Match.UNKNOWN and candidates.match[reading] != Match.RESPELLED
    for option in range(total):
        options[option] = candidates.entity[first + option]
        features[option, model.PRIOR] = -candidates.penalty[first + option] / PENALTY_PER_NAT
        if options[option] == NO_ENTITY:
            features[option, model.NONE] = 1
            features[option, model.REPEATED] = np.log(max(names.votes[name] / FULL_VOTE, 1.0)) * (not is_word)

    # Beyond this many edits, even the rarest string is simply another word.
    limit = min(
        candidates.surprise[reading] + _WORST_SLIP - _SLIP_BASE,
        30 + 19 * _letter_count(candidates, reading),
        175,
    )
    source, cheapest, others = -1, limit + 1, -names.votes[name]
    for other_name in range(min(count, MOST_NAMES)):
        others += names.votes[other_name]
    may_be_slip = names.is_typed[name] and candidates.match[reading] != Match.CUSTOM
    for other_name in range(min(count, MOST_NAMES) if may_be_slip else 0):
        other = names.reading[other_name]
        # A real word is a slip only against twice its votes; a very common one, only if one name has them.
        against = names.votes[other_name] if candidates.surprise[reading] < _VERY_COMMON else others
        needed = names.votes[name] * (1 + is_word)
        is_outvoted = names.votes[other_name] >= names.votes[name] and against >= needed
        if not is_outvoted or candidates.surprise[other] >= candidates.surprise[reading] + 20 * is_word:
            continue
        if other_name != name and has_entity(candidates, other):
            edits = _slips(candidates, reading, other, cheapest, table)
            if edits < cheapest:
                source, cheapest = other, edits
    if source < 0:
        return int(total)

    own = total
    for slot in range(
        candidates.starts[source], min(candidates.starts[source] + 2, candidates.starts[source + 1])
    ):
        entity = candidates.entity[slot]
        is_new = entity != NO_ENTITY
        for option in range(own):
            is_new &= options[option] != entity
        # A biker beside a bike is another name, and no slip.
        if is_new and not (is_word and similarity(graph, options[0], entity) > _RELATED):
            penalty = cheapest + _SLIP_BASE - candidates.surprise[reading] + candidates.penalty[slot]
            options[total] = entity
            features[total, model.PRIOR] = -max(penalty, -10) / PENALTY_PER_NAT
            features[total, model.SLIP] = 1
            total += 1
        elif slot == candidates.starts[source]:
            break
    return int(total)


@inner_kernel
def _letter_count(candidates: Candidates, reading: int) -> int:
    return int(candidates.letter_starts[reading + 1] - candidates.letter_starts[reading])


@inner_kernel
def _slips(candidates: Candidates, typed: int, meant: int, limit: int, table: Ints) -> int:
    """The cost of typing one reading's string for another's, or anything above `limit`."""
    length, starts = _letter_count(candidates, meant), candidates.letter_starts
    if length < 3 or abs(length - _letter_count(candidates, typed)) > min(3, length // 2):
        return limit + 1
    letters = candidates.letters
    return edit_cost(
        letters[starts[typed] : starts[typed + 1]], letters[starts[meant] : starts[meant + 1]], limit, table
    )


@inner_kernel
def has_entity(candidates: Candidates, reading: int) -> bool:
    first = candidates.starts[reading]
    return bool(first < candidates.starts[reading + 1] and candidates.entity[first] != NO_ENTITY)


@inner_kernel
def add_object_features(
    name: int,
    names: ObjectNames,
    count: int,
    candidates: Candidates,
    senses: Senses,
    graph: Graph,
    table: Ints,
    options: Ints,
    features: Floats,
) -> None:
    """Add each option's relatedness to the object's other names, averaged over their votes and senses."""
    reading = names.reading[name]
    # The same word is no context: "bats" does not say which bat. A typo is the exception: "doog", "dog".
    is_doubtful = candidates.match[reading] == Match.RESPELLED or candidates.match[reading] == Match.UNKNOWN
    total_weight = 0.0
    for other_name in range(min(count, MOST_NAMES)):
        other = names.reading[other_name]
        is_same_word = candidates.vertex[other] == candidates.vertex[reading]
        is_same_word |= candidates.head[other] == candidates.head[reading] and not is_doubtful
        if is_same_word or not has_entity(candidates, other):
            continue
        # One "flower" beside five "flour" is probably a slip, and so is no context for them.
        is_outvoted = names.votes[other_name] < names.votes[name] and not is_doubtful
        if is_outvoted and _slips(candidates, other, reading, _ONE_SLIP, table) <= _ONE_SLIP:
            continue
        vote_weight = np.sqrt(names.votes[other_name] / FULL_VOTE)
        total_weight += vote_weight
        for slot in range(candidates.starts[other], candidates.starts[other + 1]):
            theirs, weight = candidates.entity[slot], vote_weight * senses.prior[slot]
            if senses.prior[slot] < _UNLIKELY or theirs == NO_ENTITY:
                continue
            for option, ours in enumerate(options):
                if ours == NO_ENTITY:
                    continue
                shared = shared_information(graph, ours, theirs)
                # One is an ancestor of the other only if it is all that they share.
                is_kin = (shared >= graph.information[theirs] and is_a(graph, ours, theirs)) or (
                    shared >= graph.information[ours] and is_a(graph, theirs, ours)
                )
                features[option, model.SAME] += weight * (ours == theirs)
                features[option, model.KIN] += weight * is_kin
                features[option, model.SHARED] += weight * shared
                features[option, model.LINKED] += weight * are_linked(graph, ours, theirs)
                features[option, model.KIND] += weight * (graph.kind[ours] == graph.kind[theirs])
                features[option, model.SIMILAR] += weight * similarity(graph, ours, theirs)
    for option in range(len(options)):
        for feature in range(model.SAME, model.SCENE_KIND):
            features[option, feature] /= total_weight + 0.5


@inner_kernel
def add_scene_features(
    reading: int,
    scene: Scene,
    heads: int,
    candidates: Candidates,
    senses: Senses,
    graph: Graph,
    options: Ints,
    features: Floats,
) -> None:
    """Add each option's likeness to the rest of the image, which has `heads` distinct head nouns in all."""
    own = scene.reading_of_head[candidates.head[reading]]
    others = heads - (own >= 0)
    own_kind = graph.kind[candidates.entity[candidates.starts[own]]] if own >= 0 else KINDS
    own_votes = senses.votes[own] if own >= 0 else 0
    voters = scene.votes[SUBJECTS] - (own_votes >> SUBJECTS)
    for option, entity in enumerate(options):
        if entity == NO_ENTITY:
            continue
        row, kind = graph.vector_row[entity], graph.kind[entity]
        total = np.int32(0)
        for axis in range(len(scene.vector)):
            total = np.int32(total + np.int32(graph.vectors[row, axis]) * scene.vector[axis])
        nearest = 0
        for place in range(min(heads, _MOST_HEADS)):
            if scene.readings[place] != own:
                nearest = max(nearest, dot(graph.vectors, row, senses.vector, scene.readings[place]))
        of_others = total - (dot(graph.vectors, row, senses.vector, own) if own >= 0 else 0)
        features[option, model.SCENE_SIMILAR] = of_others / VECTOR_SCALE**2 / (others + 2)
        features[option, model.SCENE_KIND] = (scene.kinds[kind] - (kind == own_kind)) / (others + 2)
        features[option, model.SCENE_NEAREST] = max(nearest / VECTOR_SCALE**2 - _CHANCE_LIKENESS, 0)
        if options[0] != NO_ENTITY and graph.subjects[options[0]] == ANYWHERE:
            continue  # a dog in a kitchen is no hot dog
        most, subjects = 0, graph.subjects[entity]
        for subject in range(SUBJECTS):
            votes = scene.votes[subject] - (own_votes >> subject & 1)
            most = max(most, votes * (subjects >> subject & 1))
        features[option, model.SCENE_SUBJECT] = most / (voters + 1)


@kernel
def in_another_language(marks: Marks, candidates: Candidates) -> Flags:
    """Whether each mark's submission is mostly not English, so that Spanish "pan" is not cookware.

    One foreign word by itself is not enough, since "sopa" may be a sofa; a phrase or another script is.
    Names from the user's own ontology are never flagged.
    """
    count, annotators = len(marks.annotator), 0
    for annotator in marks.annotator:  # the array's own max() would have Numba import SciPy at every start
        annotators = max(annotators, annotator + 1)
    lean = np.zeros(annotators, np.int32)
    strongest, names = np.zeros_like(lean), np.zeros_like(lean)
    flagged = np.zeros(count, np.bool_)
    for image in range(len(marks.image_starts) - 1):
        first, stop = marks.image_starts[image], marks.image_starts[image + 1]
        for mark in range(first, stop):
            reading, annotator = marks.reading[mark], marks.annotator[mark]
            if candidates.match[reading] != Match.NO_ANSWER:
                leaning = _leaning(candidates.language[reading], candidates.match[reading])
                is_latin = candidates.letter_starts[reading + 1] > candidates.letter_starts[reading]
                is_one_word = is_latin and candidates.match[reading] != Match.HEAD
                lean[annotator] += leaning
                strongest[annotator] = max(strongest[annotator], leaning)
                names[annotator] += 2 if leaning == _FOREIGN and not is_one_word else 1
        for mark in range(first, stop):
            annotator, match = marks.annotator[mark], candidates.match[marks.reading[mark]]
            is_foreign = lean[annotator] > 0 and strongest[annotator] >= _DOUBTFUL and names[annotator] > 1
            flagged[mark] = is_foreign and match != Match.CUSTOM and match != Match.NO_ANSWER
        for annotator in marks.annotator[first:stop]:
            lean[annotator] = strongest[annotator] = names[annotator] = 0
    return flagged


@inner_kernel
def _leaning(language: int, match: int) -> int:
    if language == Language.FOREIGN:
        return _DOUBTFUL if match == Match.RESPELLED else _FOREIGN
    if language == Language.LIKELY_FOREIGN:
        return _DOUBTFUL
    if match == Match.CUSTOM:
        return 0
    if language == Language.UNSURE:
        return _UNKNOWN if match == Match.UNKNOWN else 0
    return _EITHER if language == Language.EITHER else _ENGLISH
