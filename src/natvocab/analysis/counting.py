"""The compiled loops of `crowd` and `classes`.

They are in a module that imports little, since a change to any import compiles them again.
"""

from typing import NamedTuple

import numpy as np

from natvocab.arrays import Ints, Longs
from natvocab.kernels import inner_kernel, kernel

_QUARTERS = 4
_SEVERAL = -1  # stands for more than one annotator


class ByAnnotator(NamedTuple):
    """Counts, each with a cell for every annotator."""

    images: Longs
    classes: Longs  # distinct in each image, summed
    answers: Longs
    unresolved: Longs
    peers_objects: Longs  # that someone else marked, in the annotator's images
    shared_objects: Longs  # those of them that the annotator marked too
    comparable: Longs  # answers on images that someone else annotated
    confirmed: Longs  # those of them that a peer backs on the same object


class NamedMarks(NamedTuple):
    """Marks, sorted by image and object. `named` is a class and `name` a typed string; -1 is none."""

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
    """Fill `counts`. Gives how many of the images' classes 0 to 4 quarters of their annotators named.

    Python calls this kernel alone, since loading one takes longer than running it. No loop compares pairs of
    marks, so a crowded object costs no more than its marks.
    """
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
    last_voter, object_row = np.full(classes, -1), 0
    for image in range(len(image_starts) - 1):
        first, stop = image_starts[image], image_starts[image + 1]
        first_object, present = object_row, 0
        while object_starts[object_row] < stop:
            object_row += 1
        for mark in range(first, stop):
            earlier[mark], latest[annotator[mark]] = latest[annotator[mark]], mark
            present += earlier[mark] < first
        for head in range(first, stop):
            who, mark = annotator[head], head
            if latest[who] != head:
                continue
            counts.images[who] += 1
            counts.peers_objects[who] += object_row - first_object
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
    # For each name and class: the last object that was given it, and by whom, or _SEVERAL.
    with_name = np.full((names, 2), -1)
    with_class, with_kind = np.full((len(parent), 2), -1), np.full((len(parent), 2), -1)
    for object_row in range(len(object_starts) - 1):
        first, stop = object_starts[object_row], object_starts[object_row + 1]
        people = 0
        for mark in range(first, stop):
            if last_object[annotator[mark]] != object_row:
                last_object[annotator[mark]] = object_row
                counts.shared_objects[annotator[mark]] += 1
                people += 1
        if people == 1:
            counts.shared_objects[annotator[first]] -= 1
            counts.peers_objects[annotator[first]] -= 1
            continue
        for mark in range(first, stop):
            who, node = annotator[mark], named[mark]
            _record(with_name, name[mark], object_row, who)
            _record(with_class, node, object_row, who)
            while node >= 0:
                node = parent[node]
                _record(with_kind, node, object_row, who)
        for mark in range(first, stop):
            who, node = annotator[mark], named[mark]
            is_backed = _has_peer(with_name, name[mark], object_row, who)
            is_backed = is_backed or _has_peer(with_kind, node, object_row, who)
            while node >= 0 and not is_backed:
                is_backed, node = _has_peer(with_class, node, object_row, who), parent[node]
            counts.confirmed[who] += is_backed and name[mark] >= 0


@inner_kernel
def _record(given: Longs, key: int, object_row: int, who: int) -> None:
    if key >= 0:
        given[key, 1] = _SEVERAL if _has_peer(given, key, object_row, who) else who
        given[key, 0] = object_row


@inner_kernel
def _has_peer(given: Longs, key: int, object_row: int, who: int) -> bool:
    return bool(key >= 0 and given[key, 0] == object_row and given[key, 1] != who)


@kernel
def pairs_within(starts: Longs, named: Ints, classes: int, most: int) -> Longs:
    """`lower * classes + higher` for every two classes of one object, unless it has over `most`."""
    pairs = [np.int64(0) for _ in range(0)]  # tells Numba the type
    last_object, own = np.full(classes, -1), np.empty(classes, np.int64)
    for object_row in range(len(starts) - 1):
        count = 0
        for mark in range(starts[object_row], starts[object_row + 1]):
            if named[mark] >= 0 and last_object[named[mark]] != object_row:
                last_object[named[mark]], own[count] = object_row, named[mark]
                count += 1
        for one in range(count if count <= most else 0):
            for other in range(one):
                pairs.append(min(own[one], own[other]) * classes + max(own[one], own[other]))
    return np.array(pairs)
