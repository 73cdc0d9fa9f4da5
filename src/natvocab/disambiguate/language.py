"""Submissions that are mostly in another language, where Spanish "pan" must not become cookware."""

import numpy as np

from natvocab.arrays import Flags
from natvocab.kernels import inner_kernel, kernel
from natvocab.marks import Marks
from natvocab.normalize import Candidates, Language, Match

# How far a name leans toward another language. A submission is in one if its names' sum is above 0.
_FOREIGN, _DOUBTFUL, _UNKNOWN, _EITHER, _ENGLISH = 4, 2, 1, -1, -4


@kernel
def in_another_language(marks: Marks, candidates: Candidates) -> Flags:
    """Whether each mark is in such a submission. Names from the user's own ontology are in any language.

    One foreign word by itself is not enough, since sopa may be a sofa; a phrase or another script is.
    """
    count, annotators = len(marks.annotator), 0
    for annotator in marks.annotator:  # the array's own max() would have Numba import SciPy at every start
        annotators = max(annotators, annotator + 1)
    lean = np.zeros(annotators, np.int32)
    strongest, names = np.zeros_like(lean), np.zeros_like(lean)
    flagged = np.zeros(count, np.bool_)
    for image in range(len(marks.image_starts) - 1):
        first, stop = marks.image_starts[image], marks.image_starts[image + 1]
        for mark in range(first, stop):
            reading, annotator = marks.reading[mark], marks.annotator[mark]
            if candidates.match[reading] != Match.NO_ANSWER:
                leaning = _leaning(candidates.language[reading], candidates.match[reading])
                is_latin = candidates.letter_starts[reading + 1] > candidates.letter_starts[reading]
                is_one_word = is_latin and candidates.match[reading] != Match.HEAD
                lean[annotator] += leaning
                strongest[annotator] = max(strongest[annotator], leaning)
                names[annotator] += 2 if leaning == _FOREIGN and not is_one_word else 1
        for mark in range(first, stop):
            annotator, match = marks.annotator[mark], candidates.match[marks.reading[mark]]
            is_foreign = lean[annotator] > 0 and strongest[annotator] >= _DOUBTFUL and names[annotator] > 1
            flagged[mark] = is_foreign and match != Match.CUSTOM and match != Match.NO_ANSWER
        for annotator in marks.annotator[first:stop]:
            lean[annotator] = strongest[annotator] = names[annotator] = 0
    return flagged


@inner_kernel
def _leaning(language: int, match: int) -> int:
    if language == Language.FOREIGN:
        return _DOUBTFUL if match == Match.RESPELLED else _FOREIGN
    if language == Language.LIKELY_FOREIGN:
        return _DOUBTFUL
    if match == Match.CUSTOM:
        return 0
    if language == Language.UNSURE:
        return _UNKNOWN if match == Match.UNKNOWN else 0
    return _EITHER if language == Language.EITHER else _ENGLISH
