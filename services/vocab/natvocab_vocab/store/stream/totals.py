"""Limits on what adds up over many requests: an image's size, and the names of a dataset's attributes."""

from collections import Counter

import polars as pl
import sqlalchemy as sa

from natvocab.settings import MAX_ATTRIBUTES, MAX_MARKS_PER_IMAGE
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import attributes, images
from natvocab_vocab.store.sql.bulk import fetch_among, upsert

# An image is read whole even to be parked, so there is a size past which it is not stored.
MOST_IMAGE_MARKS, MOST_IMAGE_BYTES = 10 * MAX_MARKS_PER_IMAGE, 64 * 2**20

_IMAGE_TOO_LARGE = (
    f"its image would have over {MOST_IMAGE_MARKS:,} marks or {MOST_IMAGE_BYTES >> 20} MB in all. "
    "Delete some of its submissions, or split the image."
)
_TOO_MANY_NAMES = (
    f"the dataset would have over {MAX_ATTRIBUTES:,} differently named attributes. "
    "Use the names that it has, or put names and values in one attribute."
)


def image_growth(changed: pl.DataFrame) -> pl.DataFrame:
    """The `marks` and `bytes` that each `image` gains. A submission that moved is in two."""
    sides = [
        changed.select(
            image=f"{prefix}image",
            marks=sign * pl.col(f"{prefix}marks"),
            bytes=sign * pl.col(f"{prefix}document").str.len_bytes().cast(pl.Int64),
        )
        for prefix, sign in (("", 1), ("old_", -1))
    ]
    return pl.concat(sides).drop_nulls("image").group_by("image").sum().sort("image")


def exceeding(connection: sa.Connection, dataset: Dataset, changed: pl.DataFrame) -> dict[int, str]:
    """The cause, by `index`, for each submission that would take a total past its limit."""
    growth = image_growth(changed).filter(pl.col("bytes") > 0)
    query = sa.select(images.c.image, images.c.marks, images.c.bytes).filter_by(dataset=dataset.id)
    sizes = (
        growth.vstack(fetch_among(connection, query, images.c.image, growth["image"])).group_by("image").sum()
    )
    full = sizes.filter((pl.col("marks") > MOST_IMAGE_MARKS) | (pl.col("bytes") > MOST_IMAGE_BYTES))["image"]
    growing = changed.filter(pl.col("image").is_in(full.implode()), pl.col("document").is_not_null())
    refused = dict.fromkeys(growing["index"], _IMAGE_TOO_LARGE)
    if given := documents.attribute_names(changed["document"]):
        known = set(connection.scalars(sa.select(attributes.c.name).filter_by(dataset=dataset.id)))
        for row, names in given.items():
            if not names <= known and len(known) + len(names - known) > MAX_ATTRIBUTES:
                refused[changed["index"][row]] = _TOO_MANY_NAMES
            else:
                known |= names
    return refused


def count_attributes(connection: sa.Connection, dataset: Dataset, changed: pl.DataFrame) -> None:
    gained, lost = (
        Counter(name for names in documents.attribute_names(changed[side]).values() for name in names)
        for side in ("document", "old_document")
    )
    if gained != lost:
        gained.subtract(lost)
        rows = pl.DataFrame(sorted(gained.items()), ["name", "submissions"], orient="row")
        upsert(connection, attributes, rows.with_columns(dataset=dataset.id), adding=["submissions"])
        connection.execute(
            sa.delete(attributes).filter_by(dataset=dataset.id).where(attributes.c.submissions <= 0)
        )


def attribute_count(connection: sa.Connection, dataset: Dataset) -> int:
    return connection.execute(
        sa.select(sa.func.count()).where(attributes.c.dataset == dataset.id)
    ).scalar_one()
