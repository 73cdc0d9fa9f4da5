"""Applying a batch: its images' own rows, which takes no turn, and then the sums, in the same transaction."""

from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from natvocab.disambiguate import EVIDENCE_SCHEMA
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import results
from natvocab_vocab.store.sql.bulk import among, fetch, upsert_rows
from natvocab_vocab.store.stream import ledger, snapshots, strings, tallies
from natvocab_vocab.store.stream.ledger import Batch

_OURS = (results.c.epoch == sa.bindparam("epoch"), among(results.c.image))
_RESULTS = sa.select(*results.c["image", "verdicts", "evidence"], results.c.position.label("as_of")).where(
    *_OURS
)
_FORGET = sa.delete(results).where(*_OURS)


@dataclass(frozen=True)
class Change:
    """What the sums gain and lose."""

    strings: strings.Change
    tallies: tallies.Change


def replace(
    connection: sa.Connection,
    dataset: Dataset,
    batch: Batch,
    marks: pl.DataFrame,
    verdicts: pl.DataFrame,
    new: tallies.Contribution,
) -> Change:
    """Put what the batch's images contribute now in the place of what they did."""
    ledger.claim(connection, batch)
    epoch, evidence, taken = dataset.epoch, new.evidence, 0
    old = fetch(connection, _RESULTS, epoch=epoch, among=ledger.images_of(connection, batch))
    if len(old):
        old_marks, old_verdicts = snapshots.with_marks(connection, dataset, old)
        marks, verdicts = old_marks[marks.columns].vstack(marks), old_verdicts.vstack(verdicts)
        lost = documents.unpack_rows(old["evidence"], EVIDENCE_SCHEMA).with_columns(-pl.col("weight"))
        evidence, taken = evidence.vstack(lost), len(old_marks)
    if emptied := set(old["image"].to_list()) - set(new.results["image"].to_list()):
        connection.execute(_FORGET, {"epoch": epoch, "among": emptied})
    upsert_rows(
        connection, results, new.results.columns, new.results.rows(), epoch=epoch, position=batch.position
    )
    tally = strings.tally(marks, verdicts, taken=taken)
    strings.store_examples(connection, epoch, tally)
    return Change(strings.change_of(tally), tallies.change_of(evidence, tally.rows))


def add_up(connection: sa.Connection, dataset: Dataset, change: Change) -> None:
    """In the dataset's turn."""
    strings.apply(connection, dataset, change.strings)
    tallies.apply(connection, dataset, change.tallies)
