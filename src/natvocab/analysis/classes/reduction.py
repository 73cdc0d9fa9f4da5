"""A reduced vocabulary of any size, and the points and objects cast to it (NV 3.6, 4.3)."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

import polars as pl

from natvocab import vocabulary
from natvocab.analysis.classes.numbering import class_rows
from natvocab.analysis.inputs.options import as_tuple, check_counts
from natvocab.analysis.inputs.senses import as_typed, meanings_of
from natvocab.errors import InputError
from natvocab.releases import with_classes
from natvocab.result import Result
from natvocab.settings import DEFAULT_ALPHA

Classes = Sequence[str]

_PAPER_SIZE = 80
_USE_A_CLASS = "Use a name or an id from `natvocab analyze hierarchy`."


class Choice(TypedDict, total=False):
    """What decides a reduced vocabulary. `keep` and `bar` take names or ids."""

    size: int | None
    alpha: float
    keep: Classes
    bar: Classes


def reduce(result: Result, **choice: Unpack[Choice]) -> pl.DataFrame:
    """NV Eq. 7, as in vocabulary-N.csv."""
    return reduced(result, **choice).table


def scores(result: Result, **choice: Unpack[Choice]) -> pl.DataFrame:
    """The coverage and specificity of what `reduce` chooses, and the points of its smallest class."""
    best = reduced(result, **choice)
    return best.table.select(
        size=pl.len(),
        alpha=float(choice.get("alpha", DEFAULT_ALPHA)),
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
    size, keep, bar = settled(result, size, keep, bar)
    corners = vocabulary.frontier(result.vocabulary, size, keep=keep, bar=bar, most=top)
    return corners.select(
        pl.lit(size).alias("size"),
        pl.col("coverage", "specificity").round(5),
        pl.col("entities").list.join(" "),
    )


def cast_points(result: Result, **choice: Unpack[Choice]) -> pl.DataFrame:
    """points.csv with `cast` and `cast_name`: the nearest chosen class at or above each point's, if any."""
    return _cast(result.points, result, choice)


def cast_objects(result: Result, **choice: Unpack[Choice]) -> pl.DataFrame:
    """objects.csv with `cast` and `cast_name`."""
    return _cast(result.objects, result, choice)


def reduced(
    result: Result,
    *,
    size: int | None = None,
    alpha: float = DEFAULT_ALPHA,
    keep: Classes = (),
    bar: Classes = (),
) -> vocabulary.Reduced:
    size, keep, bar = settled(result, size, keep, bar)
    if keep or bar:
        return vocabulary.reduce_vocabulary(result.vocabulary, size=size, alpha=alpha, keep=keep, bar=bar)
    return result.reduce(size, alpha)


def settled(result: Result, size: int | None, keep: Classes, bar: Classes) -> tuple[int, Classes, Classes]:
    """The size, and the ids of the vocabulary's classes that are kept and barred."""
    if result.vocabulary.is_empty():
        raise InputError(
            "No point has a meaning, so there are no classes to choose from.\n"
            "Add annotations, or see `natvocab analyze doubtful` for the strings that were not understood."
        )
    kept, barred = _classes_named(result, keep), _classes_named(result, bar)
    annotated = set(result.vocabulary["entity"]) if kept or barred else set()
    for entity, name in kept.items():
        if entity not in annotated:
            raise InputError(f"No point is {name!r} ({entity}), so it cannot be kept.\n{_USE_A_CLASS}")
        if entity in barred:
            raise InputError(
                f"The class {name!r} ({entity}) is both kept and barred.\nChoose one of the two."
            )
    bar = sorted(barred.keys() & annotated)
    return default_size(result, len(kept), len(bar)) if size is None else size, sorted(kept), bar


def default_size(result: Result, kept: int = 0, barred: int = 0) -> int:
    """The paper's 80 classes, or half of a small vocabulary."""
    return max(min(_PAPER_SIZE, (len(result.vocabulary) - barred) // 2), kept, 1)


def _cast(table: pl.DataFrame, result: Result, choice: Choice) -> pl.DataFrame:
    classes = reduce(result, **choice).select(cast="entity", cast_name="name")
    return with_classes(table, classes, result.ontology)


def _classes_named(result: Result, given: Classes) -> dict[str, str]:
    """Ids with their names. A name stands for the largest class that bears it, else for its usual meaning."""
    if not given:
        return {}
    names, classes = pl.Series(as_tuple(given)), result.vocabulary.reverse()
    largest = dict(zip(as_typed(classes["name"]), class_rows(result)[::-1].tolist(), strict=True))
    meant = pl.Series(meanings_of(result, names))
    rows = as_typed(names).replace_strict(largest, default=meant, return_dtype=pl.Int32).to_numpy()
    if len(unknown := names.filter(rows < 0)):
        raise InputError(f"The vocabulary has no class {unknown[0][:40]!r}.\n{_USE_A_CLASS}")
    return dict(result.ontology.entities.select("entity", "name")[rows].iter_rows())
