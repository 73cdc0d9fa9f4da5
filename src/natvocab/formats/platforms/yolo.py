"""YOLO's label files: a line an object, with its class's number and then fractions of the image."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from natvocab.formats.platforms.outlines import around_points
from natvocab.formats.platforms.work import NO_TEXTS, Export, Shape, works_on
from natvocab.settings import MAX_MARKS_PER_IMAGE

Value = TypeVar("Value")

YOLO = "YOLO"

_START = re.compile(rb"\s*\d+(\.\d*(e[+-]?\d+)?)?(([ \t]+-?[\d.][\d.,eE+-]*+){4}|(, ?\d?\.\d[\de-]*+){4})")
_REACH = 2  # a coordinate beyond it is no fraction
_VISIBILITIES = {0, 1, 2}


class ByClass(dict[bytes, Value]):
    """A value, such as its name, for each spelling of a class's number, such as 1 or 1.0."""

    def __init__(self, numbered: Iterable[tuple[str, Value]], source: str) -> None:
        self.source = source
        self._values = {float(number): value for number, value in numbered if number.isdecimal()}

    def __missing__(self, number: bytes) -> Value:
        try:
            self[number] = self._values[float(number)]
        except (KeyError, ValueError):
            raise ValueError(
                f"{number[:40].decode(errors='replace')!r} is not the number of a name in {self.source}. "
                "Add the class to its names, or correct the line."
            ) from None
        return self[number]


def is_labels(text: bytes) -> bool:
    return _START.match(text) is not None


def read_labels(text: bytes, image: str, names: ByClass[str], keypoints: int = 0) -> Export:
    """`keypoints` is how many numbers follow the box in a pose, if the dataset says. A row is a line."""
    export = Export(YOLO, units="fractions")
    if text.count(b"\n") > 2 * MAX_MARKS_PER_IMAGE or text.count(b"\r") > 2 * MAX_MARKS_PER_IMAGE:
        export.unreadable.append((1, f"it has over {MAX_MARKS_PER_IMAGE:,} marks. Split the image."))
        return export
    if b"," in text:
        text = text.replace(b",", b" " if b"." in text else b".")
    lines, shapes = [line.split() for line in text.splitlines()], []
    is_tracked = None
    for row, cells in enumerate(lines, 1):
        try:
            if len(cells) == 5:
                shape = _box(
                    names[cells[0]], float(cells[1]), float(cells[2]), float(cells[3]), float(cells[4])
                )
            elif not cells or cells[0].startswith(b"#"):
                continue
            else:
                is_tracked = _is_tracked(lines) if is_tracked is None else is_tracked
                shape = _other_shape(names[cells[0]], cells[1:], keypoints, is_tracked=is_tracked)
            shapes.append(shape)
        except ValueError as error:
            cause = str(error)
            if cause.startswith("could not convert"):
                cause = "something in it is not a number. Correct the line."
            export.unreadable.append((row, cause))
    if shapes or not export.unreadable:
        export.works += works_on(shapes, image=image)
    return export


def _box(name: str, x: float, y: float, width: float, height: float) -> Shape:
    if x > _REACH or y > _REACH or width > _REACH or height > _REACH:
        raise _no_fractions()
    width /= 2
    height /= 2
    return Shape(None, NO_TEXTS, name, x - width, y - height, x + width, y + height)


def _other_shape(name: str, cells: Sequence[bytes], keypoints: int, *, is_tracked: bool) -> Shape:
    """A box, a pose, or a polygon or oriented box. Then may come a confidence, and then a track's number."""
    numbers = list(map(float, cells))
    if len(numbers) < 4:
        raise ValueError("it is too short. Give a class, a centre, a width and a height.")
    if keypoints and 0 <= len(numbers) - 4 - keypoints <= 2:
        own = 4 + keypoints
    elif _is_pose(numbers):
        own = len(numbers)
    else:
        own, keypoints = (len(numbers) - is_tracked) // 2 * 2, 0
    if own == 4 or keypoints or (own == len(numbers) and _is_pose(numbers)):
        shape = _box(name, *numbers[:4])
    else:
        box = around_points(numbers[:own:2], numbers[1:own:2])
        if max(box) > _REACH:
            raise _no_fractions()
        shape = Shape(None, NO_TEXTS, name, *box, is_outlined=True)
    if own < len(numbers) and not cells[own].isdigit():  # which is a track's number
        if not 0 <= numbers[own] <= 1:
            raise ValueError("its last number is no confidence from 0 to 1. Correct the line.")
        shape.score = numbers[own]
    return shape


def _is_pose(numbers: Sequence[float]) -> bool:
    """A polygon could have a 0 or a 1 at every third place too, but hardly three times, and never a 2."""
    seen = numbers[6::3]
    return len(numbers) % 3 == 1 and _VISIBILITIES.issuperset(seen) and (2 in seen or len(seen) >= 3)


def _is_tracked(lines: Sequence[Sequence[bytes]]) -> bool:
    """Whether each line ends in a track's number. A polygon on the image's edge can end in 1 too."""
    ends = {cells[-1] for cells in lines if cells}
    are_short = all(len(cells) <= 7 for cells in lines)
    return all(map(bytes.isdigit, ends)) and (bool(ends - {b"0", b"1"}) or (are_short and b"0" not in ends))


def _no_fractions() -> ValueError:
    return ValueError(
        "its coordinates are not fractions of the image. Divide pixels by the image's width and height."
    )
