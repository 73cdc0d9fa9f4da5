"""The latest changes of each class list."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "class_list_changes",
        sa.Column("dataset", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("changed_by", Name, nullable=False),
        sa.Column("changed_time", sa.Double, nullable=False),
        sa.Column("earlier", sa.LargeBinary, nullable=False),
    )
