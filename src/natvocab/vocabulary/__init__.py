"""The natural vocabulary, its hierarchy, and its reduction to a wanted size (NV 3.6, Eq. 4 to 7)."""

from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real

import numpy as np
import polars as pl

from natvocab.arrays import Ints
from natvocab.errors import InputError
from natvocab.ontology import Ontology
from natvocab.ontology.graph import NO_PARENT
from natvocab.settings import DEFAULT_ALPHA
from natvocab.vocabulary.forest import children_first, depths, nearest_kept, restricted_to, subtree_sums
from natvocab.vocabulary.hull import MAX_POINTS, Hull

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

# Finding one corner of the hull takes a step for each class and each place in the reduced vocabulary.
_MOST_STEPS = 10**10  # more than any choice among WordNet's nouns takes
_MANY_CORNERS = 1_000  # about what the whole hull of a large vocabulary has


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
    parent = restricted_to(ontology.parent, rows)
    described = counted.with_columns(
        *(ontology.column(name, rows) for name in ("name", "wordnet", "gloss")),
        total_points=subtree_sums(parent, counted["points"].to_numpy()),
    )
    return _with_hierarchy(described, parent).select(VOCABULARY_SCHEMA.names())


def nearest_classes(classes: pl.Series, entities: pl.Series, ontology: Ontology) -> pl.Series:
    """For each entity, the nearest of `classes` at or above it, or null. It need have no points itself."""
    is_class = np.isin(np.arange(len(ontology.entities)), ontology.rows(classes))
    nearest = np.append(nearest_kept(ontology.parent, is_class), np.int32(NO_PARENT))
    return ontology.column("entity", nearest[ontology.rows(entities)])


def _with_hierarchy(table: pl.DataFrame, parent: Ints) -> pl.DataFrame:
    """Set `parent` and `depth` from a forest over the table's rows."""
    parents = table["entity"].gather(pl.Series(parent).replace(NO_PARENT, None))
    return table.with_columns(parent=parents, depth=depths(parent))


@dataclass(frozen=True)
class Reduced:
    """`table` has the full vocabulary's columns and `cast_points`. Eq. 5 and 6 are shares from 0 to 1."""

    table: pl.DataFrame
    coverage: float
    specificity: float


def reduce_vocabulary(
    vocabulary: pl.DataFrame,
    *,
    size: int,
    alpha: float = DEFAULT_ALPHA,
    keep: Collection[str] = (),
    bar: Collection[str] = (),
) -> Reduced:
    """The `size` entities with the highest `alpha * coverage + (1 - alpha) * specificity`, exactly.

    They include the ids in `keep` and none in `bar`. An ancestor can still cover a barred entity.
    """
    if not isinstance(alpha, Real) or not 0 <= alpha <= 1:
        raise InputError(
            f"Alpha is {alpha!r}, but it runs from 0 to 1.\n"
            f"Use 0 for the most specific classes, 1 for the widest coverage, or {DEFAULT_ALPHA} for both."
        )
    table, parent = _checked_forest(vocabulary, size)
    points = table["points"].to_numpy(writable=True)
    weight, everything = Fraction(float(alpha)), int(points.sum())

    def objective(covered: Fraction, exact: Fraction) -> Fraction:
        return weight * covered / everything + (1 - weight) * exact / covered

    best = _hull(table, parent, int(size), keep, bar).best(objective)
    cast = nearest_kept(parent, np.isin(np.arange(len(table)), best.chosen))
    cast_points = np.zeros(len(table) + 1, np.int64)  # NO_PARENT indexes the last
    np.add.at(cast_points, cast, points)
    chosen = table.with_columns(cast_points=cast_points[:-1])[best.chosen]
    return Reduced(
        _with_hierarchy(chosen, restricted_to(parent, best.chosen)).sort(-pl.col("points"), "entity"),
        coverage=best.covered / everything,
        specificity=best.exact / best.covered,
    )


def frontier(
    vocabulary: pl.DataFrame,
    size: int,
    *,
    keep: Collection[str] = (),
    bar: Collection[str] = (),
    most: int | None = None,
) -> pl.DataFrame:
    """The hull on which the best vocabulary of `size` lies for every alpha, by rising coverage.

    A row is a vocabulary: `coverage`, `specificity`, `covered_points`, `exact_points` and its `entities`.
    With `most`, only about that many rows are found, spread along the hull.
    """
    table, parent = _checked_forest(vocabulary, size)
    if len(table) * size * min(most or _MANY_CORNERS, _MANY_CORNERS) > _MOST_STEPS * 10:
        raise InputError(
            f"So much of the frontier would take too long for {size:,} of {len(table):,} classes.\n"
            "Ask for an outline with --top 12, or for a smaller size."
        )
    hull, everything = _hull(table, parent, int(size), keep, bar), int(table["points"].sum())
    corners = hull.corners() if most is None else hull.outline(most)
    return pl.DataFrame(
        {
            "coverage": [corner.covered / everything for corner in corners],
            "specificity": [corner.exact / corner.covered for corner in corners],
            "covered_points": [corner.covered for corner in corners],
            "exact_points": [corner.exact for corner in corners],
            "entities": [table["entity"].gather(np.sort(corner.chosen)) for corner in corners],
        }
    )


def _hull(table: pl.DataFrame, parent: Ints, size: int, keep: Collection[str], bar: Collection[str]) -> Hull:
    kept, barred = (table["entity"].is_in(list(ids)).to_numpy() for ids in (keep, bar))
    if absent := sorted(set(keep) - set(table["entity"].filter(kept))):
        raise InputError(f"No point is a {absent[0]}, so it cannot be kept.\nKeep classes of the vocabulary.")
    if both := sorted(set(keep) & set(bar)):
        raise InputError(f"The class {both[0]} is both kept and barred.\nChoose one of the two.")
    fewest, most = int(kept.sum()), int((~barred).sum())
    if not fewest <= size <= most:
        raise InputError(
            f"The size is {size}, but {fewest:,} classes are kept and {most:,} are not barred.\n"
            "Change the size, or keep or bar fewer."
        )
    return Hull(parent, table["points"].to_numpy(writable=True), size, kept, barred)


def _checked_forest(vocabulary: pl.DataFrame, size: int) -> tuple[pl.DataFrame, Ints]:
    """The vocabulary in the order of its ids, so that no tie breaks on row order, and each row's parent."""
    classes = len(vocabulary)
    if not classes:
        raise InputError(
            "No point has a meaning, so there are no classes to choose from.\n"
            "Add annotations, or ask for no size and see in review.csv what was not understood."
        )
    if not isinstance(size, Integral) or not 1 <= size <= classes:
        raise InputError(
            f"The size is {size!r}, but the vocabulary has {classes:,} class{'es' * (classes > 1)}.\n"
            f"Ask for a whole number from 1 to {classes}."
        )
    if classes * size > _MOST_STEPS:
        raise InputError(
            f"Choosing {size:,} of {classes:,} classes would take too long.\n"
            f"Ask for at most {_MOST_STEPS // classes:,}."
        )
    table = vocabulary.cast({"entity": pl.String, "parent": pl.String, "points": pl.Int64}).sort("entity")
    entities, points = table["entity"], table["points"].fill_null(0)
    if entities.has_nulls() or entities.n_unique() < classes:
        raise _malformed("an entity is empty or repeated")
    if (points < 1).any() or points.sum() > MAX_POINTS:
        raise _malformed(f"an entity has no points, or all have more than {MAX_POINTS:,} together")
    rows = table["parent"].cast(pl.Enum(entities), strict=False).to_physical().cast(pl.Int32)
    parent = rows.fill_null(NO_PARENT).to_numpy(writable=True)
    if rows.null_count() > table["parent"].null_count() or len(children_first(parent)) < classes:
        raise _malformed("a parent is missing from it, or the parents form a cycle")
    return table, parent


def _malformed(cause: str) -> InputError:
    return InputError(
        f"The vocabulary cannot be reduced: {cause}.\nUse the whole vocabulary that a build gives."
    )
