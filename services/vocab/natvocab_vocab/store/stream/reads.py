"""Reading submissions: as they are, and as they stood at a position."""

import sys
from typing import Any

import polars as pl
import sqlalchemy as sa

from natvocab.rpc.defaults import PAGE_BYTES
from natvocab.submissions.addresses import spellings
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import replaced_submissions, submissions
from natvocab_vocab.store.sql.bulk import among

_LONGEST_PREFIX = 80  # what a stored key keeps of a long one

_NOW, _THEN = submissions.c, replaced_submissions.c
# One statement, so that a submission that is being replaced is seen once.
_VERSIONS = sa.union_all(
    sa.select(_NOW.key, _NOW.image, _NOW.position, sa.null(), _NOW.document).where(
        _NOW.dataset == sa.bindparam("dataset"), among(_NOW.image)
    ),
    sa.select(_THEN.key, _THEN.image, _THEN.position, _THEN.replaced, _THEN.document).where(
        _THEN.dataset == sa.bindparam("dataset"),
        among(_THEN.image),
        _THEN.replaced > sa.bindparam("earliest"),
        _THEN.position <= sa.bindparam("latest"),
    ),
)


def marks_as_of(
    connection: sa.Connection, dataset: Dataset, wanted: pl.DataFrame, *, with_attributes: bool
) -> pl.DataFrame:
    """The marks that each stored `image` had at its position `as_of`, however it has changed since."""
    as_of = dict(zip(wanted["image"].to_list(), wanted["as_of"].to_list(), strict=True))
    span = {"earliest": min(as_of.values(), default=0), "latest": max(as_of.values(), default=0)}
    versions = connection.execute(_VERSIONS, {"dataset": dataset.id, "among": as_of, **span}).all()
    current = sorted(
        (key, document)
        for key, image, position, replaced, document in versions
        if position <= as_of[image] and (replaced is None or replaced > as_of[image])
    )
    found = pl.Series("document", [document for _, document in current], pl.String)
    return documents.marks_in(found, with_attributes=with_attributes)


def page_of_submissions(
    connection: sa.Connection, dataset: Dataset, *, image: str, key: str, prefix: str, after: str, size: int
) -> tuple[list[dict[str, Any]], str]:
    """Live submissions in the order of their keys, and the `after` of the next page, if there is one."""
    query = sa.select(submissions.c.key, submissions.c.version, submissions.c.document).where(
        submissions.c.dataset == dataset.id, submissions.c.key > after, submissions.c.document.is_not(None)
    )
    if key:
        query = query.where(submissions.c.key == documents.stored_name(key))
    if prefix:
        start = documents.stored_name(prefix[:_LONGEST_PREFIX]).removesuffix('"')
        # A key that is an image and an annotator could start the same way.
        has_own_key = submissions.c.document.startswith('{"key":')
        end = start + chr(sys.maxunicode)
        query = query.where(submissions.c.key >= start, submissions.c.key <= end, has_own_key)
    if image:
        # Asked for one image in the order of keys, a database may walk every key to avoid sorting.
        on_image = sa.select(submissions.c.key).where(
            submissions.c.dataset == dataset.id,
            submissions.c.image.in_([documents.stored_name(name) for name in spellings(image)]),
        )
        query = query.where(submissions.c.key.in_(on_image.correlate(None)))
    page: list[dict[str, Any]] = []
    room = PAGE_BYTES
    with connection.execute(query.order_by(submissions.c.key).limit(size + 1)) as rows:
        for stored_key, version, document in rows:
            room -= len(document)
            if len(page) == size or (page and room < 0):
                return page, after
            page.append(documents.as_fields(document, version))
            after = stored_key
    return page, ""
