"""The judged marks of images that have a pinned point. Every read needs them, so they are kept in memory."""

import polars as pl
import sqlalchemy as sa

from natvocab.disambiguate import VERDICT_SCHEMA
from natvocab.submissions.ids import ids_in_results
from natvocab_vocab.store import documents
from natvocab_vocab.store.datasets import Dataset
from natvocab_vocab.store.schema import results
from natvocab_vocab.store.sql.bulk import fetch_among
from natvocab_vocab.store.stream import snapshots

_VERSION = {"epoch": pl.Int64(), "image": pl.String(), "position": pl.Int64()}
_VERDICT = {name: VERDICT_SCHEMA[name] for name in ("vertex", "follows", "entity")}
_NOTHING = pl.Schema(
    {**_VERSION, **dict.fromkeys(("id", "derived", "text"), pl.String()), **_VERDICT}
).to_frame()


class PinnedImages:
    def __init__(self) -> None:
        self._kept: dict[int, pl.DataFrame] = {}

    def marks(self, connection: sa.Connection, dataset: Dataset, stored_names: pl.Series) -> pl.DataFrame:
        """Only images that were computed anew since the last call are read."""
        query = sa.select(*(results.c[name] for name in _VERSION)).filter_by(epoch=dataset.served)
        wanted = fetch_among(connection, query, results.c.image, stored_names)
        kept = self._kept.get(dataset.id, _NOTHING).join(wanted, on=list(_VERSION), how="semi")
        if len(missing := wanted.join(kept, on="image", how="anti")):
            marks, verdicts = snapshots.judged_marks(connection, dataset, missing["image"])
            read = marks.select(
                *ids_in_results(marks),
                "text",
                documents.stored_names(marks["image"]),
                *verdicts.select(*_VERDICT),
            )
            kept = pl.concat([kept, read.join(missing, on="image").select(kept.columns)], rechunk=True)
        self._kept[dataset.id] = kept
        return kept
