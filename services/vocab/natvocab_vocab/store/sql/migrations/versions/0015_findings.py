"""The audit's findings, apart from the many refinements of the same image."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("suggestions", sa.Column("findings", sa.Text, nullable=False, server_default="{}"))
