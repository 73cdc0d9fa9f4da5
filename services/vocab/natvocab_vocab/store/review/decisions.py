"""What reviewers decided, kept for ever in order. What holds is worked out when reading."""

import time
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from natvocab.rpc.errors import NotFound
from natvocab.v1.review_pb2 import Decision
from natvocab_vocab.store import datasets
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import decisions


def every(connection: sa.Connection, dataset: Dataset) -> list[Decision]:
    """The oldest first."""
    query = sa.select(decisions.c.message).filter_by(dataset=dataset.id).order_by(decisions.c.number)
    return [Decision.FromString(message) for message in connection.scalars(query)]


def add(connection: sa.Connection, dataset: Dataset, earlier: Sequence[Decision], decision: Decision) -> None:
    decision.number, decision.decided_time = len(earlier) + 1, time.time()
    row = {"dataset": dataset.id, "number": decision.number, "message": decision.SerializeToString()}
    connection.execute(sa.insert(decisions).values(row))
    datasets.update(connection, dataset, revision=dataset.revision + 1)


def undo(connection: sa.Connection, dataset: Dataset, number: int, by: str) -> Decision:
    message = connection.scalar(sa.select(decisions.c.message).filter_by(dataset=dataset.id, number=number))
    if message is None:
        raise NotFound(f"There is no decision {number}.\nTake a number from the list of decisions.")
    decision = Decision.FromString(message)
    if not decision.undone_time:
        decision.undone_by, decision.undone_time = by, time.time()
        _rewrite(connection, dataset, decision)
        datasets.update(connection, dataset, revision=dataset.revision + 1)
    return decision


def forget(connection: sa.Connection, dataset: Dataset, names: Collection[str]) -> None:
    """Their decisions still hold, but no longer say whose they are."""
    for decision in every(connection, dataset):
        if theirs := [field for field in ("decided_by", "undone_by") if getattr(decision, field) in names]:
            for field in theirs:
                setattr(decision, field, "")
            _rewrite(connection, dataset, decision)


def _rewrite(connection: sa.Connection, dataset: Dataset, decision: Decision) -> None:
    statement = sa.update(decisions).filter_by(dataset=dataset.id, number=decision.number)
    connection.execute(statement.values(message=decision.SerializeToString()))
