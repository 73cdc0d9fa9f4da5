"""The ids and versions of a task's marks, and why a task was given up."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("assignments", sa.Column("marks", sa.Text))
    op.add_column("assignments", sa.Column("given_up", sa.Text))
    op.add_column("assignments", sa.Column("was_marked", sa.Boolean))
    # Until now, someone who got another role kept their open task for good.
    op.execute(
        """
        UPDATE assignments SET given_up = 'other_role' WHERE NOT finished AND EXISTS (
            SELECT 1 FROM links WHERE links.dataset = assignments.dataset
            AND links.name = assignments.annotator AND links.role != 'annotator')
        """
    )
    op.execute(
        """
        UPDATE tasks SET taken = taken - freed.count FROM (
            SELECT dataset, image, count(*) AS count FROM assignments
            WHERE given_up IS NOT NULL GROUP BY dataset, image) AS freed
        WHERE tasks.dataset = freed.dataset AND tasks.image = freed.image
        """
    )
    op.create_index("assignments_by_image", "assignments", ["dataset", "image"])
    where = sa.text("NOT finished")
    columns = ["dataset", "image", "annotator"]
    op.create_index(
        "assignments_unfinished", "assignments", columns, sqlite_where=where, postgresql_where=where
    )
