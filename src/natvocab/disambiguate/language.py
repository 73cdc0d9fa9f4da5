"""Submissions that are mostly in another language, where Spanish "pan" must not become cookware."""

import numpy as np

from natvocab.kernels import Flags, kernel
from natvocab.marks import Marks
from natvocab.normalize import Candidates, Language, Match

_LEAN = 4  # what one foreign or English name counts
_CERTAIN = 4


@kernel
def in_another_language(marks: Marks, candidates: Candidates) -> Flags:
    """Whether each mark is in such a submission. Names from the user's own ontology are in any language.

    Foreign names must outweigh English ones, and one foreign word alone is not enough: sopa may be a sofa.
    """
    count = len(marks.annotator)
    lean = np.zeros(marks.annotator.max() + 1 if count else 0, np.int32)
    foreign, company = np.zeros_like(lean), np.zeros_like(lean)
    flagged = np.zeros(count, np.bool_)
    for image in range(len(marks.image_starts) - 1):
        first, stop = marks.image_starts[image], marks.image_starts[image + 1]
        for mark in range(first, stop):
            reading, annotator = marks.reading[mark], marks.annotator[mark]
            language, match = candidates.language[reading], candidates.match[reading]
            if match == Match.NO_ANSWER:
                continue
            if language == Language.FOREIGN and match == Match.RESPELLED:
                lean[annotator] += _LEAN // 2
                foreign[annotator] += 1
            elif language == Language.FOREIGN:
                has_letters = candidates.letter_starts[reading + 1] > candidates.letter_starts[reading]
                lean[annotator] += _LEAN
                foreign[annotator] += 3 if has_letters and match != Match.HEAD else _CERTAIN
            elif language == Language.ENGLISH:
                lean[annotator] -= _LEAN * (match != Match.CUSTOM)
            else:
                lean[annotator] += language == Language.UNSURE and match == Match.UNKNOWN
                company[annotator] = 1
        for mark in range(first, stop):
            annotator, match = marks.annotator[mark], candidates.match[marks.reading[mark]]
            is_foreign = lean[annotator] > 0 and foreign[annotator] + company[annotator] >= _CERTAIN
            flagged[mark] = is_foreign and match != Match.CUSTOM and match != Match.NO_ANSWER
        for annotator in marks.annotator[first:stop]:
            lean[annotator] = foreign[annotator] = company[annotator] = 0
    return flagged
