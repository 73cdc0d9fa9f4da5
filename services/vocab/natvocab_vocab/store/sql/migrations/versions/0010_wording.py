"""How each tallied string was read. Stored rows get theirs as their dataset is recomputed."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("strings", sa.Column("phrase", sa.Text, nullable=False, server_default=""))
    op.add_column("strings", sa.Column("match", sa.SmallInteger, nullable=False, server_default="0"))
    op.add_column("strings", sa.Column("is_category", sa.Boolean, nullable=False, server_default=sa.false()))
