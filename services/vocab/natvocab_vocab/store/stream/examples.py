"""The images in which some rows of strings occur."""

import polars as pl
import sqlalchemy as sa

from natvocab_vocab.store import datasets
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import examples, submissions, tasks
from natvocab_vocab.store.sql.bulk import fetch_among

SAMPLED = 24  # images
_CONSIDERED = 300  # rows, since only an image's submissions tell whether its marks name a file


def points_by_image(connection: sa.Connection, dataset: Dataset, ids: pl.Series) -> pl.DataFrame:
    """Each `image`, as stored, with its `points` of the strings that have these ids."""
    points = sa.cast(sa.func.sum(examples.c.points), sa.BigInteger).label("points")
    query = sa.select(examples.c.image, points).filter_by(epoch=dataset.served).group_by(examples.c.image)
    return fetch_among(connection, query, examples.c.string, ids)


def sample(connection: sa.Connection, dataset: Dataset, rows: pl.DataFrame, also: pl.Series) -> pl.DataFrame:
    """The images `also` and a few that have these rows, each `image` as stored, and whether it `is_pictured`.

    Those with a picture are taken first, and the commonest rows take turns.
    """
    rows = rows.group_by("id").agg(pl.sum("points"))
    ranked = rows.sort("points", "id", descending=[True, False]).head(SAMPLED).select(string="id")
    is_offered = sa.exists().where(tasks.c.dataset == dataset.id, tasks.c.image == examples.c.image)
    query = sa.select(examples.c.string, examples.c.image).filter_by(epoch=dataset.served)
    query = query.order_by(is_offered.desc(), examples.c.image).limit(_CONSIDERED)
    found = fetch_among(connection, query, examples.c.string, ranked["string"])
    pictured = _pictured(connection, dataset, pl.concat([also, found["image"]]))
    is_pictured = pl.col("image").is_in(pictured.implode())
    turns = ranked.join(found, on="string", maintain_order="left_right").sort(
        ~is_pictured, pl.int_range(pl.len()).over("string"), maintain_order=True
    )
    chosen = pl.concat([also, turns["image"].unique(maintain_order=True).head(SAMPLED)])
    return chosen.to_frame().with_columns(is_pictured=is_pictured)


def _pictured(connection: sa.Connection, dataset: Dataset, stored: pl.Series) -> pl.Series:
    """Those of the images that were added, or whose marks name a file."""
    if not datasets.image_sources(connection, dataset):
        return stored.clear()
    added = sa.select(tasks.c.image).filter_by(dataset=dataset.id)
    offered = fetch_among(connection, added, tasks.c.image, stored)["image"]
    has_uri = submissions.c.document.contains('"image_uri":"', autoescape=True)
    naming = sa.select(submissions.c.image).filter_by(dataset=dataset.id).where(has_uri)
    others = stored.filter(~stored.is_in(offered.implode()))
    return pl.concat([offered, fetch_among(connection, naming, submissions.c.image, others)["image"]])
