"""Whether a file's coordinates are fractions of the image or pixels."""

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.options import Units
from natvocab.submissions.rules import BOX_SLACK, POINT

# Up to this share of a file's rows may look like the other units without raising a doubt.
_STRAY_SHARE = 0.02
# This many marks, all within 100 pixels of the corner of images this large, are hardly pixels.
_PERCENT_MARKS, _PERCENT_SIDE = 20, 300

_ASK = "Say which with --units pixels or --units fractions."


def guess_units(coordinates: pl.DataFrame, rows: pl.Series, source: str, *, sizes_offered: bool) -> Units:
    """Go by the majority of rows. Pixels are a doubt worth a question only if there are sizes to apply."""
    limit = 1 + BOX_SLACK
    between_pixels = pl.any_horizontal(pl.all() % 1 > 0)
    highest = max((value or 0 for value in coordinates.max().row(0)), default=0)
    if highest <= limit:
        may_be_pixels = sizes_offered and highest > 0 and tuple(coordinates.columns) == POINT
        if may_be_pixels and not coordinates.select(between_pixels.any()).item():
            raise InputError(
                f"{source}: the coordinates are 0, 1 or 2, so they could be in either units. {_ASK}"
            )
        return "fractions"
    reach = reach_of(coordinates)
    large, small = reach > limit, (reach <= limit) & coordinates.select(between_pixels).to_series()
    pixels, fractions = int(large.sum()), int(small.sum())
    if sizes_offered and min(pixels, fractions) > _STRAY_SHARE * (pixels + fractions):
        raise InputError(
            f"{source}: row {rows.filter(large)[0]} looks like pixels, but row {rows.filter(small)[0]} like "
            f"fractions of the image, and a file has one kind. {_ASK}"
        )
    return "pixels" if pixels > fractions else "fractions"


def refuse_percentages(coordinates: pl.DataFrame, sizes: pl.DataFrame, source: str) -> None:
    """Some tools export 0 to 100, which would pass for pixels and crowd every mark into one corner."""
    reach = reach_of(coordinates)
    if (reach <= 100).all() and (
        reach.filter(sizes.min_horizontal() >= _PERCENT_SIDE).count() >= _PERCENT_MARKS
    ):
        raise InputError(
            f"{source}: no coordinate is above 100, though the images are far larger. "
            "If these are percentages, divide them by 100. If they are pixels, pass --units pixels."
        )


def reach_of(coordinates: pl.DataFrame) -> pl.Series:
    """Each row's largest finite coordinate."""
    return coordinates.select(pl.max_horizontal(pl.when(pl.all().is_finite()).then(pl.all()))).to_series()
