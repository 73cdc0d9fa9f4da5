"""The vocabulary as arrays. A class is its row in `result.vocabulary`, and -1 is none."""

import numpy as np

from natvocab.analysis.memory import remembered
from natvocab.arrays import Flags, Ints, Longs
from natvocab.result import Result
from natvocab.vocabulary.forest import nearest_kept, restricted_to


@remembered
def class_rows(result: Result) -> Ints:
    """Each class of the vocabulary as a row of the ontology."""
    return result.ontology.rows(result.vocabulary["entity"])


@remembered
def class_parents(result: Result) -> Ints:
    """Each class's parent as a row of the vocabulary."""
    return restricted_to(result.ontology.entities["parent"].to_numpy(), class_rows(result))


@remembered
def point_classes(result: Result) -> Ints:
    """Each point's class as a row of the vocabulary, or -1."""
    place = np.full(len(result.ontology.entities) + 1, -1, np.int32)
    place[class_rows(result)] = np.arange(len(result.vocabulary))
    return place[result.entity_rows]


def with_ancestors(parent: Ints, kept: Flags, nodes: Ints) -> tuple[Longs, Ints]:
    """Each place among `nodes`, once with every kept node of a forest that is at or above it."""
    nearest = np.append(nearest_kept(parent, kept), np.int32(-1))
    place, above = np.arange(len(nodes)), nearest[nodes]
    places, ancestors = [place[:0]], [above[:0]]
    while len(place := place[above >= 0]):
        above = above[above >= 0]
        places.append(place)
        ancestors.append(above)
        above = nearest[parent[above]]
    return np.concatenate(places), np.concatenate(ancestors)
