"""The gateways' connections, and the turns that annotators took outside the console."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "connections",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("name", Name, primary_key=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.Column("saved_time", sa.Double, nullable=False),
        sa.Column("synced_time", sa.Double),
        sa.Column("error", sa.Text),
        sa.Column("due_time", sa.Double),
        sa.Column("hinted", sa.Boolean, nullable=False),
        sa.Column("holder", Name),
        sa.Column("busy_until", sa.Double, nullable=False),
    )
    op.add_column("tasks", sa.Column("sent", sa.Integer, nullable=False, server_default="0"))
    op.add_column("tasks", sa.Column("counted", sa.BigInteger, nullable=False, server_default="0"))
