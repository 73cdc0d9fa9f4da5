"""The embedder's suggestions that nobody has accepted or declined, with their points as they are now."""

from collections.abc import Iterator

import polars as pl

from natvocab.result.overrides import Overrides
from natvocab.rpc.messages.suggestions import ROUND_SCHEMA
from natvocab.rpc.messages.tables import as_messages
from natvocab.submissions.ids import ids_in_results
from natvocab.v1.common_pb2 import Point
from natvocab.v1.review_pb2 import OpenRefinement
from natvocab_vocab.api.browse import senses
from natvocab_vocab.live import Live
from natvocab_vocab.store import documents
from natvocab_vocab.store.review import suggestions
from natvocab_vocab.store.stream import snapshots

_DESCRIBED_AT_ONCE = 40


def unchanged(rows: pl.DataFrame, overrides: Overrides | None) -> pl.DataFrame:
    """Without the suggestions for points that have since been pinned to another entity, or unpinned."""
    if overrides is None:
        return rows.remove("pinned")
    pins = overrides.of(rows)
    return rows.filter((pins == rows["entity"].fill_null("")).fill_null(~rows["pinned"]))


def open_refinements(live: Live, *, first_image: str) -> Iterator[OpenRefinement]:
    """In the order of images' stored names, and of ids."""
    for page in suggestions.standing(
        live.connection, live.dataset, ROUND_SCHEMA, first_image=first_image, only_confident=True
    ):
        rows = _undecided(live, page)
        yield from described(live, rows.sort(documents.stored_names(rows["image"]), "id"))


def open_findings(live: Live) -> pl.DataFrame:
    """The surest first."""
    pages = suggestions.standing(live.connection, live.dataset, ROUND_SCHEMA, findings=True)
    rows = _undecided(live, pl.concat([ROUND_SCHEMA.to_frame(), *pages]))
    return rows.sort(-pl.col("confidence"), documents.stored_names(rows["image"]), "id")


def described(live: Live, rows: pl.DataFrame) -> Iterator[OpenRefinement]:
    """In the order of `rows`, whose images are read only as they are wanted."""
    for some in rows.iter_slices(_DESCRIBED_AT_ONCE):
        marks, verdicts = snapshots.judged_marks(
            live.connection, live.dataset, documents.stored_names(some["image"])
        )
        # The embedder saw the whole dataset, where a point may have its other id.
        ids, points = ids_in_results(marks), live.result(marks, verdicts).points
        either = pl.concat(points.with_columns(id=one) for one in ids).unique(
            ["id", "image"], maintain_order=True
        )
        offered = some.select("id", "image", "entity", "suggested", likeness="confidence", why="reason")
        points = offered.join(either, on=offered.columns[:3], nulls_equal=True, maintain_order="left")
        named = pl.concat([points["suggested"], points["entity"]]).drop_nulls()
        known = {sense.entity: sense for sense in senses(live.used, named)}
        for point, (suggested, likeness, why) in zip(
            as_messages(points, Point), points.select(offered.columns[3:]).iter_rows(), strict=True
        ):
            if suggested is None or suggested in known:
                yield OpenRefinement(
                    point=point,
                    suggested=known.get(suggested),
                    current=known.get(point.entity),
                    confidence=likeness,
                    finding="" if why == "accepted" else why,
                )


def _undecided(live: Live, rows: pl.DataFrame) -> pl.DataFrame:
    decided = pl.DataFrame(
        [(one.point, one.image) for one in live.standing],
        dict.fromkeys(("id", "image"), pl.String),
        orient="row",
    )
    return unchanged(rows, live.overrides).join(decided, on=["id", "image"], how="anti")
