"""The embedder's suggestions as tables."""

from collections.abc import Iterable, Mapping

import polars as pl

SUGGESTION_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("id", "image", "entity", "suggested"), pl.String()),
        "confidence": pl.Float64(),
        "accepted": pl.Boolean(),
        "reason": pl.String(),
    }
)
# With what decided the point's entity, so that a change to that withdraws the suggestion.
ROUND_SCHEMA = pl.Schema(
    {**SUGGESTION_SCHEMA, "vertex": pl.Int64(), "text": pl.String(), "pinned": pl.Boolean()}
)


def as_table(records: Iterable[Mapping[str, object]], schema: pl.Schema) -> pl.DataFrame:
    """An empty string is a null."""
    rows = [[record[name] for name in schema] for record in records]
    return pl.DataFrame(rows, schema=schema, orient="row").with_columns(pl.col(pl.String).replace("", None))
