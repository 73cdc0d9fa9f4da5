"""An object's label: the most specific entity that its annotators support."""

import numpy as np

from natvocab.arrays import Flags, Floats, Ints, Longs
from natvocab.kernels import inner_kernel, kernel
from natvocab.normalize import NO_ENTITY
from natvocab.ontology.graph import NO_PARENT


@kernel
def consensus(
    starts: Longs, by_object: Longs, annotator: Ints, entity: Ints, parent: Ints, is_everyday: Flags
) -> tuple[Ints, Floats, Ints]:
    """Each object's entity, the share of its voters who named that or a kind of it, and its annotators.

    An object's marks are a ragged row of `by_object`. The deepest entity with a majority wins, of those
    that somebody named and the everyday ones above them: three breeds make a dog, but a dog and a cat no
    carnivore. Without a majority the best supported name wins. An annotator who named no entity has no vote.
    """
    count = len(starts) - 1
    labels, shares, annotators = np.empty(count, np.int32), np.empty(count), np.zeros(count, np.int32)
    support, named = np.zeros(len(parent), np.int64), np.zeros(len(parent), np.int64)
    last_voter = np.full(len(parent), -1, np.int64)
    # Each annotator's marks on the object are a linked list.
    latest, earlier = np.full(len(annotator), -1, np.int64), np.empty(len(annotator), np.int64)
    voter = 0
    for thing in range(count):
        marks, first_voter = by_object[starts[thing] : starts[thing + 1]], voter
        for mark in marks:
            earlier[mark], latest[annotator[mark]] = latest[annotator[mark]], mark
        for own in marks:
            mark, has_voted = latest[annotator[own]], False
            annotators[thing] += mark >= 0
            latest[annotator[own]] = -1
            while mark >= 0:
                node, mark = entity[mark], earlier[mark]
                if node != NO_ENTITY:
                    named[node], has_voted = named[node] + 1, True
                while node != NO_PARENT and last_voter[node] != voter:
                    support[node] = support[node] + 1 if last_voter[node] >= first_voter else 1
                    last_voter[node], node = voter, parent[node]
            voter += has_voted
        label = labels[thing] = _best(marks, entity, parent, is_everyday, support, named, voter - first_voter)
        shares[thing] = 0 if label == NO_ENTITY else support[label] / (voter - first_voter)
        for mark in marks:
            if entity[mark] != NO_ENTITY:
                named[entity[mark]] = 0
    return labels, shares, annotators


@inner_kernel
def _best(
    marks: Longs, entity: Ints, parent: Ints, is_everyday: Flags, support: Longs, named: Longs, voters: int
) -> int:
    label, best = NO_ENTITY, (0, 0, 0, 0)
    for mark in marks:
        candidate = int(entity[mark])
        while candidate != NO_ENTITY and candidate != label:
            has_majority = 2 * support[candidate] > voters
            if named[candidate] or (has_majority and is_everyday[candidate]):
                depth, node = 0, candidate
                while node != NO_PARENT and has_majority:
                    depth, node = depth + 1, parent[node]
                rank = (depth, support[candidate], named[candidate], -np.int64(candidate))
                if rank > best:
                    label, best = candidate, rank  # type: ignore[assignment]
                if has_majority:
                    break
            candidate = int(parent[candidate])
    return label
