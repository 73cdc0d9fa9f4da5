"""One pass over the marks that counts who agrees with whom, on images and on objects."""

from typing import NamedTuple

import numpy as np

from natvocab.analysis.classes import class_parents, point_classes
from natvocab.analysis.common import remembered
from natvocab.kernels import Ints, Longs, kernel
from natvocab.result import Result
from natvocab.result.codes import NO_NAME

QUARTERS = 4
# An object with more classes than this is a heap of things, and its pairs would be many and mean little.
MOST_CLASSES_ON_AN_OBJECT = 100


class ByAnnotator(NamedTuple):
    images: Longs
    classes: Longs  # distinct in each image, summed
    answers: Longs
    unresolved: Longs
    peers_objects: Longs  # that someone else marked, in the annotator's images
    shared_objects: Longs  # those of them that the annotator marked too
    comparable: Longs  # answers on images that someone else annotated
    confirmed: Longs  # those of them that a peer backs on the same object


class Tallies(NamedTuple):
    by_annotator: ByAnnotator
    by_agreement: Longs  # an image's classes that 0, 1, ... 4 whole quarters of its annotators named, summed
    pairs: Longs  # `first * classes + second` for every two classes of one object


@remembered
def tallies(result: Result) -> Tallies:
    codes = result.codes
    counts = np.zeros((len(ByAnnotator._fields), len(codes.annotators)), np.int64)
    annotator, named, name = (
        column[codes.by_object] for column in (codes.annotator, point_classes(result), codes.name)
    )
    by_agreement, pairs = _tally(
        codes.image_starts, codes.object_starts, annotator, named, name, class_parents(result), counts
    )
    return Tallies(ByAnnotator(*counts), by_agreement, pairs)


@kernel
def _tally(
    image_starts: Longs,
    object_starts: Longs,
    annotator: Ints,
    named: Ints,
    name: Ints,
    parent: Ints,
    counts: Longs,
) -> tuple[Longs, Longs]:
    """Marks come by object. `counts` gets a row for each field of ByAnnotator."""
    images, classes, answers, unresolved = counts[0], counts[1], counts[2], counts[3]
    peers_objects, shared_objects, comparable, confirmed = counts[4], counts[5], counts[6], counts[7]
    by_agreement = np.zeros(QUARTERS + 1, np.int64)
    pairs = [np.int64(0) for _ in range(0)]
    last_image, last_object = np.full(len(images), -1), np.full(len(images), -1)
    latest, earlier = np.zeros(len(images), np.int64), np.zeros(len(annotator), np.int64)
    votes, last_voter, last_named = (
        np.zeros(len(parent), np.int64),
        np.full(len(parent), -1),
        np.full(len(parent), -1),
    )
    people, own = np.empty(len(images), np.int64), np.empty(len(parent), np.int64)
    thing = voter = 0
    for image in range(len(image_starts) - 1):
        first, stop = image_starts[image], image_starts[image + 1]
        # Chain each annotator's marks together, latest first.
        present = 0
        for mark in range(first, stop):
            who = annotator[mark]
            if last_image[who] != image:
                last_image[who], latest[who], people[present] = image, -1, who
                present += 1
            earlier[mark], latest[who] = latest[who], mark
        for who in people[:present]:
            voter, mark = voter + 1, latest[who]
            while mark >= 0:
                if named[mark] >= 0 and last_voter[named[mark]] != voter:
                    last_voter[named[mark]] = voter
                    votes[named[mark]] += 1
                    classes[who] += 1
                mark = earlier[mark]
        for mark in range(first, stop):
            if named[mark] >= 0 and votes[named[mark]]:
                by_agreement[QUARTERS * votes[named[mark]] // present] += 1
                votes[named[mark]] = 0

        first_thing = thing
        while object_starts[thing] < stop:
            low, high = object_starts[thing], object_starts[thing + 1]
            is_shared, distinct = False, 0
            for mark in range(low + 1, high):
                is_shared |= annotator[mark] != annotator[low]
            for mark in range(low, high):
                who = annotator[mark]
                if last_object[who] != thing:
                    last_object[who] = thing
                    shared_objects[who] += is_shared
                    peers_objects[who] -= not is_shared
                if name[mark] != NO_NAME:
                    answers[who] += 1
                    unresolved[who] += named[mark] < 0
                    comparable[who] += present > 1
                    confirmed[who] += is_shared and _is_backed(
                        mark, low, high, annotator, named, name, parent
                    )
                if named[mark] >= 0 and last_named[named[mark]] != thing:
                    last_named[named[mark]], own[distinct] = thing, named[mark]
                    distinct += 1
            for one in range(distinct if distinct <= MOST_CLASSES_ON_AN_OBJECT else 0):
                for other in range(one):
                    pairs.append(min(own[one], own[other]) * len(parent) + max(own[one], own[other]))
            thing += 1
        for who in people[:present]:
            images[who] += 1
            peers_objects[who] += thing - first_thing
    return by_agreement, np.array(pairs)


@kernel
def _is_backed(
    mark: int, first: int, stop: int, annotator: Ints, named: Ints, name: Ints, parent: Ints
) -> bool:
    """Whether a peer gave the same name or class, or a broader or narrower class."""
    found, other = False, first
    while other < stop and not found:
        if annotator[other] != annotator[mark]:
            found = name[other] == name[mark]
            for node, goal in ((named[mark], named[other]), (named[other], named[mark])):
                while node >= 0 and not found:
                    found, node = node == goal, parent[node]
        other += 1
    return found
