"""The ontology as arrays, and the measures of relatedness that kernels take from it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natvocab.arrays import Bytes, Floats, Ints, Longs
from natvocab.kernels import inner_kernel, kernel

NO_PARENT = -1
SUBJECTS = 40  # the most that curation/subjects.csv may have
ANYWHERE = (1 << SUBJECTS) - 1  # the subjects of what is seen in every kind of picture, such as people
VECTOR_SCALE = 400  # a unit vector's components are stored times this, as bytes


class Graph(NamedTuple):
    """Entities are row numbers. `parent` is the tree; `ancestors` follow every parent and are sorted."""

    parent: Ints
    ancestor_starts: Longs
    ancestors: Ints  # an entity is among its own
    information: Floats  # near 0 for what covers everything, 1 for a leaf
    kind: Bytes  # WordNet's lexicographer file: animal, artifact, food and so on
    subjects: Longs  # a bit for each subject, such as a kitchen or wildlife, that it belongs to
    link_starts: Longs
    links: Ints  # parts, wholes and the things that the gloss mentions
    vector_row: Ints
    vectors: NDArray[np.int8]


@inner_kernel
def is_a(graph: Graph, entity: int, ancestor: int) -> bool:
    """NV's e ≤ e', through any parent."""
    found = False
    for slot in range(graph.ancestor_starts[entity], graph.ancestor_starts[entity + 1]):
        found |= graph.ancestors[slot] == ancestor
    return found


@inner_kernel
def shared_information(graph: Graph, first: int, second: int) -> float:
    """How specific the most specific common ancestor is, from 0 to 1 (Resnik's measure)."""
    left, left_stop = graph.ancestor_starts[first], graph.ancestor_starts[first + 1]
    right, right_stop = graph.ancestor_starts[second], graph.ancestor_starts[second + 1]
    best = 0.0
    while left < left_stop and right < right_stop:
        ours, theirs = graph.ancestors[left], graph.ancestors[right]
        if ours == theirs:
            best = max(best, graph.information[ours])
        left += ours <= theirs
        right += theirs <= ours
    return best


@inner_kernel
def are_linked(graph: Graph, first: int, second: int) -> bool:
    """Whether one is a part of the other, or is mentioned in its gloss."""
    found = False
    for slot in range(graph.link_starts[first], graph.link_starts[first + 1]):
        found |= graph.links[slot] == second
    for slot in range(graph.link_starts[second], graph.link_starts[second + 1]):
        found |= graph.links[slot] == first
    return found


@inner_kernel
def dot(ours: NDArray[np.int8], our_row: int, theirs: NDArray[np.int8], their_row: int) -> int:
    """Summed in integers, so that it is the same on any machine."""
    total = np.int32(0)
    for axis in range(ours.shape[1]):
        total = np.int32(total + np.int32(ours[our_row, axis]) * np.int32(theirs[their_row, axis]))
    return int(total)


@inner_kernel
def similarity(graph: Graph, first: int, second: int) -> float:
    """Cosine of the two entities' sentence embeddings."""
    return (
        dot(graph.vectors, graph.vector_row[first], graph.vectors, graph.vector_row[second]) / VECTOR_SCALE**2
    )


@kernel
def all_ancestors(parent: Ints, other_starts: Longs, others: Ints) -> tuple[Longs, Ints]:
    """Every entity's ancestors through its primary and its other parents."""
    count = len(parent)
    starts = np.zeros(count + 1, np.int64)
    found = np.empty(16 * count, np.int32)
    seen_from = np.full(count, -1, np.int32)
    for entity in range(count):
        first = starts[entity]
        if first + count > len(found):
            found = np.concatenate((found, found))
        found[first], seen_from[entity] = entity, entity
        visited, stop = first, first + 1
        while visited < stop:
            node = found[visited]
            visited += 1
            for slot in range(other_starts[node] - 1, other_starts[node + 1]):
                above = parent[node] if slot < other_starts[node] else others[slot]
                if above != NO_PARENT and seen_from[above] != entity:
                    found[stop], seen_from[above] = above, entity
                    stop += 1
        for unsorted in range(first + 1, stop):
            moved, slot = found[unsorted], unsorted
            while slot > first and found[slot - 1] > moved:
                found[slot] = found[slot - 1]
                slot -= 1
            found[slot] = moved
        starts[entity + 1] = stop
    return starts, found[: starts[count]].copy()
