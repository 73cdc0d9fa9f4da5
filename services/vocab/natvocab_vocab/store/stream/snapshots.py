"""Reading what has been computed. Marks are read as they stood when their verdicts were made."""

import json
from collections.abc import Iterator

import polars as pl
import sqlalchemy as sa

from natvocab.disambiguate import MEANING_SCHEMA, VERDICT_SCHEMA, resolve
from natvocab.marks import in_canonical_order
from natvocab.ontology import Ontology
from natvocab.rpc.errors import NotFound
from natvocab.settings import MAX_ATTRIBUTES, Settings
from natvocab.submissions.addresses import spellings
from natvocab.submissions.model import empty_images
from natvocab.submissions.rules import check_density
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import counts, images, results, submissions, vertices
from natvocab_vocab.store.sql.bulk import fetch, fetch_among
from natvocab_vocab.store.stream import tallies, totals
from natvocab_vocab.store.stream.reads import marks_as_of

_PAGE_BYTES = 2**20
_BYTES_PER_CELL = 10  # about the least that an attribute takes in a document


def entity_counts(connection: sa.Connection, dataset: Dataset, *, after: int) -> pl.DataFrame:
    """Every count that has changed since the revision `after`."""
    wanted = counts.c.revision > after
    query = sa.select(counts.c.entity, counts.c.points).where(counts.c.epoch == dataset.served, wanted)
    return fetch(connection, query.order_by(counts.c.entity))


def meanings(
    connection: sa.Connection,
    dataset: Dataset,
    ontology: Ontology,
    settings: Settings,
    among: pl.Series | None = None,
) -> pl.DataFrame:
    """Of every vertex, or of those `among`. One whose batch is between Apply and Publish is resolved here."""
    query = sa.select(*(vertices.c[name] for name in MEANING_SCHEMA)).where(
        vertices.c.epoch == dataset.served
    )
    stored = (
        fetch(connection, query)
        if among is None
        else fetch_among(connection, query, vertices.c.vertex, among)
    )
    stale, evidence = tallies.unresolved(connection, dataset.served)
    fresh = resolve(evidence, ontology, settings).join(stale, on="vertex", how="semi")
    return pl.concat([stored.join(stale, on="vertex", how="anti").cast(MEANING_SCHEMA), fresh]).sort("vertex")


def one_image(connection: sa.Connection, dataset: Dataset, image: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    for name in spellings(image):
        marks, verdicts = judged_marks(connection, dataset, pl.Series([documents.stored_name(name)]))
        if len(marks):
            break
    else:
        raise NotFound(
            f"The image {image[:80]!r} has no points.\nCheck its name, or wait until it is reflected."
        )
    return marks, verdicts


def every_image(connection: sa.Connection, dataset: Dataset) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Pages of whole images: their marks in canonical order, and a verdict for each."""
    query = sa.select(images.c.image, images.c.marks, images.c.bytes).where(images.c.dataset == dataset.id)
    sizes = fetch(connection, query.order_by(images.c.image))
    if (names := totals.attribute_count(connection, dataset)) > MAX_ATTRIBUTES:  # from before the limit
        marks = int(sizes["marks"].sum())
        check_density("The dataset", marks, names, lambda: int(sizes["bytes"].sum()) // _BYTES_PER_CELL)
    cost = pl.max_horizontal("bytes", pl.col("marks") * names)  # each name is a cell for every mark
    for page in sizes.with_columns(page=cost.cum_sum() // _PAGE_BYTES).partition_by("page"):
        yield judged_marks(connection, dataset, page["image"], with_attributes=True)


def unmarked_images(connection: sa.Connection, dataset: Dataset) -> Iterator[pl.DataFrame]:
    """Pages of the images that a submission says are empty, and that nobody has marked."""
    query = (
        sa.select(submissions.c.document)
        .join(images, (images.c.dataset == submissions.c.dataset) & (images.c.image == submissions.c.image))
        .where(images.c.dataset == dataset.id, images.c.marks == 0)
    )
    told = pl.Struct({"image": pl.String, "empty": pl.String})
    found = empty_images(fetch(connection, query)["document"].str.json_decode(told).struct.unnest())
    cost = pl.sum_horizontal(pl.all().str.len_bytes().cast(pl.Int64))
    yield from found.with_columns(page=cost.cum_sum() // _PAGE_BYTES).partition_by("page", include_key=False)


def marked_images(
    connection: sa.Connection, dataset: Dataset, containing: str, after: str, most: int
) -> Iterator[tuple[str, str, int]]:
    """The stored name, the name and the number of marks of some images, in order."""
    query = sa.select(images.c.image, images.c.marks).where(
        images.c.dataset == dataset.id,
        images.c.image > after,
        images.c.marks > 0,
        images.c.image.icontains(documents.whole_text(containing)[1:-1], autoescape=True),
    )
    for stored, marks in connection.execute(query.order_by(images.c.image).limit(most)).all():
        yield stored, whole_name(connection, dataset, stored), marks


def whole_name(connection: sa.Connection, dataset: Dataset, stored: str) -> str:
    """Of an image with marks. A long name is stored cut short, and is whole in its submissions."""
    if documents.stored_name(name := documents.shown_name(stored)) == stored:
        return name
    whole = sa.select(submissions.c.document).filter_by(dataset=dataset.id, image=stored).limit(1)
    return str(json.loads(connection.execute(whole).scalar_one())["image"])


def judged_marks(
    connection: sa.Connection, dataset: Dataset, names: pl.Series, *, with_attributes: bool = False
) -> tuple[pl.DataFrame, pl.DataFrame]:
    query = sa.select(results.c.image, results.c.position.label("as_of"), results.c.verdicts)
    judged = fetch_among(connection, query.where(results.c.epoch == dataset.served), results.c.image, names)
    return with_marks(connection, dataset, judged, with_attributes=with_attributes)


def with_marks(
    connection: sa.Connection, dataset: Dataset, judged: pl.DataFrame, *, with_attributes: bool = False
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The marks and verdicts of results that have an `image`, its `verdicts`, and a position `as_of`."""
    marks = in_canonical_order(marks_as_of(connection, dataset, judged, with_attributes=with_attributes))
    rows = {image: row for row, image in enumerate(judged["image"].to_list())}
    names = map(documents.stored_name, marks["image"].unique(maintain_order=True).to_list())
    verdicts = judged["verdicts"].gather([rows[name] for name in names])
    return marks, documents.unpack_rows(verdicts, VERDICT_SCHEMA)
