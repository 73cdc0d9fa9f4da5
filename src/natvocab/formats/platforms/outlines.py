"""The upright box around a shape. Angles are degrees clockwise, in an image whose y runs down."""

from collections.abc import Sequence
from math import cos, hypot, radians, sin

Point = tuple[float, float]
Box = tuple[float, float, float, float]


def around_points(xs: Sequence[float], ys: Sequence[float]) -> Box:
    if not xs or len(xs) != len(ys):
        raise ValueError("an outline has no points, or an x without a y")
    return min(xs), min(ys), max(xs), max(ys)


def around_runs(runs: Sequence[int], height: int) -> Box | None:
    """A mask as the lengths of its runs down each column in turn, starting with one outside it."""
    xs, ys, at = list[int](), list[int](), 0
    for place, run in enumerate(runs):
        if place % 2 and run > 0 and height > 0:
            (left, top), (right, bottom) = divmod(at, height), divmod(at + run - 1, height)
            xs += left, right + 1
            ys += (top, bottom + 1) if left == right else (0, height)
        at += run
    return around_points(xs, ys) if xs else None


def around_ellipse(x: float, y: float, radius_x: float, radius_y: float, angle: float = 0) -> Box:
    along, across = cos(radians(angle)), sin(radians(angle))
    return _about(
        x, y, hypot(radius_x * along, radius_y * across), hypot(radius_x * across, radius_y * along)
    )


def turned_about_centre(left: float, top: float, right: float, bottom: float, angle: float) -> Box:
    if not angle:
        return left, top, right, bottom
    along, across = abs(cos(radians(angle))), abs(sin(radians(angle)))
    half_x, half_y = abs(right - left) / 2, abs(bottom - top) / 2
    reach = half_x * along + half_y * across, half_x * across + half_y * along
    return _about((left + right) / 2, (top + bottom) / 2, *reach)


def turned_about_corner(left: float, top: float, width: float, height: float, angle: float) -> Box:
    along, across = cos(radians(angle)), sin(radians(angle))
    x, y = left + (width * along - height * across) / 2, top + (width * across + height * along) / 2
    return turned_about_centre(*_about(x, y, width / 2, height / 2), angle)


def _about(x: float, y: float, reach_x: float, reach_y: float) -> Box:
    return x - reach_x, y - reach_y, x + reach_x, y + reach_y
