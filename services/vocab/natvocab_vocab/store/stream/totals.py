"""Limits on what adds up over many requests: an image's size, and the names of a dataset's attributes."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from natvocab.settings import MAX_ATTRIBUTES, MAX_MARKS_PER_IMAGE
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import attributes, images
from natvocab_vocab.store.sql.bulk import among, upsert_rows
from natvocab_vocab.store.stream.rows import Row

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
_SIZES = sa.select(*images.c["image", "marks", "bytes"]).where(
    images.c.dataset == sa.bindparam("dataset"), among(images.c.image)
)


def image_growth(changed: Sequence[Row]) -> dict[str, list[int]]:
    """The marks and bytes that each image gains. A submission that moved is in two."""
    growth = defaultdict[str, list[int]](lambda: [0, 0])
    for row in changed:
        for side, sign in ((row, 1), (row.old, -1)):
            if side.image is not None:
                gain = growth[side.image]
                gain[0] += sign * side.marks
                gain[1] += sign * len((side.document or "").encode())
    return growth


def exceeding(
    connection: sa.Connection, dataset: Dataset, changed: Sequence[Row], growth: dict[str, list[int]]
) -> dict[int, str]:
    """The cause, by `index`, for each submission that would take a total past its limit."""
    sizes = {image: gain for image, gain in growth.items() if gain[1] > 0}
    for image, marks, size in (
        connection.execute(_SIZES, {"dataset": dataset.id, "among": sizes}) if sizes else ()
    ):
        sizes[image] = [sizes[image][0] + marks, sizes[image][1] + size]
    full = {
        image for image, (marks, size) in sizes.items() if marks > MOST_IMAGE_MARKS or size > MOST_IMAGE_BYTES
    }
    live = [(row.index, row) for row in changed if row.document and row.index is not None]
    refused = {index: _IMAGE_TOO_LARGE for index, row in live if row.image in full}
    if given := {index: names for index, row in live if (names := documents.attribute_names(row.document))}:
        known = set(connection.scalars(sa.select(attributes.c.name).filter_by(dataset=dataset.id)))
        for index, names in given.items():
            if not names <= known and len(known) + len(names - known) > MAX_ATTRIBUTES:
                refused[index] = _TOO_MANY_NAMES
            else:
                known |= names
    return refused


def count_attributes(connection: sa.Connection, dataset: Dataset, changed: Sequence[Row]) -> None:
    gained = Counter(name for row in changed for name in documents.attribute_names(row.document))
    lost = Counter(name for row in changed for name in documents.attribute_names(row.old.document))
    if gained != lost:
        gained.subtract(lost)
        rows = sorted(gained.items())
        upsert_rows(
            connection, attributes, ("name", "submissions"), rows, adding=["submissions"], dataset=dataset.id
        )
        connection.execute(
            sa.delete(attributes).filter_by(dataset=dataset.id).where(attributes.c.submissions <= 0)
        )


def attribute_count(connection: sa.Connection, dataset: Dataset) -> int:
    return connection.execute(
        sa.select(sa.func.count()).where(attributes.c.dataset == dataset.id)
    ).scalar_one()
