"""Forests given as each node's parent. Nothing here recurses, so depth is no limit."""

from collections.abc import Iterator

import numpy as np

from natvocab.arrays import Flags, Ints, Longs
from natvocab.kernels import kernel
from natvocab.ontology.graph import NO_PARENT


def nearest_kept(parent: Ints, kept: Flags) -> Ints:
    """Each node itself where it is kept, else its nearest kept ancestor, else NO_PARENT."""
    nearest = np.append(np.where(kept, np.arange(len(parent)), parent), NO_PARENT).astype(np.int32)
    for _ in range(len(parent).bit_length()):
        nearest, before = nearest[nearest], nearest
        if np.array_equal(nearest, before):
            break
    return nearest[:-1]


def restricted_to(parent: Ints, nodes: Ints) -> Ints:
    """The forest on `nodes` alone, numbered by their place there: a parent is the nearest one among them."""
    place = np.full(len(parent) + 1, NO_PARENT, np.int32)
    place[nodes] = np.arange(len(nodes))
    nearest = np.append(nearest_kept(parent, place[:-1] != NO_PARENT), NO_PARENT)
    return place.take(nearest[parent[nodes]])


def depths(parent: Ints) -> Ints:
    """How many ancestors each node has."""
    depth: Ints = (parent != NO_PARENT).astype(np.int32)
    for nodes, ancestors in _doubling_jumps(parent):
        depth[nodes] += depth[ancestors]
    return depth


def subtree_sums(parent: Ints, values: Longs) -> Longs:
    """Each node's value plus those of all its descendants."""
    sums = values.copy()
    for nodes, ancestors in _doubling_jumps(parent):
        np.add.at(sums, ancestors, sums[nodes])
    return sums


def _doubling_jumps(parent: Ints) -> Iterator[tuple[Longs, Ints]]:
    """The nodes that have an ancestor 1, 2, 4... steps up, with that ancestor."""
    above = np.append(parent, NO_PARENT).astype(np.int32)
    for _ in range(len(parent).bit_length()):
        nodes = np.flatnonzero(above != NO_PARENT)
        yield nodes, above[nodes]
        above = above[above]


@kernel
def children_first(parent: Ints) -> Ints:
    """The nodes in postorder, siblings by number. Nodes on or under a cycle are left out."""
    count = len(parent)
    # The slot past the end, which NO_PARENT indexes, stands for a root above all roots.
    next_child = np.full(count + 1, NO_PARENT, np.int32)
    next_sibling = np.full(count, NO_PARENT, np.int32)
    for node in range(count - 1, -1, -1):
        next_sibling[node] = next_child[parent[node]]
        next_child[parent[node]] = node
    order = np.empty(count, np.int32)
    done, node = 0, next_child[count]
    while node != NO_PARENT:
        if next_child[node] != NO_PARENT:
            node = next_child[node]
        else:
            order[done] = node
            done += 1
            above = parent[node]
            next_child[above] = next_sibling[node]
            node = above if next_sibling[node] == NO_PARENT else next_sibling[node]
    return order[:done]
