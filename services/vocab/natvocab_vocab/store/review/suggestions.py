"""The embedder's suggestions. Writes to annotations never touch them: what stands is decided when reading."""

import json
from collections.abc import Iterator

import polars as pl
import sqlalchemy as sa

from natvocab.rpc.errors import Superseded
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.v1 import suggestions_pb2 as pb
from natvocab_vocab.store import datasets, documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.review import decisions
from natvocab_vocab.store.schema import images, suggestion_rounds, suggestions, vertices
from natvocab_vocab.store.sql.bulk import fetch, fetch_among, upsert

_IMAGES_A_PAGE = 200
_IMAGES_TO_REVIEW = 40
_SKIPPED_KEPT = 1_000
_LONGEST_URI = 500


def last_round(connection: sa.Connection, dataset: Dataset) -> pb.GetRoundResponse:
    now = pb.Basis(
        dataset_id=dataset.id,
        position=dataset.reflected,
        decided=_decided(connection, dataset),
        image_sources=datasets.image_sources(connection, dataset),
    )
    row = connection.execute(sa.select(suggestion_rounds).filter_by(dataset=dataset.id)).first()
    if row is None:
        return pb.GetRoundResponse(now=now, due=True)
    position = row.position if row.decided == now.decided else 0
    return pb.GetRoundResponse(
        position=position,
        now=now,
        due=position < now.position or row.temporarily_skipped > 0,
        skipped=[pb.SkippedImage(**image) for image in json.loads(row.skipped)],
    )


def ask_for_round(connection: sa.Connection, dataset: Dataset) -> None:
    connection.execute(sa.update(suggestion_rounds).filter_by(dataset=dataset.id).values(position=0))
    datasets.update(connection, dataset, revision=dataset.revision + 1)


def as_pages(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A document for each image, in pages small enough that writing one holds nobody up."""
    rows = rows.sort("image", maintain_order=True)
    names = rows["image"].unique(maintain_order=True)
    packed = documents.pack_rows(rows, rows["image"].rle_id(), len(names))
    return pl.DataFrame({"image": documents.stored_names(names), "document": packed}).iter_slices(
        _IMAGES_A_PAGE
    )


def check_round(connection: sa.Connection, dataset: Dataset, basis: pb.Basis) -> None:
    last = last_round(connection, dataset)
    is_same_dataset = (basis.dataset_id, basis.decided) == (last.now.dataset_id, last.now.decided)
    is_same_dataset &= basis.image_sources == last.now.image_sources
    if not is_same_dataset or not last.position <= basis.position <= last.now.position:
        raise Superseded("The dataset was deleted, or has a later decision, grant or round of suggestions.")


def store_page(connection: sa.Connection, basis: pb.Basis, page: pl.DataFrame) -> None:
    upsert(connection, suggestions, page.with_columns(**_columns(basis)))


def finish_round(connection: sa.Connection, basis: pb.Basis, skipped: pl.DataFrame) -> None:
    is_older = sa.or_(suggestions.c.position < basis.position, suggestions.c.decided < basis.decided)
    connection.execute(sa.delete(suggestions).where(suggestions.c.dataset == basis.dataset_id, is_older))
    kept = skipped.head(_SKIPPED_KEPT).with_columns(pl.col("image_uri").str.head(_LONGEST_URI))
    row = {
        **_columns(basis),
        "temporarily_skipped": skipped["temporary"].sum(),
        "skipped": kept.write_json(),
    }
    upsert(connection, suggestion_rounds, pl.DataFrame([row]))


def standing(connection: sa.Connection, dataset: Dataset, image: str) -> Iterator[pl.DataFrame]:
    """Those of images that have not been written to since, and of points that still mean the same."""
    query = _unwritten(dataset)
    if image:
        query = query.where(suggestions.c.image == documents.stored_name(image))
    for page in fetch(connection, query).iter_slices(_IMAGES_A_PAGE):
        yield _meaning_the_same(connection, dataset, page)


def confident(connection: sa.Connection, dataset: Dataset, first_image: str) -> Iterator[pl.DataFrame]:
    """The standing ones that reached the embedder's threshold. A page is read only when it is wanted."""
    query = _unwritten(dataset).where(suggestions.c.document.contains("true")).limit(_IMAGES_TO_REVIEW)
    page = fetch(connection, query.where(suggestions.c.image >= first_image))
    while len(page):
        yield _meaning_the_same(connection, dataset, page).filter("accepted")
        page = fetch(connection, query.where(suggestions.c.image > page["image"][-1]))


def _unwritten(dataset: Dataset) -> sa.Select[str, str]:
    same_image = sa.and_(images.c.dataset == suggestions.c.dataset, images.c.image == suggestions.c.image)
    return (
        sa.select(suggestions.c.image, suggestions.c.document)
        .join(images, same_image)
        .where(suggestions.c.dataset == dataset.id, images.c.position <= suggestions.c.position)
        .order_by(suggestions.c.image)
    )


def _meaning_the_same(connection: sa.Connection, dataset: Dataset, page: pl.DataFrame) -> pl.DataFrame:
    meanings = sa.select(vertices.c.vertex, vertices.c.entity.label("now")).filter_by(epoch=dataset.served)
    rows = documents.unpack_rows(page["document"], ROUND_SCHEMA)
    followed = fetch_among(connection, meanings, vertices.c.vertex, rows["vertex"])
    rows = rows.join(followed, on="vertex", how="left", maintain_order="left")
    return rows.filter(pl.col("vertex").is_null() | (pl.col("now") == pl.col("entity")))


def _decided(connection: sa.Connection, dataset: Dataset) -> int:
    return sum(1 + bool(decision.undone_time) for decision in decisions.every(connection, dataset))


def _columns(basis: pb.Basis) -> dict[str, int]:
    return {"dataset": basis.dataset_id, "position": basis.position, "decided": basis.decided}
