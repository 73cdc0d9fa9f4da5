"""A reduced vocabulary of any size, and the points and objects cast to it (NV 3.6, 4.3)."""

from collections.abc import Sequence

import polars as pl

from natvocab import vocabulary
from natvocab.analysis.classes import default_size
from natvocab.analysis.common import as_tuple, check_counts
from natvocab.analysis.senses import as_typed, meanings_of
from natvocab.errors import InputError
from natvocab.result import Result
from natvocab.settings import DEFAULT_ALPHA

Classes = Sequence[str]


def reduce(
    result: Result,
    *,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    keep: Classes = (),
    bar: Classes = (),
) -> pl.DataFrame:
    """NV Eq. 7, as in vocabulary-N.csv. `keep` and `bar` take names or ids."""
    return _reduced(result, size, alpha, keep, bar).table


def scores(
    result: Result,
    *,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    keep: Classes = (),
    bar: Classes = (),
) -> pl.DataFrame:
    """The coverage and specificity of what `reduce` chooses, and the points of its smallest class."""
    best = _reduced(result, size, alpha, keep, bar)
    return best.table.select(
        size=pl.len(),
        alpha=float(alpha),
        coverage=round(best.coverage, 5),
        specificity=round(best.specificity, 5),
        smallest_class=pl.min("cast_points"),
    )


def frontier(
    result: Result, *, size: int | None = None, keep: Classes = (), bar: Classes = (), top: int | None = None
) -> pl.DataFrame:
    """The vocabularies that are best for some alpha, by rising coverage: all, or an outline by `top` of them.

    `entities` has a vocabulary's ids, with spaces between them.
    """
    if top is not None:
        check_counts(2, top=top)
    keep, bar = _ids(result, keep, must_have_points=True), _ids(result, bar)
    size = default_size(result, len(keep), len(bar)) if size is None else size
    corners = vocabulary.frontier(result.vocabulary, size, keep=keep, bar=bar, most=top)
    return corners.select(
        pl.lit(size).alias("size"),
        pl.col("coverage", "specificity").round(5),
        pl.col("entities").list.join(" "),
    )


def cast_points(
    result: Result,
    *,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    keep: Classes = (),
    bar: Classes = (),
) -> pl.DataFrame:
    """points.csv with `cast` and `cast_name`: the nearest chosen class at or above each point's, if any."""
    return _cast(result.points, result, _reduced(result, size, alpha, keep, bar))


def cast_objects(
    result: Result,
    *,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    keep: Classes = (),
    bar: Classes = (),
) -> pl.DataFrame:
    """objects.csv with `cast` and `cast_name`."""
    return _cast(result.objects, result, _reduced(result, size, alpha, keep, bar))


def _reduced(
    result: Result, size: int | None, alpha: float, keep: Classes, bar: Classes
) -> vocabulary.Reduced:
    keep, bar = _ids(result, keep, must_have_points=True), _ids(result, bar)
    size = default_size(result, len(keep), len(bar)) if size is None else size
    if keep or bar:
        return vocabulary.reduce_vocabulary(result.vocabulary, size=size, alpha=alpha, keep=keep, bar=bar)
    return result.reduce(size, alpha)


def _cast(table: pl.DataFrame, result: Result, reduced: vocabulary.Reduced) -> pl.DataFrame:
    cast = vocabulary.nearest_classes(reduced.table["entity"], table["entity"], result.ontology)
    table = table.rename({name: f"input_{name}" for name in ("cast", "cast_name") if name in table})
    return table.with_columns(cast=cast, cast_name=result.ontology.column("name", result.ontology.rows(cast)))


def _ids(result: Result, classes: Classes, *, must_have_points: bool = False) -> list[str]:
    """A name stands for the largest class of the vocabulary that bears it, else for what it usually means."""
    names = as_tuple(classes)
    if not names:
        return []
    ids = result.vocabulary["entity"]
    by_name = dict(zip(as_typed(result.vocabulary["name"]).reverse(), ids.reverse(), strict=True))
    meant = result.ontology.column("entity", meanings_of(result, pl.Series(names)))
    found, annotated = set(), set(ids)
    for name, usual in zip(names, meant, strict=True):
        entity = by_name.get(name.strip().lower(), usual)
        if entity is None or (must_have_points and entity not in annotated):
            raise InputError(
                f"The vocabulary has no class {name[:40]!r}.\n"
                "Use a name or an id from `natvocab analyze hierarchy`."
            )
        found.add(entity)
    return sorted(found & annotated)
