"""Keys for pseudonyms, and the markers of erased annotators."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "identity_keys",
        sa.Column("dataset", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("secret", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "erasures",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("marker", sa.Text, primary_key=True),
    )
