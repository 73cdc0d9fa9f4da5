"""Which marks of an image belong to one object (NV 3.3).

Marks with a given object, marks with geometry and marks with neither are grouped separately.
"""

from contextlib import nullcontext
from threading import Lock

import numpy as np

from natvocab.arrays import Flags, Ints, Longs
from natvocab.cluster.names import describe_names
from natvocab.cluster.pairs import Weights, fitted_weights
from natvocab.cluster.paper import separated_clusters
from natvocab.cluster.votes import BY_NAME, BY_PLACE, NAME_WEIGHTS, Linkage, voted_objects
from natvocab.errors import InputError
from natvocab.kernels import in_slices, kernel
from natvocab.marks import NO_OBJECT, Marks
from natvocab.normalize.readings import Candidates
from natvocab.ontology import Ontology
from natvocab.settings import MAX_MARKS_PER_IMAGE, Settings

_IMAGES_PER_SLICE = 64
# An image takes 4 bytes a pair of marks, so the huge ones take turns.
_MARKS_IN_A_HUGE_IMAGE = 2_000
_HUGE_IMAGE_TURN = Lock()


def cluster(
    marks: Marks,
    candidates: Candidates,
    ontology: Ontology,
    settings: Settings,
    *,
    weights: Weights | None = None,
) -> Ints:
    """Each mark's object: its number within the image, from 0 in the order of the objects' first marks.

    `weights` replaces the shipped ones, for cross-validation.
    """
    most = int(np.diff(marks.image_starts).max(initial=0))
    if most > MAX_MARKS_PER_IMAGE:
        raise InputError(
            f"An image has {most:,} marks, but the limit is {MAX_MARKS_PER_IMAGE:,}.\n"
            "Check that the image column names each image, or cut the image into tiles."
        )
    count = len(marks.given_object)
    is_free, is_placed = marks.given_object == NO_OBJECT, ~np.isnan(marks.box[:, 0])
    group = np.where(is_free, np.arange(count), marks.given_object + np.int64(count))
    if settings.method == "paper":
        rows, part = _subset(marks, is_free & is_placed)
        group[rows] = rows[_by_eq_1(part)]
    else:
        for chosen, model in (
            (is_free & is_placed, (weights or fitted_weights(), BY_PLACE)),
            (is_free & ~is_placed, (NAME_WEIGHTS, BY_NAME)),
        ):
            if chosen.any():
                rows, part = _subset(marks, chosen)
                group[rows] = rows[_by_votes(part, candidates, ontology, *model)]
    return _numbered(marks.image_starts, group, int(group.max(initial=0)) + 1)


def _subset(marks: Marks, chosen: Flags) -> tuple[Longs, Marks]:
    rows = np.flatnonzero(chosen)
    if len(rows) == len(chosen):
        return rows, marks
    starts = np.searchsorted(rows, marks.image_starts)
    return rows, Marks._make([starts, *(column[rows] for column in marks[1:])])


def _by_eq_1(marks: Marks) -> Ints:
    leader = np.arange(len(marks.box), dtype=np.int32)
    in_slices(
        lambda first, stop: separated_clusters(marks.image_starts[first : stop + 1], marks.box, leader),
        len(marks.image_starts) - 1,
        smallest=_IMAGES_PER_SLICE,
    )
    return leader


def _by_votes(
    marks: Marks, candidates: Candidates, ontology: Ontology, weights: Weights, linkage: Linkage
) -> Ints:
    names, graph = describe_names(candidates, ontology), ontology.graph
    leader = np.arange(len(marks.box), dtype=np.int32)

    def work(first: int, stop: int) -> None:
        starts = marks.image_starts[first : stop + 1]
        with _HUGE_IMAGE_TURN if np.diff(starts).max() > _MARKS_IN_A_HUGE_IMAGE else nullcontext():
            voted_objects(marks._replace(image_starts=starts), names, graph, weights, linkage, leader)

    in_slices(work, len(marks.image_starts) - 1, smallest=_IMAGES_PER_SLICE)
    return leader


@kernel
def _numbered(image_starts: Longs, group: Longs, groups: int) -> Ints:
    objects = np.empty(len(group), np.int32)
    first_mark = np.full(groups, -1, np.int32)
    for image in range(len(image_starts) - 1):
        found = 0
        for mark in range(image_starts[image], image_starts[image + 1]):
            if first_mark[group[mark]] < image_starts[image]:
                first_mark[group[mark]], objects[mark] = mark, found
                found += 1
            objects[mark] = objects[first_mark[group[mark]]]
    return objects
