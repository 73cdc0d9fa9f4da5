"""What a box's four numbers mean: two corners, or a corner or a centre with a size."""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.options import BoxFormat
from natvocab.marks import BOX

MEANINGS: dict[BoxFormat, str] = {
    "xyxy": "left, top, right and bottom",
    "xywh": "the top left corner and a size",
    "cxcywh": "the centre and a size",
}

_OVERSHOOT = 0.01  # of the image, which rounding and careless drawing explain
_STRAY_SHARE, _STRAYS = 0.02, 10
_CARELESS = 2  # corners are the usual kind, so this many boxes over the edge do not mean centres


def corners(box_format: BoxFormat) -> list[pl.Expr]:
    """BOX, from four numbers in its columns."""
    a, b, c, d = map(pl.col, BOX)
    edges = {"xywh": (a, b, a + c, b + d), "cxcywh": (a - c / 2, b - d / 2, a + c / 2, b + d / 2)}
    return [edge.alias(name) for name, edge in zip(BOX, edges.get(box_format, (a, b, c, d)), strict=True)]


def fitting_format(
    fractions: Iterable[pl.DataFrame], formats: Sequence[BoxFormat], headers: Mapping[str, str], source: str
) -> BoxFormat:
    """The one format in which the boxes lie in their images, the right way round. Else it asks."""
    if len(formats) == 1:
        return formats[0]
    left, top, right, bottom = map(pl.col, BOX)
    is_off = pl.any_horizontal(
        ~pl.col(BOX).is_between(-_OVERSHOOT, 1 + _OVERSHOOT), right < left, bottom < top
    )
    count, misfits = 0, dict.fromkeys(formats, 0)
    for block in fractions:
        boxes = block.select(BOX).drop_nulls().drop_nans()
        count += len(boxes)
        for one in formats:
            misfits[one] += boxes.select(corners(one)).select(is_off.sum()).item()
    best, second = sorted(formats, key=misfits.__getitem__)[:2]
    strays = _STRAY_SHARE * count
    excused = max(_STRAYS * misfits[best], min(strays, _STRAYS), _CARELESS * (best == "cxcywh"))
    if not count or (misfits[best] <= strays and misfits[second] > excused):
        return best
    named = ", ".join(map(repr, dict.fromkeys(headers[name] for name in BOX)))
    answers = [f"\n  --box-format {one} for {MEANINGS[one]}" for one in formats]
    if headers[BOX[0]] != headers[BOX[1]]:
        answers.append("\n  --box-format none if x and y are a point")
    raise InputError(f"{source}: the boxes in {named} can be read in several ways. Pass{''.join(answers)}")
