"""An object's label: the most specific entity that its annotators support."""

import numpy as np

from natvocab.kernels import Floats, Ints, Longs, kernel
from natvocab.normalize import NO_ENTITY
from natvocab.ontology.graph import NO_PARENT


@kernel
def consensus(starts: Longs, annotator: Ints, entity: Ints, parent: Ints) -> tuple[Ints, Floats]:
    """Each object's entity, and the share of its annotators who named that or a kind of it.

    Marks come by object and then by annotator. Of the entities that somebody named, the deepest with a
    majority wins; without one, the best supported. Annotators who named no entity do not vote.
    """
    labels = np.full(len(starts) - 1, NO_ENTITY, np.int32)
    shares = np.zeros(len(labels))
    support, named = np.zeros(len(parent), np.int32), np.zeros(len(parent), np.int32)
    last_voter = np.full(len(parent), -1, np.int64)
    voter = 0
    for thing in range(len(labels)):
        first, stop = starts[thing], starts[thing + 1]
        if stop - first == 1:
            labels[thing], shares[thing] = entity[first], entity[first] != NO_ENTITY
            continue
        voter_before, previous = voter, -1
        for mark in range(first, stop):
            node = entity[mark]
            if node == NO_ENTITY:
                continue
            voter += annotator[mark] != previous
            previous = annotator[mark]
            named[node] += 1
            while node != NO_PARENT and last_voter[node] != voter:
                support[node] = support[node] + 1 if last_voter[node] > voter_before else 1
                last_voter[node], node = voter, parent[node]
        voters, best = voter - voter_before, (0, 0, 0, 0)
        for mark in range(first, stop):
            if entity[mark] != NO_ENTITY:
                depth, node = 0, entity[mark]
                while node != NO_PARENT:
                    depth, node = depth + 1, parent[node]
                node = entity[mark]
                rank = (
                    depth * (2 * support[node] > voters),
                    np.int64(support[node]),
                    np.int64(named[node]),
                    -np.int64(node),
                )
                if rank > best:
                    labels[thing], shares[thing], best = node, support[node] / voters, rank
        for mark in range(first, stop):
            named[entity[mark]] = 0
    return labels, shares
