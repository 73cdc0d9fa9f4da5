"""A string's points in each of its images. Stored rows get theirs as their dataset is recomputed."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("examples", sa.Column("points", sa.Integer, nullable=False, server_default="1"))
