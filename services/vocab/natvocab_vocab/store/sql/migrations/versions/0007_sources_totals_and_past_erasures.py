"""Where submissions came from, the erasures that outlive their dataset, and the names of attributes."""

import json
import re
import time
from collections import Counter

import sqlalchemy as sa
from alembic import op

from natvocab_vocab.store.documents import stored_name

revision = "0007"
down_revision = "0006"

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _add_sources()
    _lower_versions()
    _remember_erasures()
    _count_attributes()


def _add_sources() -> None:
    for table in ("submissions", "replaced_submissions"):
        op.add_column(table, sa.Column("source", Name))
        # Only Label Studio's matter, whose accounts are bare numbers. A connection's keys are NAME/NUMBER.
        op.execute(
            f"""UPDATE {table} SET source = CASE WHEN key LIKE '"label-studio/%'
                THEN 'export:Label Studio/' ELSE 'connection:' END
            WHERE document IS NOT NULL AND (key LIKE '"label-studio%/%' AND key NOT LIKE '%","%' OR EXISTS (
                SELECT 1 FROM connections WHERE connections.dataset = {table}.dataset
                AND substr({table}.key, 1, length(name) + 2) = '"' || name || '/'))"""
        )
    op.add_column("submissions", sa.Column("sent", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("submissions", sa.Column("number", Name))
    exported = op.get_bind().execute(
        sa.text("""SELECT dataset, key FROM submissions WHERE key LIKE '"label-studio/%'""")
    )
    numbers = [
        {"dataset": dataset, "key": key, "number": found[1]}
        for dataset, key in exported
        if (found := re.match(r'"label-studio/[^/]*/([^/.]+)[^/]*/', key))
    ]
    if numbers:
        op.get_bind().execute(
            sa.text("UPDATE submissions SET number = :number WHERE dataset = :dataset AND key = :key"),
            numbers,
        )
    for name, columns in (("source", ["source", "sent"]), ("number", ["number"])):
        where = sa.text(f"{name} IS NOT NULL")
        op.create_index(
            f"submissions_by_{name}",
            "submissions",
            ["dataset", *columns],
            sqlite_where=where,
            postgresql_where=where,
        )
    op.create_table(
        "listings",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("task", Name, primary_key=True),
        sa.Column("image", Name, primary_key=True),
        sa.Column("annotator", Name, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("created", sa.Text),
    )


def _lower_versions() -> None:
    """Versions after the year 2100 could never be passed. Deletions that were meant for good stay."""
    lowering = sa.text(
        """UPDATE submissions SET version = CASE WHEN version / 1000 < :now THEN version / 1000 ELSE :now END
        WHERE version > 4102444800000000
        AND (document IS NOT NULL OR (version < :closed AND key NOT LIKE '"label-studio/%'))"""
    )
    op.get_bind().execute(lowering, {"now": time.time_ns() // 1000, "closed": 2**62})


def _remember_erasures() -> None:
    op.create_table(
        "past_erasures",
        sa.Column("name", Name, primary_key=True),
        sa.Column("marker", Name, primary_key=True),
        sa.Column("secret", sa.LargeBinary, nullable=False),
    )
    op.execute(
        """INSERT INTO past_erasures (name, marker, secret)
        SELECT name, marker, secret FROM datasets
        JOIN erasures ON erasures.dataset = id JOIN identity_keys ON identity_keys.dataset = id"""
    )


def _count_attributes() -> None:
    attributes = op.create_table(
        "attributes",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("name", Name, primary_key=True),
        sa.Column("submissions", sa.BigInteger, nullable=False),
    )
    query = sa.text("""SELECT dataset, document FROM submissions WHERE document LIKE '%"attributes":%'""")
    counts: Counter[tuple[int, str]] = Counter()
    for dataset, document in op.get_bind().execute(query.execution_options(yield_per=500)):
        names = {name for mark in json.loads(document)["marks"] for name, _ in mark.get("attributes", ())}
        counts.update((dataset, stored_name(name)) for name in names)
    op.bulk_insert(
        attributes, [dict(zip(attributes.c.keys(), (*key, n), strict=True)) for key, n in counts.items()]
    )
