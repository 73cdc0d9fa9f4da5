"""Objects as COCO instances."""

import msgspec
import polars as pl

from natvocab import __version__
from natvocab.errors import InputError
from natvocab.formats.options import ReadOptions
from natvocab.formats.tables.image_sizes import with_sizes
from natvocab.marks import BOX


def as_coco(
    instances: pl.DataFrame, images: pl.DataFrame, classes: pl.DataFrame, sizing: ReadOptions
) -> tuple[bytes, int]:
    """The file, and how many images it leaves out, having neither a size nor an instance.

    The first two tables are those of `instances.py`, and `classes` is a result's `class_counts`.
    """
    sides = pl.col("width", "height")
    images = with_sizes(images, sizing)
    sized = images.with_columns(sides.round().cast(pl.Int64, strict=False)).filter(
        pl.all_horizontal(sides > 0)
    )
    sized = sized.with_columns(image_id=pl.int_range(1, pl.len() + 1))
    if len(unsized := instances.join(sized, on="image", how="anti", maintain_order="left")):
        raise InputError(
            f"COCO is in pixels, but the size of the image {unsized['image'][0][:80]!r} is unknown.\n"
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
        "annotations": msgspec.Raw(_annotations(instances, sized, classes["number"]).write_json()),
    }
    return msgspec.json.encode(document), len(images) - len(sized)


def _annotations(instances: pl.DataFrame, images: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    def pixels(name: str) -> pl.Expr:
        return pl.col(name) * pl.col("width" if name[0] == "x" else "height")

    left, top, right, bottom = map(pixels, BOX)
    return instances.join(images, on="image", maintain_order="left").select(
        id=pl.int_range(1, pl.len() + 1),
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
