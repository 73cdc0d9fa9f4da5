"""A dataset's language, and a link's."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for table, unset in (("epochs", "auto"), ("links", "")):
        op.add_column(table, sa.Column("language", sa.Text, nullable=False, server_default=unset))
