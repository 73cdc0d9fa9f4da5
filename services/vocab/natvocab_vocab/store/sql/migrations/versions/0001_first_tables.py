"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "datasets",
        *_key(id=sa.Integer),
        *_required(name=_NAME, position=sa.BigInteger, reflected=sa.BigInteger, revision=sa.BigInteger),
        *_required(epoch=sa.Integer, served=sa.Integer),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "epochs",
        *_key(id=sa.Integer),
        *_required(dataset=sa.Integer, started=sa.BigInteger, method=sa.Text, tagger=sa.Text),
        *_required(algorithm_version=sa.Integer, builtin_digest=sa.Text, ontology_digest=sa.Text),
        *_required(ontology=sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "submissions",
        *_key(dataset=sa.Integer, key=_NAME),
        *_required(version=sa.BigInteger, position=sa.BigInteger, marks=sa.Integer),
        *_optional(image=_NAME, document=sa.Text),
    )
    op.create_table(
        "replaced_submissions",
        *_key(dataset=sa.Integer, image=_NAME, replaced=sa.BigInteger, key=_NAME),
        *_required(version=sa.BigInteger, position=sa.BigInteger, document=sa.Text),
    )
    op.create_table(
        "images",
        *_key(dataset=sa.Integer, image=_NAME),
        *_required(marks=sa.BigInteger, bytes=sa.BigInteger, position=sa.BigInteger),
        *_optional(since=sa.BigInteger, since_time=sa.Double, batch=_NAME, error=sa.Text),
    )
    op.create_table(
        "batches",
        *_key(id=_NAME),
        *_required(dataset=sa.Integer, position=sa.BigInteger, leased_time=sa.Double, send_time=sa.Double),
        *_optional(error=sa.Text),
    )
    op.create_table(
        "results",
        *_key(epoch=sa.Integer, image=_NAME),
        *_required(position=sa.BigInteger, verdicts=sa.Text, evidence=sa.Text),
    )
    op.create_table(
        "evidence",
        *_key(epoch=sa.Integer, vertex=sa.BigInteger, kind=sa.SmallInteger, target=_NAME),
        *_required(weight=sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "vertices",
        *_key(epoch=sa.Integer, vertex=sa.BigInteger),
        *_required(followers=sa.BigInteger, revision=sa.BigInteger, published=sa.BigInteger),
        *_optional(entity=sa.Text, confidence=sa.Double, reason=sa.SmallInteger),
    )
    op.create_table(
        "counts",
        *_key(epoch=sa.Integer, entity=_NAME),
        *_required(points=sa.BigInteger, revision=sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_index("submissions_by_image", "submissions", ["dataset", "image"])
    for name, table, columns, condition in (
        ("images_waiting", "images", ["dataset", "since", "image"], "since IS NOT NULL"),
        ("images_leased", "images", ["batch"], "batch IS NOT NULL"),
        ("images_parked", "images", ["dataset", "error"], "error IS NOT NULL"),
        ("evidence_by_neighbour", "evidence", ["epoch", "target"], "kind = 6"),
        ("vertices_stale", "vertices", ["epoch", "revision"], "revision > published"),
    ):
        op.create_index(
            name, table, columns, sqlite_where=sa.text(condition), postgresql_where=sa.text(condition)
        )


def _key(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True) for name, kind in types.items()]


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]
