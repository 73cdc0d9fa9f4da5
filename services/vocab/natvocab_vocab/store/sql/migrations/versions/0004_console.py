"""Tallies by string, decisions, tasks, links and releases."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "strings",
        sa.Column("epoch", sa.Integer, primary_key=True),
        sa.Column("key", Name, primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("vertex", sa.BigInteger),
        sa.Column("entity", sa.Text),
        sa.Column("points", sa.BigInteger, nullable=False),
        sa.Column("doubtful", sa.BigInteger, nullable=False),
        sa.Column("errors", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "examples",
        sa.Column("epoch", sa.Integer, primary_key=True),
        sa.Column("string", sa.BigInteger, primary_key=True),
        sa.Column("image", Name, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "decisions",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("message", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "image_folders",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("digest", Name, primary_key=True),
        sa.Column("folder", sa.Text, nullable=False),
    )
    op.create_table(
        "tasks",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("image", Name, primary_key=True),
        sa.Column("wanted", sa.Integer, nullable=False),
        sa.Column("taken", sa.Integer, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "assignments",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("annotator", Name, primary_key=True),
        sa.Column("image", Name, primary_key=True),
        sa.Column("finished", sa.Boolean, nullable=False),
    )
    op.create_table(
        "links",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("name", Name, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("digest", Name, nullable=False, unique=True),
    )
    op.create_table(
        "releases",
        sa.Column("dataset", sa.Integer, primary_key=True),
        sa.Column("name", Name, primary_key=True),
        sa.Column("summary", sa.LargeBinary, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
    )
    # What was computed before has no tallies by string. This makes the service compute it again.
    op.execute("UPDATE epochs SET builtin_digest = ''")
