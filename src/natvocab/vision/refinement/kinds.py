"""The natural hierarchy as refinement sees it: parents, their kinds, and the points that show each kind."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natvocab.arrays import Floats, Ints, Longs
from natvocab.ontology import Ontology
from natvocab.ontology.graph import NO_PARENT
from natvocab.vision.features import Points, Vectors, rows_by_value
from natvocab.vocabulary.forest import nearest_kept, restricted_to

NO_KIND = -1
Hierarchy = dict[int, int]  # each entity in use that has an ancestor in use, and the nearest of those


class Names(NamedTuple):
    """Vectors whose products with a patch are log odds. `others` are kinds that cannot be suggested."""

    kinds: Ints
    of_kinds: Vectors
    of_parent: Vectors
    of_others: Vectors


class Step(NamedTuple):
    """For each point, the likeliest kind of its parent. The confidence is 0 if there is no other kind.

    A kind that is chosen `by_name` has no examples.
    """

    kind: Ints
    confidence: Floats
    familiar: NDArray[np.bool_]
    by_name: NDArray[np.bool_]


class Trials(NamedTuple):
    """Steps taken on held-out images, each of which was tried `repeats` times."""

    confidence: Floats
    correct: NDArray[np.bool_]
    repeats: int


class Predictor(NamedTuple):
    """`step` takes a parent and points of it. `trials` say how far to trust its confidence.

    The trials do not vouch for the `unproven` parents, none of whose examples was recognised when held out.
    """

    step: Callable[[int, Points], Step]
    trials: Trials
    unproven: tuple[int, ...] = ()


def natural_hierarchy(entity: Ints, listed: Ints, ontology: Ontology) -> Hierarchy:
    """Of the annotated entities, and the `listed` ones that lie under one."""
    is_annotated = np.isin(np.arange(len(ontology.entities)), entity)
    is_under = nearest_kept(ontology.parent, is_annotated)[listed] != NO_PARENT
    used = np.union1d(np.flatnonzero(is_annotated), listed[is_under]).astype(np.int32)
    parent = restricted_to(ontology.parent, used)
    has_parent = parent != NO_PARENT
    return dict(zip(used[has_parent].tolist(), used[parent[has_parent]].tolist(), strict=True))


def examples_of_kinds(
    entity: Ints, hierarchy: Hierarchy, *, descendants: bool
) -> dict[int, tuple[Longs, Ints]]:
    """For each parent, the points labelled with its children, and each one's child.

    With `descendants`, a Labrador is also an example of a dog among animals.
    """
    found: dict[int, list[tuple[Longs, int]]] = {}
    for kind, rows in rows_by_value(entity).items():
        while kind in hierarchy:
            found.setdefault(hierarchy[kind], []).append((rows, kind))
            if not descendants:
                break
            kind = hierarchy[kind]
    return {
        parent: (
            np.concatenate([rows for rows, _ in groups]),
            np.concatenate([np.full(len(rows), kind, np.int32) for rows, kind in groups]),
        )
        for parent, groups in sorted(found.items())
    }
