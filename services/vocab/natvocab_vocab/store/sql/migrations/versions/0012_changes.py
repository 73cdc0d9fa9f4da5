"""Each dataset counts the transactions that changed it."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("changes", sa.BigInteger, nullable=False, server_default="0"))
