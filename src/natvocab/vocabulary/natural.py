"""The entities that were annotated, and the hierarchy that they form among themselves."""

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.ontology.graph import NO_PARENT
from natvocab.vocabulary.forest import depths, nearest_kept, restricted_to, subtree_sums

VOCABULARY_SCHEMA = pl.Schema(
    {
        "entity": pl.String(),
        "name": pl.String(),
        "parent": pl.String(),  # the nearest ancestor in the same table
        "points": pl.Int64(),  # the entity's own
        "total_points": pl.Int64(),  # with those of its descendants
        "depth": pl.Int32(),  # ancestors in the same table
        "wordnet": pl.String(),
        "gloss": pl.String(),
    }
)


def natural_vocabulary(counts: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    """NV's natural visual hierarchy of the entities in `counts`, most points first.

    Rows of one entity are summed. Rows without an entity, and entities without points, are left out.
    """
    counted = (
        counts.lazy()
        .drop_nulls("entity")
        .group_by(pl.col("entity").cast(pl.String))
        .agg(pl.col("points").cast(pl.Int64).sum())
        .filter(pl.col("points") > 0)
        .sort("points", "entity", descending=[True, False])
        .collect()
    )
    rows = ontology.rows(counted["entity"])
    if (rows < 0).any():
        raise InputError(
            f"The entity {counted['entity'].filter(rows < 0)[0]!r} is not in the ontology.\n"
            "Use the ontology that the points were annotated with."
        )
    parent = restricted_to(ontology.entities["parent"].to_numpy(), rows)
    described = counted.with_columns(
        *(ontology.column(name, rows) for name in ("name", "wordnet", "gloss")),
        total_points=subtree_sums(parent, counted["points"].to_numpy()),
    )
    return with_hierarchy(described, parent).select(VOCABULARY_SCHEMA.names())


def nearest_classes(classes: pl.Series, entities: pl.Series, ontology: Ontology) -> pl.Series:
    """For each entity, the nearest of `classes` at or above it, or null. It need have no points itself."""
    is_class = np.isin(np.arange(len(ontology.entities)), ontology.rows(classes))
    nearest = np.append(nearest_kept(ontology.entities["parent"].to_numpy(), is_class), np.int32(NO_PARENT))
    return ontology.column("entity", nearest[ontology.rows(entities)])


def with_hierarchy(table: pl.DataFrame, parent: Ints) -> pl.DataFrame:
    """Set `parent` and `depth` from a forest over the table's rows."""
    parents = table["entity"].gather(pl.Series(parent).replace(NO_PARENT, None))
    return table.with_columns(parent=parents, depth=depths(parent))
