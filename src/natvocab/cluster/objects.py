"""The stage itself: given objects first, then geometry."""

import numpy as np

from natvocab.cluster.paper import separated_clusters
from natvocab.kernels import Ints, Longs, in_slices, kernel
from natvocab.marks import NO_OBJECT, Marks
from natvocab.normalize.readings import Candidates
from natvocab.ontology import Ontology
from natvocab.settings import Settings

_IMAGES_PER_SLICE = 64


def cluster(marks: Marks, candidates: Candidates, ontology: Ontology, settings: Settings) -> Ints:
    """Each mark's object: its number within the image, from 0 in the order of the objects' first marks."""
    placed = np.flatnonzero((marks.given_object == NO_OBJECT) & ~np.isnan(marks.box[:, 0]))
    starts, box = np.searchsorted(placed, marks.image_starts), marks.box[placed]
    found = np.arange(len(placed), dtype=np.int32)
    in_slices(
        lambda first, stop: separated_clusters(starts[first : stop + 1], box, found),
        len(starts) - 1,
        smallest=_IMAGES_PER_SLICE,
    )
    count = len(marks.given_object)
    group = np.where(
        marks.given_object == NO_OBJECT, np.arange(count), marks.given_object.astype(int) + count
    )
    group[placed] = placed[found]
    return _numbered(marks.image_starts, group, int(group.max(initial=0)) + 1)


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
