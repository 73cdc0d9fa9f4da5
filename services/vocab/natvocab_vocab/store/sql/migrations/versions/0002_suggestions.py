"""The embedder's suggestions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "suggestions",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("image", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("decided", sa.BigInteger, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "suggestion_rounds",
        sa.Column("dataset", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("decided", sa.BigInteger, nullable=False),
        sa.Column("temporarily_skipped", sa.BigInteger, nullable=False),
        sa.Column("skipped", sa.Text, nullable=False),
    )
