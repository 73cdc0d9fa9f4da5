"""Objects as COCO instances."""

from collections import Counter

import msgspec
import polars as pl

from natvocab import __version__
from natvocab.errors import InputError
from natvocab.formats.options import SIZE, ReadOptions
from natvocab.formats.tables.image_sizes import with_sizes
from natvocab.formats.writers.labels import class_numbers, distinct_names
from natvocab.marks import BOX


def as_coco(
    objects: pl.DataFrame,
    points: pl.DataFrame,
    vocabulary: pl.DataFrame,
    *,
    image_size: tuple[int, int] | None = None,
) -> tuple[bytes, Counter[str]]:
    """The file, and what was left out. An object that was only clicked is a keypoint in a box of no size."""
    images = _images(points, image_size)
    categories = _categories(vocabulary)
    known = objects.filter(pl.col("entity").is_in(vocabulary["entity"].implode()))
    placed = known.drop_nulls("x")
    left_out = {"objects with no class in the vocabulary": len(objects) - len(known),
                "objects with no place": len(known) - len(placed)}  # fmt: skip
    if len(unsized := placed.join(images.filter(pl.col("width").is_null()), on="image")):
        raise InputError(
            f"COCO is in pixels, but the size of the image {unsized['image'][0][:80]!r} is unknown.\n"
            "Pass --image-size WIDTHxHEIGHT, or build from input with image_width and image_height."
        )
    document = {
        "info": {"description": f"Objects found by natvocab {__version__}"},
        "licenses": [],
        "images": msgspec.Raw(images.drop("image").write_json()),
        "categories": msgspec.Raw(categories.write_json()),
        "annotations": msgspec.Raw(_annotations(placed, images, categories).write_json()),
    }
    return msgspec.json.encode(document), +Counter(left_out)


def _images(points: pl.DataFrame, size: tuple[int, int] | None) -> pl.DataFrame:
    """A platform that numbers its images gives their `file_name` apart."""
    places, sides = ("image_uri", "file_name"), ("width", "height")
    absent = [pl.lit(None, pl.String).alias(name) for name in (*SIZE, *places) if name not in points]
    images = (
        points.with_columns(absent)
        .group_by("image")
        .agg(pl.col(SIZE).cast(pl.Float64, strict=False).max(), pl.col(places).min())
        .sort("image")
    )
    sized = with_sizes(images.rename(dict(zip(SIZE, sides, strict=True))), ReadOptions(image_size=size))
    return sized.select(
        pl.int_range(1, pl.len() + 1).alias("id"),
        "image",
        pl.coalesce("file_name", "image"),
        pl.col(sides).round().cast(pl.Int64, strict=False),
    )


def _categories(vocabulary: pl.DataFrame) -> pl.DataFrame:
    names = distinct_names(vocabulary)
    return vocabulary.select(
        id=class_numbers(vocabulary),
        name=names,
        supercategory=pl.col("parent").replace_strict(vocabulary["entity"], names, default=names),
        entity="entity",
        wordnet="wordnet",
        keypoints=pl.lit(["centre"]),
    )


def _annotations(objects: pl.DataFrame, images: pl.DataFrame, categories: pl.DataFrame) -> pl.DataFrame:
    def pixels(name: str) -> pl.Expr:
        fraction = pl.coalesce(name, name[0]) if name in objects else pl.col(name[0])
        return fraction * pl.col("width" if name[0] == "x" else "height")

    left, top, right, bottom = map(pixels, BOX)
    return (
        objects.join(images.rename({"id": "image_id"}), on="image", maintain_order="left")
        .join(categories.select("entity", category_id="id"), on="entity", maintain_order="left")
        .select(
            id=pl.int_range(1, pl.len() + 1),
            image_id="image_id",
            category_id="category_id",
            bbox=pl.concat_list(side.round(2) for side in (left, top, right - left, bottom - top)),
            area=((right - left) * (bottom - top)).round(2),
            iscrowd=0,
            keypoints=pl.concat_list(pixels("x").round(2), pixels("y").round(2), 2),
            num_keypoints=1,
            support="support",
            names="names",
        )
    )
