"""What `verify` reads, and the one repair that a new epoch does not make."""

from collections.abc import Iterator

import polars as pl
import sqlalchemy as sa

from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import images, results, submissions
from natvocab_vocab.store.sql.bulk import fetch, fetch_among, upsert

_PAGE_ROWS = 50_000


def ledger(connection: sa.Connection, dataset: Dataset) -> pl.DataFrame:
    """The rows of `images`."""
    return fetch(connection, sa.select(images).filter_by(dataset=dataset.id))


def submitted(connection: sa.Connection, dataset: Dataset) -> pl.DataFrame:
    """Each `image` with the `marks` and `bytes` of its live submissions, which the ledger should have."""
    document = submissions.c.document
    is_sqlite = connection.dialect.name == "sqlite"
    size = sa.func.length(sa.cast(document, sa.LargeBinary)) if is_sqlite else sa.func.octet_length(document)
    sums = (
        sa.cast(sa.func.sum(amount), sa.BigInteger).label(name)
        for name, amount in (("marks", submissions.c.marks), ("bytes", size))
    )
    query = sa.select(submissions.c.image, *sums).where(submissions.c.dataset == dataset.id)
    return fetch(connection, query.where(document.is_not(None)).group_by(submissions.c.image))


def derived(connection: sa.Connection, dataset: Dataset, table: sa.Table, *columns: str) -> pl.DataFrame:
    query = sa.select(*(table.c[name] for name in columns))
    return fetch(connection, query.where(table.c.epoch == dataset.served))


def derived_pages(
    connection: sa.Connection, dataset: Dataset, table: sa.Table, columns: pl.Schema
) -> Iterator[pl.DataFrame]:
    query = sa.select(*(table.c[name] for name in columns)).where(table.c.epoch == dataset.served)
    with connection.execute(query.execution_options(yield_per=_PAGE_ROWS)) as rows:
        for page in rows.partitions():
            yield pl.DataFrame(list(zip(*page, strict=True)), columns, orient="col")


def results_of(connection: sa.Connection, dataset: Dataset, names: pl.Series) -> pl.DataFrame:
    query = sa.select(results.c.image, results.c.verdicts, results.c.evidence)
    return fetch_among(connection, query.where(results.c.epoch == dataset.served), results.c.image, names)


def recount(connection: sa.Connection, dataset: Dataset) -> None:
    """Make the ledger agree with the submissions. A new epoch must follow."""
    sizes = submitted(connection, dataset)
    connection.execute(sa.update(images).filter_by(dataset=dataset.id).values(marks=0, bytes=0))
    upsert(connection, images, sizes.with_columns(dataset=dataset.id, position=dataset.position))
