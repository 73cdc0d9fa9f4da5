"""What reviewers decided, kept for ever in order, and the points that they pinned.

A decision is stored as its caller encoded it. What holds is worked out when reading.
"""

from functools import lru_cache

import polars as pl
import sqlalchemy as sa

from natvocab.disambiguate import VERDICT_SCHEMA
from natvocab.submissions.ids import ids_in_results
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import decisions, results
from natvocab_vocab.store.sql.bulk import fetch_among, upsert
from natvocab_vocab.store.stream import snapshots, strings

_KEPT_DATASETS = 32
_PINS_AT_ONCE = 200
_PIN = {"epoch": pl.Int64(), "image": pl.String(), "position": pl.Int64(), "point": pl.String()}
_VERDICT = {name: VERDICT_SCHEMA[name] for name in ("vertex", "follows", "entity", "confidence", "reason")}
_WORDING = {"phrase": pl.String(), "match": pl.Int64(), "is_category": pl.Boolean()}
_NOTHING = pl.Schema({**_PIN, "id": pl.String(), "text": pl.String(), **_WORDING, **_VERDICT}).to_frame()


def every(connection: sa.Connection, dataset: Dataset) -> list[bytes]:
    """The oldest first."""
    query = sa.select(decisions.c.message).filter_by(dataset=dataset.id).order_by(decisions.c.number)
    return list(connection.scalars(query))


def save(connection: sa.Connection, dataset: Dataset, number: int, encoded: bytes) -> None:
    row = {"dataset": dataset.id, "number": number, "message": encoded}
    upsert(connection, decisions, pl.DataFrame([row]))


class PinnedPoints:
    """Every read needs the verdicts of the pinned points, so those of the datasets last read are kept."""

    def __init__(self) -> None:
        self._slot_of = lru_cache(_KEPT_DATASETS)(lambda _dataset_id: [_NOTHING])

    def judged(self, connection: sa.Connection, dataset: Dataset, pins: pl.DataFrame) -> pl.DataFrame:
        """The `id`, text and verdict of each `point` that its stored `image` still has, by either id.

        An image is read only if it has a new pin, or was computed anew since the last call.
        """
        query = sa.select(*results.c["epoch", "image", "position"]).filter_by(epoch=dataset.served)
        wanted = fetch_among(connection, query, results.c.image, pins["image"]).join(pins, on="image")
        slot = self._slot_of(dataset.id)
        parts = [slot[0].join(wanted, on=list(_PIN), how="semi")]
        unread = wanted.join(parts[0], on=list(_PIN), how="anti").sort("image")
        for missing in unread.iter_slices(_PINS_AT_ONCE):
            marks, verdicts = snapshots.judged_marks(connection, dataset, missing["image"])
            ids, images = ids_in_results(marks), documents.stored_names(marks["image"])
            read = marks.select(
                ids["id"], "text", images, *strings.wording(marks, verdicts), *verdicts.select(*_VERDICT)
            )
            read = pl.concat(read.with_columns(point=either) for either in ids).unique()
            # A point that is gone keeps a row of nulls, so that it is not looked for again.
            parts.append(missing.join(read, on=["point", "image"], how="left").select(_NOTHING.columns))
        slot[0] = kept = pl.concat(parts, rechunk=True)
        return kept.drop_nulls("follows")
