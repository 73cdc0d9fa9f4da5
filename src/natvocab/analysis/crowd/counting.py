"""The loops behind `tallies`. None compares pairs of marks, so crowded objects cost no more."""

from typing import NamedTuple

import numpy as np

from natvocab.arrays import Ints, Longs
from natvocab.kernels import inner_kernel, kernel

_QUARTERS = 4
_SEVERAL = -1  # in place of an annotator


class ByAnnotator(NamedTuple):
    images: Longs
    classes: Longs  # distinct in each image, summed
    answers: Longs
    unresolved: Longs
    peers_objects: Longs  # that someone else marked, in the annotator's images
    shared_objects: Longs  # those of them that the annotator marked too
    comparable: Longs  # answers on images that someone else annotated
    confirmed: Longs  # those of them that a peer backs on the same object


class NamedMarks(NamedTuple):
    """By image and object. `named` is a class, `name` a typed string, and -1 is neither."""

    annotator: Ints
    named: Ints
    name: Ints


@kernel
def tally(
    image_starts: Longs,
    object_starts: Longs,
    marks: NamedMarks,
    parent: Ints,
    names: int,
    counts: ByAnnotator,
) -> Longs:
    """One kernel for Python to call, as each takes longer to load than to run."""
    _tally_objects(object_starts, marks, parent, names, counts)
    return _tally_images(image_starts, object_starts, marks, len(parent), counts)


@kernel
def _tally_images(
    image_starts: Longs, object_starts: Longs, marks: NamedMarks, classes: int, counts: ByAnnotator
) -> Longs:
    annotator, named, name = marks
    by_agreement, votes = np.zeros(_QUARTERS + 1, np.int64), np.zeros(classes, np.int64)
    # Each annotator's marks on an image form a chain, from the `latest` through the `earlier` ones.
    latest, earlier = np.full(len(counts.images), -1), np.empty(len(annotator), np.int64)
    last_voter, thing = np.full(classes, -1), 0
    for image in range(len(image_starts) - 1):
        first, stop = image_starts[image], image_starts[image + 1]
        first_thing, present = thing, 0
        while object_starts[thing] < stop:
            thing += 1
        for mark in range(first, stop):
            earlier[mark], latest[annotator[mark]] = latest[annotator[mark]], mark
            present += earlier[mark] < first
        for head in range(first, stop):
            who, mark = annotator[head], head
            if latest[who] != head:
                continue
            counts.images[who] += 1
            counts.peers_objects[who] += thing - first_thing
            while mark >= first:
                if name[mark] >= 0:
                    counts.answers[who] += 1
                    counts.unresolved[who] += named[mark] < 0
                    counts.comparable[who] += present > 1
                if named[mark] >= 0 and last_voter[named[mark]] != head:
                    last_voter[named[mark]] = head
                    votes[named[mark]] += 1
                    counts.classes[who] += 1
                mark = earlier[mark]
        for mark in range(first, stop):
            if named[mark] >= 0 and votes[named[mark]]:
                by_agreement[_QUARTERS * votes[named[mark]] // present] += 1
                votes[named[mark]] = 0
    return by_agreement


@kernel
def _tally_objects(
    object_starts: Longs, marks: NamedMarks, parent: Ints, names: int, counts: ByAnnotator
) -> None:
    """A peer backs an answer with the same name or class, or with a broader or narrower class."""
    annotator, named, name = marks
    last_object = np.full(len(counts.images), -1)
    # For each name and class: the last object that was given it, and by whom.
    with_name = np.full((names, 2), -1)
    with_class, with_kind = np.full((len(parent), 2), -1), np.full((len(parent), 2), -1)
    for thing in range(len(object_starts) - 1):
        first, stop = object_starts[thing], object_starts[thing + 1]
        people = 0
        for mark in range(first, stop):
            if last_object[annotator[mark]] != thing:
                last_object[annotator[mark]] = thing
                counts.shared_objects[annotator[mark]] += 1
                people += 1
        if people == 1:
            counts.shared_objects[annotator[first]] -= 1
            counts.peers_objects[annotator[first]] -= 1
            continue
        for mark in range(first, stop):
            who, node = annotator[mark], named[mark]
            _sign(with_name, name[mark], thing, who)
            _sign(with_class, node, thing, who)
            while node >= 0:
                node = parent[node]
                _sign(with_kind, node, thing, who)
        for mark in range(first, stop):
            who, node = annotator[mark], named[mark]
            is_backed = _has_peer(with_name, name[mark], thing, who) or _has_peer(with_kind, node, thing, who)
            while node >= 0 and not is_backed:
                is_backed, node = _has_peer(with_class, node, thing, who), parent[node]
            counts.confirmed[who] += is_backed and name[mark] >= 0


@inner_kernel
def _sign(signed: Longs, key: int, thing: int, who: int) -> None:
    if key >= 0:
        signed[key, 1] = _SEVERAL if _has_peer(signed, key, thing, who) else who
        signed[key, 0] = thing


@inner_kernel
def _has_peer(signed: Longs, key: int, thing: int, who: int) -> bool:
    return bool(key >= 0 and signed[key, 0] == thing and signed[key, 1] != who)
