"""A shape's place, and whether a person or a model made it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from natvocab.formats.platforms.outlines import around_ellipse, around_points, turned_about_centre
from natvocab.formats.platforms.work import NO_OUTLINE, Export, Shape, Texts, Work

HIDDEN = "shapes marked as outside their frame"
_SCORES = ("score", "confidence", "conf")

# What each field that people type into holds at first, by label and field.
Defaults = Mapping[tuple[str | None, str], str]


def shapes_of(
    export: Export, kind: str, numbers: Sequence[float], angle: float, texts: Texts, label: str | None
) -> list[Shape]:
    """An ellipse's numbers are its centre and radii. Each point of a `points` shape is a click of its own."""
    if not numbers:
        export.left_out[NO_OUTLINE] += 1
        return []
    if kind == "points":
        if len(numbers) == 2:
            return [Shape(None, texts, label, numbers[0], numbers[1])]
        return [Shape(None, texts, label, x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
    if kind in ("box", "rectangle", "ellipse"):
        a, b, c, d = numbers
        outline = around_ellipse if kind == "ellipse" else turned_about_centre
        return [Shape(None, texts, label, *outline(a, b, c, d, angle))]
    return [Shape(None, texts, label, *around_points(numbers[::2], numbers[1::2]), is_outlined=True)]


def is_prediction(source: str | None, texts: Texts, label: str | None, defaults: Defaults) -> bool:
    """Only moving a detection changes its source, so one that someone has named is known by the name.

    A number is no name: detectors write their scores into text fields.
    """
    return source == "auto" and not any(
        text.strip() not in ("", defaults.get((label, field), text.strip())) and _number(text) is None
        for field, text in texts.items()
    )


def scored(shapes: list[Shape], score: float | str | None, defaults: Defaults) -> list[Shape]:
    """A model's shapes, less the fields that nobody typed into.

    CVAT's own score is 1 unless the model gave one, which older ones put in a field.
    """
    for shape in shapes:
        given = (score, *(text for field, text in shape.texts.items() if field.lower() in _SCORES))
        numbers = (_number(one) for one in given if one is not None)
        shape.score = min((one for one in numbers if one is not None and 0 <= one <= 1), default=None)
        shape.texts = {
            field: text for field, text in shape.texts.items() if (shape.label, field) not in defaults
        }
    return shapes


def as_prediction(work: Work, shapes: list[Shape]) -> Work:
    """A model's work on the same frame. CVAT does not keep which model it was."""
    key = work.identity and f"model-{work.identity}"
    return msgspec.structs.replace(work, shapes=shapes, annotator=None, identity=key, is_prediction=True)


def _number(text: str | float) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None
