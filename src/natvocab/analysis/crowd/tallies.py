"""Who agrees with whom, on images and on objects."""

from typing import NamedTuple

import numpy as np

from natvocab.analysis.classes.numbering import class_parents, point_classes
from natvocab.analysis.crowd.counting import ByAnnotator, NamedMarks, tally
from natvocab.analysis.memory import remembered
from natvocab.arrays import Longs
from natvocab.result import Result


class Tallies(NamedTuple):
    by_annotator: ByAnnotator
    by_agreement: Longs  # an image's classes that 0, 1, ... 4 whole quarters of its annotators named, summed


@remembered
def tallies(result: Result) -> Tallies:
    codes, named, parent = result.codes, point_classes(result), class_parents(result)
    counts = ByAnnotator(*np.zeros((len(ByAnnotator._fields), len(codes.annotators)), np.int64))
    marks = NamedMarks(*(column[codes.by_object] for column in (codes.annotator, named, codes.name)))
    by_agreement = tally(codes.image_starts, codes.object_starts, marks, parent, len(codes.names), counts)
    return Tallies(counts, by_agreement)
