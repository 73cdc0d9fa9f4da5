"""The default method's look at one image: a meaning for each mark, from its object and its scene."""

from typing import NamedTuple

import numpy as np

from natvocab.arrays import Bytes, Flags, Floats, Ints, Longs, ragged_rows, starts_of
from natvocab.disambiguate import model
from natvocab.disambiguate.context import (
    KINDS,
    MOST_MATES,
    MOST_OPTIONS,
    Names,
    Scene,
    Senses,
    add_to_scene,
    has_entity,
    hear_object,
    hear_scene,
    list_options,
    prior_senses,
)
from natvocab.disambiguate.language import in_another_language
from natvocab.disambiguate.tables import ONE, Decisions, Evidence, Reason, SlotTally, Tally
from natvocab.kernels import in_slices, inner_kernel
from natvocab.marks import Marks
from natvocab.normalize import NO_ENTITY, Candidates, Match, Readings
from natvocab.normalize.edits import edit_table
from natvocab.ontology import Ontology
from natvocab.ontology.graph import Graph

_DECISIVE = 0.7  # how far context must put a sense ahead of the next, in nats, to settle a mark by itself
_NOT_TRACED = -1


class Scores(NamedTuple):
    """The kernel's output, a row a mark. Evidence is kept on the first mark of each name of an object."""

    follows: Flags
    entity: Ints
    probability: Ints
    reason: Bytes
    told: Flags  # whether context says anything
    slot_starts: Longs
    sense: Ints  # ragged, a value for each candidate of the mark
    supported: Ints  # for a word that may be new, what its object's other names mean
    support: Ints
    doubt: Ints


class Trace(NamedTuple):
    """The options and features of chosen marks. `row` gives each mark's place here."""

    row: Ints
    offered: Ints
    options: Ints
    features: Floats


def weigh(
    marks: Marks, objects: Ints, readings: Readings, ontology: Ontology, fitted: model.Model
) -> tuple[Decisions, list[Tally | SlotTally]]:
    candidates = readings.candidates
    senses = prior_senses(candidates, ontology.graph)
    scores, _ = score(marks, objects, candidates, senses, ontology.graph, fitted.weights)
    match = candidates.match[marks.reading]
    confidence = fitted.confidences[
        np.where(scores.reason == Reason.SLIP, Match.RESPELLED, match), scores.probability
    ]
    decisions = Decisions(
        scores.follows, scores.entity, confidence * (scores.entity != NO_ENTITY), scores.reason
    )

    told = np.flatnonzero(scores.told)
    seen, slot = ragged_rows(candidates.starts, marks.reading[told])
    _, value = ragged_rows(scores.slot_starts, told)
    followers, doubted = np.flatnonzero(scores.follows), np.flatnonzero(scores.doubt)
    return decisions, [
        SlotTally(Evidence.PRIOR, followers, np.round(ONE * senses.prior).astype(np.int64)),
        Tally(Evidence.MATCH, followers, match[followers], np.ones_like(followers)),
        Tally(Evidence.SENSE, told[seen], candidates.entity[slot], scores.sense[value]),
        Tally(Evidence.SUPPORT, doubted, scores.supported[doubted], scores.support[doubted]),
        Tally(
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
        reason=(in_another_language(marks, candidates) * np.uint8(Reason.OTHER_LANGUAGE)),
        told=np.zeros(count, np.bool_),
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
        scratch = _scratch(largest, len(candidates.match), graph.vectors.shape[1])
        _score_images(first, stop, marks, objects, candidates, senses, graph, weights, scores, trace, scratch)

    in_slices(work, len(marks.image_starts) - 1, smallest=200)
    return scores, trace


class _Scratch(NamedTuple):
    """One thread's working space. Each object's marks are a linked list, and then each name's."""

    scene: Scene
    names: Names
    name_of_key: Ints
    first_of_object: Ints
    first_of_name: Ints
    following: Ints
    options: Ints
    features: Floats
    posterior: Floats
    table: Ints


def _scratch(marks: int, readings: int, dimensions: int) -> _Scratch:
    def ints(count: int, fill: int = 0) -> Ints:
        return np.full(count, fill, np.int32)

    return _Scratch(
        Scene(ints(dimensions), np.zeros(KINDS), ints(readings, -1), ints(marks)),
        Names(ints(marks), ints(marks)),
        name_of_key=ints(readings, -1),
        first_of_object=ints(marks),
        first_of_name=ints(marks),
        following=ints(marks),
        options=ints(MOST_OPTIONS),
        features=np.empty((MOST_OPTIONS, model.FEATURE_COUNT)),
        posterior=np.empty(MOST_OPTIONS),
        table=edit_table(),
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
    options, features, posterior, table = scratch[6:]
    for image in range(first_image, stop_image):
        base, size = marks.image_starts[image], marks.image_starts[image + 1] - marks.image_starts[image]
        scene.vector[:], scene.kinds[:], first_of_object[:size] = 0, 0, -1
        heads = things = 0
        for place in range(size - 1, -1, -1):
            reading = marks.reading[base + place]
            if (
                candidates.match[reading] == Match.NO_ANSWER
                or scores.reason[base + place] == Reason.OTHER_LANGUAGE
            ):
                continue
            things += first_of_object[objects[base + place]] < 0
            following[place], first_of_object[objects[base + place]] = (
                first_of_object[objects[base + place]],
                place,
            )
            if scene.speaker[candidates.head[reading]] < 0 and has_entity(candidates, reading):
                add_to_scene(scene, heads, reading, candidates, senses, graph)
                heads += 1

        for thing in range(size):
            count = _gather_names(
                first_of_object[thing], base, marks, candidates, names, name_of_key, first_of_name, following
            )
            for name in range(count):
                reading, mark = names.reading[name], base + first_of_name[name]
                total = list_options(name, names, count, candidates, graph, table, options, features)
                if total > 1:
                    hear_object(
                        name, names, count, candidates, senses, graph, table, options[:total], features
                    )
                    if things > 1:
                        hear_scene(
                            reading, scene, heads, candidates, senses, graph, options[:total], features
                        )
                _judge(mark, options[:total], features, weights, posterior, scores)
                place = first_of_name[name]
                while place >= 0:
                    _copy_verdict(mark, base + place, options[:total], features, scores, trace)
                    place = following[place]
            for name in range(count):
                if scores.doubt[base + first_of_name[name]]:
                    _ask_the_mates(name, base, names, count, first_of_name, scores)
        for speaker in scene.speakers[:heads]:
            scene.speaker[candidates.head[speaker]] = -1


@inner_kernel
def _gather_names(
    place: int,
    base: int,
    marks: Marks,
    candidates: Candidates,
    names: Names,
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
            count += 1
        names.votes[name] += 1
        following[place], first_of_name[name] = first_of_name[name], place
        place = after
    for name in range(count):
        name_of_key[candidates.key[names.reading[name]]] = -1
    for name in range(min(count, MOST_MATES)):
        best = name
        for other in range(name + 1, count):
            best = other if names.votes[other] > names.votes[best] else best
        names.reading[name], names.reading[best] = names.reading[best], names.reading[name]
        names.votes[name], names.votes[best] = names.votes[best], names.votes[name]
        first_of_name[name], first_of_name[best] = first_of_name[best], first_of_name[name]
    return count


@inner_kernel
def _judge(
    mark: int, options: Ints, features: Floats, weights: Floats, posterior: Floats, scores: Scores
) -> None:
    """Take the softmax of the options' scores, and decide the mark if context parts the best two."""
    if len(options) == 1 and options[0] != NO_ENTITY:
        scores.entity[mark], scores.probability[mark], scores.reason[mark] = (
            options[0],
            ONE,
            Reason.ONLY_SENSE,
        )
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
    scores.reason[mark] = Reason.SLIP if is_slip else Reason.OBJECT if by_object >= by_scene else Reason.SCENE
    scores.follows[mark] = options[best] == NO_ENTITY or not (is_slip or by_object + by_scene >= _DECISIVE)
    # One object is one observation, however many gave it this name.
    telling = min(abs(by_object + by_scene) / _DECISIVE, 1.0)
    scores.told[mark] = telling > 0
    for option in range(scores.slot_starts[mark + 1] - scores.slot_starts[mark]):
        scores.sense[scores.slot_starts[mark] + option] = round(ONE * telling * posterior[option] / total)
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
def _ask_the_mates(
    name: int, base: int, names: Names, count: int, first_of_name: Ints, scores: Scores
) -> None:
    """Note which entity the object's other names most often mean, and the share of them that do."""
    mark, heard, most = base + first_of_name[name], 0, 0
    for mate in range(min(count, MOST_MATES)):
        entity, votes = scores.entity[base + first_of_name[mate]], 0
        if mate == name or entity == NO_ENTITY:
            continue
        heard += names.votes[mate]
        for other in range(min(count, MOST_MATES)):
            votes += names.votes[other] * (
                other != name and scores.entity[base + first_of_name[other]] == entity
            )
        if votes > most:
            scores.supported[mark], most = entity, votes
    scores.support[mark] = ONE * most // max(heard, 1)
    scores.doubt[mark] = ONE * (heard > 0)
