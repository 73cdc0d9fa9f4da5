"""Objects as COCO instances."""

from collections.abc import Iterator

import msgspec
import polars as pl

from natvocab import __version__
from natvocab.errors import InputError
from natvocab.formats.options import ReadOptions
from natvocab.formats.tables.image_sizes import with_sizes
from natvocab.formats.writers.instances import Instances
from natvocab.marks import BOX
from natvocab.progress import reported

_ROWS = 100_000  # written at a time


def as_coco(instances: Instances, classes: pl.DataFrame, sizing: ReadOptions) -> tuple[Iterator[bytes], int]:
    """The file, and how many images it leaves out, having neither a size nor an instance.

    `classes` is a result's `class_counts`.
    """
    sides = pl.col("width", "height")
    images = with_sizes(instances.images, sizing)
    sized = images.with_columns(sides.round().cast(pl.Int64, strict=False)).filter(
        pl.all_horizontal(sides > 0)
    )
    sized = sized.with_columns(image_id=pl.int_range(1, pl.len() + 1))
    unsized = images.join(sized, on="image", how="anti")
    for table in instances.tables if len(unsized) else ():
        if len(needed := table.join(unsized, on="image", how="semi", maintain_order="left")):
            raise InputError(
                f"COCO is in pixels, but the size of the image {needed['image'][0][:80]!r} is unknown.\n"
                "Give an image size (--image-size WIDTHxHEIGHT), or input with image_width and image_height."
            )
    categories = classes.select(
        id="number",
        name="name",
        supercategory=pl.coalesce("parent", "name"),
        entity="entity",
        wordnet="wordnet",
        keypoints=pl.lit(["centre"]),
        skeleton=pl.lit([], pl.List(pl.Int64)),
    )
    listed = sized.select(pl.col("image_id").alias("id"), "file_name", sides)
    document = {
        "info": {"description": f"Objects found by natvocab {__version__}"},
        "licenses": [],
        "images": msgspec.Raw(listed.write_json()),
        "categories": msgspec.Raw(categories.write_json()),
    }

    def pieces() -> Iterator[bytes]:
        yield msgspec.json.encode(document)[:-1] + b',"annotations":['
        written = 0
        for table in reported(instances.tables, len(instances.tables)):
            for some in _annotations(table, sized, classes["number"]).iter_slices(_ROWS):
                rows = some.with_row_index("id", written + 1).write_json()
                yield (("," if written else "") + rows[1:-1]).encode()
                written += len(some)
        yield b"]}"

    return pieces(), len(unsized)


def _annotations(instances: pl.DataFrame, images: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    def pixels(name: str) -> pl.Expr:
        return pl.col(name) * pl.col("width" if name[0] == "x" else "height")

    left, top, right, bottom = map(pixels, BOX)
    return instances.join(images, on="image", maintain_order="left").select(
        image_id="image_id",
        category_id=pl.lit(numbers).gather("place"),
        bbox=pl.concat_list(side.round(2) for side in (left, top, right - left, bottom - top)),
        area=((right - left) * (bottom - top)).round(2),
        iscrowd=pl.col("is_crowd").cast(pl.Int8),
        keypoints=pl.concat_list(pixels("x").round(2), pixels("y").round(2), 2),
        num_keypoints=1,
        clicked="is_clicked",
        support="support",
        names="names",
    )
