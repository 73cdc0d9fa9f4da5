"""The erasures that outlive their dataset, and the count of each attribute's name."""

import json
from collections import Counter

import sqlalchemy as sa
from alembic import op

from natvocab_vocab.store.documents import stored_name

revision = "0007"
down_revision = "0006"

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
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
