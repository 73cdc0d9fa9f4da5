"""Tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "tokens",
        sa.Column("digest", Name, primary_key=True),
        sa.Column("dataset", sa.Integer),
        sa.Column("name", Name, nullable=False),
        sa.Column("scope", sa.SmallInteger, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("expires", sa.BigInteger),
    )
    op.create_index("tokens_of_a_dataset", "tokens", ["dataset", "name"], unique=True)
    of_all = sa.text("dataset IS NULL")
    op.create_index(
        "tokens_of_all_datasets",
        "tokens",
        ["name"],
        unique=True,
        sqlite_where=of_all,
        postgresql_where=of_all,
    )
