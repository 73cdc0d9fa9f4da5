"""The default method: a meaning for each mark from its object and its scene, else from the whole corpus."""

from typing import NamedTuple

import numpy as np

from natvocab.arrays import Bytes, Flags, Floats, Ints, Longs, ragged_rows, starts_of
from natvocab.disambiguate import context, model
from natvocab.disambiguate.context import MOST_NAMES, MOST_OPTIONS, ObjectNames, Scene, Senses
from natvocab.disambiguate.subject import Subject, subject_of
from natvocab.disambiguate.tables import (
    COLLECTION,
    ONE,
    AnyEvidence,
    Evidence,
    EvidenceRows,
    Meaning,
    Reason,
    SlotEvidence,
    SubjectEvidence,
    Sums,
    Verdicts,
)
from natvocab.kernels import in_slices, inner_kernel
from natvocab.marks import FULL_VOTE, Marks
from natvocab.normalize import NO_ENTITY, Candidates, Match, Readings
from natvocab.normalize.spelling import edit_table
from natvocab.ontology import Ontology
from natvocab.ontology.graph import SUBJECTS, Graph

_DECISIVE = 0.7  # how far context must put a sense ahead of the next, in nats, to settle a mark by itself
_NOT_TRACED = -1

_PRIOR_WEIGHT = 2 * ONE  # as much as two marks with decisive context
_SWAYED = 0.05  # the subject is the reason for a meaning if it adds this much probability
_LEAST_SUPPORT = 1.5 * ONE  # more than one object can give
_LEAST_SUPPORT_SHARE = 0.5


class Scores(NamedTuple):
    """The kernel's output, a row a mark. Evidence is kept on the first mark of each name of an object."""

    follows: Flags
    entity: Ints
    probability: Ints
    reason: Bytes
    has_context: Flags  # whether its object or its scene favours one candidate
    slot_starts: Longs
    sense: Ints  # ragged: each candidate's posterior, weighted by the strength of the context
    supported: Ints  # for a word that may be new, what its object's other names mean
    support: Ints  # the share of those names that mean it, in thousandths
    doubt: Ints  # for such a word, the weight of its object's other names, up to ONE


class Trace(NamedTuple):
    """The options and features of chosen marks. `row` gives each mark's place here."""

    row: Ints
    offered: Ints
    options: Ints
    features: Floats


def weigh(
    marks: Marks, objects: Ints, readings: Readings, ontology: Ontology, fitted: model.Model
) -> tuple[Verdicts, list[AnyEvidence]]:
    candidates = readings.candidates
    senses = context.prior_senses(candidates, ontology.graph)
    scores, _ = score(marks, objects, candidates, senses, ontology.graph, fitted.weights)
    match = candidates.match[marks.reading]
    confidence = fitted.confidences[
        np.where(scores.reason == Reason.SLIP, Match.RESPELLED, match), scores.probability
    ]
    discount = candidates.discount[marks.reading]
    if candidates.discount.any():
        confidence = np.round(confidence * (1 - discount / 100), 3)
    verdicts = Verdicts(
        scores.follows, scores.entity, confidence * (scores.entity != NO_ENTITY), scores.reason
    )

    with_context = np.flatnonzero(scores.has_context)
    seen, slot = ragged_rows(candidates.starts, marks.reading[with_context])
    _, value = ragged_rows(scores.slot_starts, with_context)
    followers, doubted = np.flatnonzero(scores.follows), np.flatnonzero(scores.doubt)
    voters = np.flatnonzero(scores.reason != Reason.OTHER_LANGUAGE)
    translated = followers[discount[followers] > 0]
    return verdicts, [
        SubjectEvidence(Evidence.SUBJECT, voters, senses.votes),
        EvidenceRows(
            Evidence.DISCOUNT, translated, np.full_like(translated, NO_ENTITY), discount[translated]
        ),
        SlotEvidence(Evidence.PRIOR, followers, np.round(ONE * senses.prior).astype(np.int64)),
        EvidenceRows(Evidence.MATCH, followers, match[followers], np.ones_like(followers)),
        EvidenceRows(Evidence.SENSE, with_context[seen], candidates.entity[slot], scores.sense[value]),
        EvidenceRows(Evidence.SUPPORT, doubted, scores.supported[doubted], scores.support[doubted]),
        EvidenceRows(
            Evidence.SUPPORT,
            doubted,
            np.full_like(doubted, NO_ENTITY),
            (scores.doubt - scores.support)[doubted],
        ),
    ]


def score(
    marks: Marks,
    objects: Ints,
    candidates: Candidates,
    senses: Senses,
    graph: Graph,
    weights: Floats,
    *,
    traced: Longs | None = None,
) -> tuple[Scores, Trace]:
    count = len(objects)
    slot_starts = starts_of(np.diff(candidates.starts)[marks.reading])
    scores = Scores(
        follows=np.zeros(count, np.bool_),
        entity=np.full(count, NO_ENTITY, np.int32),
        probability=np.zeros(count, np.int32),
        reason=(context.in_another_language(marks, candidates) * np.uint8(Reason.OTHER_LANGUAGE)),
        has_context=np.zeros(count, np.bool_),
        slot_starts=slot_starts,
        sense=np.zeros(slot_starts[-1], np.int32),
        supported=np.zeros(count, np.int32),
        support=np.zeros(count, np.int32),
        doubt=np.zeros(count, np.int32),
    )
    traced = np.zeros(0, np.int64) if traced is None else traced
    trace = Trace(
        np.full(count, _NOT_TRACED, np.int32),
        np.zeros(len(traced), np.int32),
        np.zeros((len(traced), MOST_OPTIONS), np.int32),
        np.zeros((len(traced), MOST_OPTIONS, model.FEATURE_COUNT)),
    )
    trace.row[traced] = np.arange(len(traced))
    largest = np.diff(marks.image_starts).max(initial=0)

    def work(first: int, stop: int) -> None:
        scratch = _scratch(largest, len(candidates.match), len(candidates.entity), graph.vectors.shape[1])
        _score_images(first, stop, marks, objects, candidates, senses, graph, weights, scores, trace, scratch)

    in_slices(work, len(marks.image_starts) - 1, smallest=200)
    return scores, trace


class _Scratch(NamedTuple):
    """One thread's working space. Each object's marks are a linked list, and then each name's."""

    scene: Scene
    names: ObjectNames
    name_of_key: Ints
    first_of_object: Ints
    first_of_name: Ints
    following: Ints
    options: Ints
    features: Floats
    posterior: Floats
    table: Ints
    scored_in: Ints  # for each reading, the image whose scene features `known` has for its slots
    known: Floats


def _scratch(marks: int, readings: int, slots: int, dimensions: int) -> _Scratch:
    def ints(count: int, fill: int = 0) -> Ints:
        return np.full(count, fill, np.int32)

    return _Scratch(
        Scene(ints(dimensions), np.zeros(context.KINDS), ints(SUBJECTS + 1), ints(readings, -1), ints(marks)),
        ObjectNames(ints(marks), ints(marks), ints(marks)),
        name_of_key=ints(readings, -1),
        first_of_object=ints(marks),
        first_of_name=ints(marks),
        following=ints(marks),
        options=ints(MOST_OPTIONS),
        features=np.empty((MOST_OPTIONS, model.FEATURE_COUNT)),
        posterior=np.empty(MOST_OPTIONS),
        table=edit_table(),
        scored_in=ints(readings, -1),
        known=np.empty((slots, model.FEATURE_COUNT)),
    )


@inner_kernel
def _score_images(
    first_image: int,
    stop_image: int,
    marks: Marks,
    objects: Ints,
    candidates: Candidates,
    senses: Senses,
    graph: Graph,
    weights: Floats,
    scores: Scores,
    trace: Trace,
    scratch: _Scratch,
) -> None:
    scene, names, name_of_key, first_of_object, first_of_name, following = scratch[:6]
    options, features, posterior, table, scored_in, known = scratch[6:]
    for image in range(first_image, stop_image):
        base, size = marks.image_starts[image], marks.image_starts[image + 1] - marks.image_starts[image]
        scene.vector[:], scene.kinds[:], scene.votes[:], first_of_object[:size] = 0, 0, 0, -1
        heads = object_count = 0
        for place in range(size - 1, -1, -1):
            reading = marks.reading[base + place]
            if (
                candidates.match[reading] == Match.NO_ANSWER
                or scores.reason[base + place] == Reason.OTHER_LANGUAGE
            ):
                continue
            own = objects[base + place]
            object_count += first_of_object[own] < 0
            following[place], first_of_object[own] = first_of_object[own], place
            is_new_head = scene.reading_of_head[candidates.head[reading]] < 0
            if is_new_head and context.has_entity(candidates, reading):
                context.add_to_scene(scene, heads, reading, candidates, senses, graph)
                heads += 1

        for number in range(size):
            count = _gather_names(
                first_of_object[number], base, marks, candidates, names, name_of_key, first_of_name, following
            )
            for name in range(count):
                reading, mark = names.reading[name], base + first_of_name[name]
                total = context.list_options(name, names, count, candidates, graph, table, options, features)
                if total > 1:
                    context.add_object_features(
                        name, names, count, candidates, senses, graph, table, options[:total], features
                    )
                    if object_count > 1:
                        # A name comes back on several objects, with the same scene.
                        first = candidates.starts[reading]
                        is_plain = total == candidates.starts[reading + 1] - first
                        if is_plain and scored_in[reading] == image:
                            _copy_scene(known, first, features, 0, total)
                        else:
                            context.add_scene_features(
                                reading, scene, heads, candidates, senses, graph, options[:total], features
                            )
                            if is_plain:
                                scored_in[reading] = image
                                _copy_scene(features, 0, known, first, total)
                heard = min(names.votes[name] / FULL_VOTE, 1.0)
                _judge(mark, heard, options[:total], features, weights, posterior, scores)
                place = first_of_name[name]
                while place >= 0:
                    _copy_verdict(mark, base + place, options[:total], features, scores, trace)
                    place = following[place]
            for name in range(count):
                if scores.doubt[base + first_of_name[name]]:
                    _note_support(name, base, names, count, first_of_name, scores)
        for reading in scene.readings[:heads]:
            scene.reading_of_head[candidates.head[reading]] = -1


@inner_kernel
def _copy_scene(source: Floats, source_row: int, target: Floats, target_row: int, rows: int) -> None:
    for row in range(rows):
        for feature in range(model.SCENE_KIND, model.FEATURE_COUNT):
            target[target_row + row, feature] = source[source_row + row, feature]


@inner_kernel
def _gather_names(
    place: int,
    base: int,
    marks: Marks,
    candidates: Candidates,
    names: ObjectNames,
    name_of_key: Ints,
    first_of_name: Ints,
    following: Ints,
) -> int:
    """Relink an object's marks by name, and bring the most given names to the front. Returns how many."""
    count = 0
    while place >= 0:
        reading, after = marks.reading[base + place], following[place]
        name = name_of_key[candidates.key[reading]]
        if name < 0:
            name = name_of_key[candidates.key[reading]] = count
            names.reading[name], names.votes[name], first_of_name[name] = reading, 0, -1
            names.is_typed[name] = 0
            count += 1
        names.votes[name] += marks.vote[base + place]
        names.is_typed[name] |= marks.vote[base + place] == FULL_VOTE
        following[place], first_of_name[name] = first_of_name[name], place
        place = after
    for name in range(count):
        name_of_key[candidates.key[names.reading[name]]] = -1
    for name in range(min(count, MOST_NAMES)):
        best = name
        for other in range(name + 1, count):
            best = other if names.votes[other] > names.votes[best] else best
        names.reading[name], names.reading[best] = names.reading[best], names.reading[name]
        names.votes[name], names.votes[best] = names.votes[best], names.votes[name]
        names.is_typed[name], names.is_typed[best] = names.is_typed[best], names.is_typed[name]
        first_of_name[name], first_of_name[best] = first_of_name[best], first_of_name[name]
    return count


@inner_kernel
def _judge(
    mark: int,
    heard: float,
    options: Ints,
    features: Floats,
    weights: Floats,
    posterior: Floats,
    scores: Scores,
) -> None:
    """Take the softmax of the options' scores, and decide the mark if context puts the best well ahead.

    `heard` is below 1 where the name has less than one full vote.
    """
    if len(options) == 1 and options[0] != NO_ENTITY:
        scores.entity[mark], scores.probability[mark] = options[0], ONE
        scores.reason[mark] = Reason.ONLY_SENSE
        return
    best, second, total = 0, -1, 0.0
    for option in range(len(options)):
        value = 0.0
        for feature in range(model.FEATURE_COUNT):
            value += weights[feature] * features[option, feature]
        posterior[option] = np.exp(value)
        total += posterior[option]
        if posterior[option] > posterior[best]:
            best, second = option, best
        elif option != best and (second < 0 or posterior[option] > posterior[second]):
            second = option
    by_object = by_scene = 0.0
    for feature in range(model.REPEATED, model.FEATURE_COUNT if second >= 0 else 0):
        lead = weights[feature] * (features[best, feature] - features[second, feature])
        by_object += lead * (feature < model.SCENE_KIND)
        by_scene += lead * (feature >= model.SCENE_KIND)

    is_slip = features[best, model.SLIP] > 0
    scores.entity[mark], scores.probability[mark] = options[best], round(ONE * posterior[best] / total)
    is_by_object = by_object >= min(by_scene, _DECISIVE)
    scores.reason[mark] = Reason.SLIP if is_slip else Reason.OBJECT if is_by_object else Reason.SCENE
    scores.follows[mark] = options[best] == NO_ENTITY or not (is_slip or by_object + by_scene >= _DECISIVE)
    # One object is one observation, however many gave it this name.
    strength = heard * min(abs(by_object + by_scene) / _DECISIVE, 1.0)
    scores.has_context[mark] = strength > 0
    for option in range(scores.slot_starts[mark + 1] - scores.slot_starts[mark]):
        scores.sense[scores.slot_starts[mark] + option] = round(ONE * strength * posterior[option] / total)
        if options[option] == NO_ENTITY:
            scores.doubt[mark] = ONE


@inner_kernel
def _copy_verdict(
    source: int, mark: int, options: Ints, features: Floats, scores: Scores, trace: Trace
) -> None:
    scores.follows[mark], scores.entity[mark] = scores.follows[source], scores.entity[source]
    scores.probability[mark], scores.reason[mark] = scores.probability[source], scores.reason[source]
    row = trace.row[mark]
    if row != _NOT_TRACED:
        trace.offered[row] = len(options)
        for option, entity in enumerate(options):
            trace.options[row, option] = entity
            for feature in range(model.FEATURE_COUNT):
                trace.features[row, option, feature] = features[option, feature]


@inner_kernel
def _note_support(
    name: int, base: int, names: ObjectNames, count: int, first_of_name: Ints, scores: Scores
) -> None:
    """Note which entity the object's other names most often mean, and the share of them that do."""
    mark, all_votes, most = base + first_of_name[name], 0, 0
    for other_name in range(min(count, MOST_NAMES)):
        entity, votes = scores.entity[base + first_of_name[other_name]], 0
        if other_name == name or entity == NO_ENTITY:
            continue
        all_votes += names.votes[other_name]
        for other in range(min(count, MOST_NAMES)):
            votes += names.votes[other] * (
                other != name and scores.entity[base + first_of_name[other]] == entity
            )
        if votes > most:
            scores.supported[mark], most = entity, votes
    scores.doubt[mark] = ONE * min(all_votes, FULL_VOTE) // FULL_VOTE
    scores.support[mark] = scores.doubt[mark] * most // max(all_votes, 1)


def resolve(vertices: dict[int, Sums], ontology: Ontology, fitted: model.Model) -> dict[int, Meaning]:
    """Each vertex's meaning across the corpus, for the marks that their own image left open."""
    collection = vertices.pop(COLLECTION, None)
    subject = Subject(subject_of(collection[Evidence.SUBJECT] if collection else {}), ontology)
    return {vertex: _discounted(_meaning(sums, subject, fitted), sums) for vertex, sums in vertices.items()}


def _discounted(meaning: Meaning, sums: Sums) -> Meaning:
    if not (lost := sum(sums[Evidence.DISCOUNT].values())):
        return meaning
    kept = 1 - lost / (100 * sum(sums[Evidence.MATCH].values()))
    return meaning._replace(confidence=round(meaning.confidence * kept, 3))


def _meaning(sums: Sums, subject: Subject, fitted: model.Model) -> Meaning:
    prior, seen = sums[Evidence.PRIOR], sums[Evidence.SENSE]
    scale = _PRIOR_WEIGHT / max(sum(prior.values()), 1)
    weights = dict(seen)
    for entity, weight in prior.items():
        weights[entity] = weights.get(entity, 0) + round(weight * scale)
    match = int(next(iter(sums[Evidence.MATCH]), 0))
    if "" in weights and match not in (Match.WHOLE, Match.HEAD):
        # Slips vary, so the more often a string comes back, the likelier it is a word of its own.
        weights[""] = round(weights[""] * max(sum(sums[Evidence.MATCH].values()), 1) ** 0.5)
    by_itself = max(weights, key=weights.__getitem__, default="")
    if not by_itself or not weights[by_itself]:
        return _discovered(
            sums[Evidence.SUPPORT], Reason.CODE if match == Match.CODE else Reason.UNKNOWN_WORD
        )
    unknown = weights.pop("", 0)
    doubt = unknown / sum(weights.values())
    share = weights[by_itself] / sum(weights.values())
    if match != Match.RESPELLED:  # its letters say more of which word was meant
        weights = subject.reweighed(weights)
    entity = max(weights, key=weights.__getitem__)
    probability = weights[entity] / sum(weights.values())
    is_usual = sum(seen.values()) < ONE / 2 and prior.get(entity) == max(prior.values(), default=0)
    if entity != by_itself or (is_usual and probability > share + _SWAYED):
        return Meaning(entity, fitted.confidence(probability / (1 + doubt), match), Reason.SUBJECT)
    confidence = fitted.confidence(probability / (1 + doubt), match, is_unaided=is_usual)
    return Meaning(entity, confidence, Reason.USUAL_SENSE if is_usual else Reason.CORPUS)


def _discovered(support: dict[str, int], otherwise: Reason) -> Meaning:
    """An unknown word means what others call its objects, if they agree on several (NV 3.5)."""
    entity = max(filter(None, support), key=support.__getitem__, default="")
    total = sum(support.values())
    if not entity or support[entity] < max(_LEAST_SUPPORT, _LEAST_SUPPORT_SHARE * total):
        return Meaning("", 0.0, otherwise)
    # It may name a kind or a brand of that thing, so agreement never makes it certain.
    return Meaning(entity, round(0.85 * support[entity] / (total + ONE), 3), Reason.DISCOVERED)
