"""The turns that annotators took outside the console: marks on a task's image that were sent or pulled.

They are counted when tasks are asked for, and only for images written to since, so writes pay nothing.
"""

from collections import defaultdict

import polars as pl
import sqlalchemy as sa

from natvocab.submissions.annotators import pseudonym
from natvocab_vocab.store import documents, identities
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import assignments, images, submissions, tasks
from natvocab_vocab.store.sql.bulk import fetch, fetch_among, upsert

_IMAGES_AT_ONCE = 2_000


def count(connection: sa.Connection, dataset: Dataset) -> None:
    """Bring each task's `sent` up to date."""
    written = (images.c.dataset == tasks.c.dataset) & (images.c.image == tasks.c.image)
    columns = (tasks.c.dataset, tasks.c.image, tasks.c.wanted, tasks.c.taken, tasks.c.document)
    query = sa.select(*columns, images.c.position.label("counted")).join(images, written)
    outdated = query.where(tasks.c.dataset == dataset.id, tasks.c.counted != images.c.position)
    for rows in fetch(connection, outdated.where(tasks.c.wanted > 0)).iter_slices(_IMAGES_AT_ONCE):
        sent = pl.Series(_senders(connection, dataset, rows["image"]))
        upsert(connection, tasks, rows.with_columns(sent=sent))


def is_marked_by(
    connection: sa.Connection, dataset: Dataset, annotator: str, image: sa.Column[str]
) -> sa.Exists:
    """A quote inside a JSON string is escaped, so no text can pass for the field. LIKE would ignore case."""
    document = submissions.c.document
    fields = (
        f'"annotator":{documents.whole_text(name)}'
        for name in _names_of(identities.key_of(connection, dataset), annotator)
    )
    return sa.exists().where(
        submissions.c.dataset == dataset.id,
        submissions.c.image == image,
        submissions.c.marks > 0,
        sa.or_(*(sa.func.replace(document, field, "") != document for field in fields)),
    )


def _senders(connection: sa.Connection, dataset: Dataset, stored: pl.Series) -> list[int]:
    """For each image, how many have marked it and were never given it."""
    marked = sa.select(submissions.c.image, submissions.c.document).where(
        submissions.c.dataset == dataset.id, submissions.c.marks > 0
    )
    given = sa.select(assignments.c.image, assignments.c.annotator).filter_by(dataset=dataset.id)
    found, key = defaultdict[str, set[str]](set), identities.key_of(connection, dataset)
    for image, document in fetch_among(connection, marked, submissions.c.image, stored).rows():
        found[image].add(documents.annotator_of(document))
    for image, annotator in fetch_among(connection, given, assignments.c.image, stored).rows():
        found[image] -= _names_of(key, annotator)
    return [len(found[image]) for image in stored]


def _names_of(key: bytes | None, annotator: str) -> set[str]:
    """A platform's work is stored under a pseudonym."""
    return {annotator, pseudonym(key, annotator)} if key else {annotator}
