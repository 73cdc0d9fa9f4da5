"""Whether a file's coordinates are fractions of the image or pixels."""

from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.options import Units
from natvocab.submissions.rules import BOX_SLACK, POINT

# Up to this share of a file's rows may look like the other units without raising a doubt.
_STRAY_SHARE = 0.02
# This many marks, all within 100 pixels of the corner of images this large, are hardly pixels.
_PERCENT_MARKS, _PERCENT_SIDE = 20, 300

_BOTH: tuple[Units, Units] = ("pixels", "fractions")
_ASK = "Say which with --units pixels or --units fractions."


def guess_units(
    coordinates: Iterable[pl.DataFrame], rows: Iterable[pl.Series], source: str, *, sizes_offered: bool
) -> Units:
    """Go by the majority of rows. Pixels are a doubt worth a question only if there are sizes to apply.

    Both are given in blocks, which can be gone through several times.
    """
    limit = 1 + BOX_SLACK
    between_pixels = pl.any_horizontal(pl.all() % 1 > 0)
    highest, are_points = 0.0, False
    for block in coordinates:
        highest, are_points = (
            max(highest, *(one or 0 for one in block.max().row(0))),
            (*block.columns,) == POINT,
        )
        if highest > limit:
            break
    else:
        may_be_pixels = sizes_offered and highest > 0 and are_points
        if may_be_pixels and not any(block.select(between_pixels.any()).item() for block in coordinates):
            raise InputError(
                f"{source}: the coordinates are 0, 1 or 2, so they could be in either units. {_ASK}"
            )
        return "fractions"
    counts, firsts = Counter[Units](), dict[Units, int]()
    for block, numbers in zip(coordinates, rows, strict=True):
        reach = reach_of(block)
        small = (reach <= limit) & block.select(between_pixels).to_series()
        for units, looks in zip(_BOTH, (reach > limit, small), strict=True):
            if looks.any():
                counts[units] += int(looks.sum())
                firsts.setdefault(units, numbers[looks.arg_true()[0]])
    if sizes_offered and min(counts["pixels"], counts["fractions"]) > _STRAY_SHARE * counts.total():
        raise InputError(
            f"{source}: row {firsts['pixels']} looks like pixels, but row {firsts['fractions']} like "
            f"fractions of the image, and a file has one kind. {_ASK}"
        )
    return "pixels" if counts["pixels"] > counts["fractions"] else "fractions"


def refuse_percentages(blocks: Iterable[pl.DataFrame], coordinates: Sequence[str], source: str) -> None:
    """Some tools export 0 to 100, which would pass for pixels and crowd every mark into one corner."""
    on_large_images = 0
    for block in blocks:
        if ((reach := reach_of(block[coordinates])) > 100).any():
            return
        on_large_images += reach.filter(block["width", "height"].min_horizontal() >= _PERCENT_SIDE).count()
    if on_large_images >= _PERCENT_MARKS:
        raise InputError(
            f"{source}: no coordinate is above 100, though the images are far larger. "
            "If these are percentages, divide them by 100. If they are pixels, pass --units pixels."
        )


def reach_of(coordinates: pl.DataFrame) -> pl.Series:
    """Each row's largest finite coordinate."""
    return coordinates.select(pl.max_horizontal(pl.when(pl.all().is_finite()).then(pl.all()))).to_series()
