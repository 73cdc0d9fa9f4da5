"""Which of the models' work in an export is read."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from natvocab.formats.options import ReadOptions
from natvocab.formats.platforms.texts import LABEL
from natvocab.formats.platforms.work import PREDICTIONS, Work
from natvocab.formats.tables.scores import LOW

ON_REQUEST = "To read predictions, pass --read-predictions or --min-score S."


def chosen_works(works: Sequence[Work], options: ReadOptions) -> tuple[list[Work], Counter[str]]:
    """People's work and as much of models' as was asked for, with the counts of what is left out."""
    chosen, left_out, least = [], Counter[str](), options.min_score or 0
    for work in works:
        if not work.is_prediction:
            chosen.append(work)
        elif options.wants_predictions:
            shapes = [shape for shape in work.shapes if shape.score is None or shape.score >= least]
            left_out[LOW] += len(work.shapes) - len(shapes)
            chosen.append(replace(work, shapes=shapes))
        else:
            left_out[PREDICTIONS] += len(work.shapes)
    return chosen, left_out


def name_by_labels(works: Sequence[Work], fields: Sequence[str]) -> None:
    """A detector types nothing, so its labels are its names beside the field that people type into."""
    for work in works:
        for shape in work.shapes if work.is_prediction and LABEL not in fields else ():
            if shape.label and not any(map(shape.texts.get, fields)):
                shape.name(fields[0], shape.label)
