"""The embedder's suggestions. Writes to annotations never touch them: what stands is decided when reading."""

from collections.abc import Iterator
from typing import Any

import polars as pl
import sqlalchemy as sa

from natvocab.vision import FINDINGS
from natvocab_vocab.store import datasets, documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import images, suggestion_rounds, suggestions, vertices
from natvocab_vocab.store.sql.bulk import fetch, fetch_among, upsert

_IMAGES_A_PAGE = 200
_IMAGES_TO_READ, _IMAGES_TO_REVIEW = 2_000, 40
_SKIPPED_KEPT = 1_000
_LONGEST_URI = 500


def last_round(connection: sa.Connection, dataset: Dataset) -> sa.Row[*tuple[Any, ...]] | None:
    return connection.execute(sa.select(suggestion_rounds).filter_by(dataset=dataset.id)).first()


def ask_for_round(connection: sa.Connection, dataset: Dataset) -> None:
    connection.execute(sa.update(suggestion_rounds).filter_by(dataset=dataset.id).values(position=0))
    datasets.update(connection, dataset, revision=dataset.revision + 1)


def outdate(connection: sa.Connection, dataset: Dataset) -> None:
    """Ask for a round that also removes what it does not suggest again, though no point has changed."""
    connection.execute(
        sa.update(suggestions)
        .filter_by(dataset=dataset.id)
        .where(suggestions.c.decided >= 0)
        .values(decided=-1)
    )
    ask_for_round(connection, dataset)


def as_pages(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Two documents for each image, in pages small enough that writing one holds nobody up."""
    rows = rows.sort("image", maintain_order=True)
    names = rows["image"].unique(maintain_order=True)
    places, is_finding = rows["image"].rle_id(), rows["reason"].is_in(FINDINGS).fill_null(False)
    packed = {
        column: documents.pack_rows(rows.filter(is_kept), places.filter(is_kept), len(names))
        for column, is_kept in (("document", ~is_finding), ("findings", is_finding))
    }
    return pl.DataFrame({"image": documents.stored_names(names), **packed}).iter_slices(_IMAGES_A_PAGE)


def store_page(connection: sa.Connection, page: pl.DataFrame, **basis: int) -> None:
    """`basis` has the columns `dataset`, `position` and `decided`, as the round saw them."""
    upsert(connection, suggestions, page.with_columns(**basis))


def finish_round(connection: sa.Connection, skipped: pl.DataFrame, **basis: int) -> None:
    is_older = (suggestions.c.position < basis["position"]) | (suggestions.c.decided < basis["decided"])
    connection.execute(sa.delete(suggestions).filter_by(dataset=basis["dataset"]).where(is_older))
    kept = skipped.head(_SKIPPED_KEPT).with_columns(pl.col("image_uri").str.head(_LONGEST_URI))
    row = {**basis, "temporarily_skipped": skipped["temporary"].sum(), "skipped": kept.write_json()}
    upsert(connection, suggestion_rounds, pl.DataFrame([row]))


def standing(
    connection: sa.Connection,
    dataset: Dataset,
    schema: pl.Schema,
    *,
    image: str = "",
    first_image: str = "",
    only_confident: bool = False,
    findings: bool = False,
) -> Iterator[pl.DataFrame]:
    """Those of images that have not been written to since, and of points that still mean the same.

    They are refinements, or else `findings`, in the order of stored names from `first_image` on. A page is
    read only when it is wanted.
    """
    same_image = sa.and_(images.c.dataset == suggestions.c.dataset, images.c.image == suggestions.c.image)
    document = suggestions.c.findings if findings else suggestions.c.document
    query = (
        sa.select(suggestions.c.image, document.label("document"))
        .join(images, same_image)
        .where(
            suggestions.c.dataset == dataset.id, images.c.position <= suggestions.c.position, document != "{}"
        )
        .order_by(suggestions.c.image)
        .limit(_IMAGES_TO_REVIEW if only_confident else _IMAGES_TO_READ)
    )
    if image:
        query = query.where(suggestions.c.image == documents.stored_name(image))
    if only_confident:
        query = query.where(document.contains("true"))
    page = fetch(connection, query.where(suggestions.c.image >= first_image))
    while len(page):
        rows = _meaning_the_same(connection, dataset, documents.unpack_rows(page["document"], schema))
        yield rows.filter("accepted") if only_confident else rows
        page = fetch(connection, query.where(suggestions.c.image > page["image"][-1]))


def _meaning_the_same(connection: sa.Connection, dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    meanings = sa.select(vertices.c.vertex, vertices.c.entity.label("now")).filter_by(epoch=dataset.served)
    followed = fetch_among(connection, meanings, vertices.c.vertex, rows["vertex"])
    rows = rows.join(followed, on="vertex", how="left", maintain_order="left")
    return rows.filter(pl.col("vertex").is_null() | pl.col("now").eq_missing(pl.col("entity"))).drop("now")
