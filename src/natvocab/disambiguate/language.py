"""Submissions that are mostly in another language, where Spanish "pan" must not become cookware."""

import numpy as np

from natvocab.kernels import Flags, kernel
from natvocab.marks import Marks
from natvocab.normalize import Candidates, Language, Match


@kernel
def in_another_language(marks: Marks, candidates: Candidates) -> Flags:
    """Whether each mark is in such a submission. Names from the user's own ontology are in any language."""
    count = len(marks.annotator)
    balance = np.zeros(marks.annotator.max() + 1 if count else 0)
    foreign = np.zeros(len(balance), np.int32)
    flagged = np.zeros(count, np.bool_)
    for image in range(len(marks.image_starts) - 1):
        first, stop = marks.image_starts[image], marks.image_starts[image + 1]
        for mark in range(first, stop):
            reading, annotator = marks.reading[mark], marks.annotator[mark]
            language, match = candidates.language[reading], candidates.match[reading]
            if match == Match.NO_ANSWER:
                continue
            if language == Language.FOREIGN:
                # One that reads as a slip for an English word (flor, tabel) is half a sign.
                balance[annotator] += 0.5 if match == Match.RESPELLED else 1
                foreign[annotator] += 1 if match == Match.RESPELLED else 2
            elif language == Language.ENGLISH and match != Match.CUSTOM:
                balance[annotator] -= 1
            elif language == Language.UNSURE and match == Match.UNKNOWN:
                balance[annotator] += 0.25
        for mark in range(first, stop):
            annotator, match = marks.annotator[mark], candidates.match[marks.reading[mark]]
            is_foreign = balance[annotator] > 0 and foreign[annotator] >= 2
            flagged[mark] = is_foreign and match != Match.CUSTOM and match != Match.NO_ANSWER
        for mark in range(first, stop):
            balance[marks.annotator[mark]], foreign[marks.annotator[mark]] = 0, 0
    return flagged
