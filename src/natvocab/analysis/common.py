"""What the analyses share: checks of options, sums that no order changes, and a cache for each result."""

from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from numbers import Integral, Real
from threading import Lock
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import polars as pl

from natvocab.analysis.catalog import flag
from natvocab.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

NO_GROUP = "(none)"
_UNIT = 10**9
_REMEMBERED = 8
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


def remembered(function: F) -> F:
    """Keep a function's last few answers for as long as its first argument lives."""
    kept: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()
    lock = Lock()

    @wraps(function)
    def wrapper(owner: Any, *arguments: Hashable) -> Any:
        with lock:  # so that threads wait for one answer instead of each working it out
            answers = kept.setdefault(owner, {})
            if arguments not in answers:
                if len(answers) >= _REMEMBERED:
                    answers.clear()
                answers[arguments] = function(owner, *arguments)
            return answers[arguments]

    return cast(F, wrapper)


def as_tuple(strings: Sequence[str]) -> tuple[str, ...]:
    """A lone string is one item."""
    return (strings,) if isinstance(strings, str) else tuple(strings)


def exact_sum(values: pl.Expr) -> pl.Expr:
    """Summed as integers, so that a table is the same however Polars splits the work."""
    return (values.cast(pl.Float64) * _UNIT).round().cast(pl.Int64).sum() / _UNIT


def mean(values: pl.Expr) -> pl.Expr:
    return ratio(exact_sum(values), values.count())


def deviation(values: pl.Expr) -> pl.Expr:
    """The sample standard deviation."""
    count = values.count().cast(pl.Float64)
    squares = (exact_sum(values**2) - exact_sum(values) ** 2 / count).clip(0)
    return pl.when(count > 1).then((squares / (count - 1)).sqrt().round(5))


def ratio(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """Null where the whole is nothing."""
    return pl.when(whole > 0).then((part / whole).round(5))


def z_score(hits: pl.Expr, tries: pl.Expr, all_hits: pl.Expr, all_tries: pl.Expr) -> pl.Expr:
    """How far one share lies above that of the rest, in about standard errors.

    This is the signed root of the likelihood ratio statistic, which rare words do not inflate.
    """
    hits, tries, all_hits, all_tries = (
        count.cast(pl.Float64) for count in (hits, tries, all_hits, all_tries)
    )

    def fit(hits: pl.Expr, tries: pl.Expr) -> pl.Expr:
        return pl.sum_horizontal((part * (part / tries).log()).fill_nan(0) for part in (hits, tries - hits))

    gain = fit(hits, tries) + fit(all_hits - hits, all_tries - tries) - fit(all_hits, all_tries)
    return ((hits * all_tries - all_hits * tries).sign() * (2 * gain).clip(0).sqrt()).round(2)


def first_few(names: pl.Expr, count: int = 3) -> pl.Expr:
    return names.head(count).str.join(", ").replace("", None)


def fit_for_xml(table: pl.DataFrame) -> pl.DataFrame:
    """GraphML and SVG cannot hold most control characters, even escaped."""
    return table.with_columns(pl.col(pl.String).str.replace_all(_NOT_IN_XML, "\ufffd"))


def column_of(marks: pl.DataFrame, name: str) -> pl.Series:
    """A column of the marks as text, to group or filter by. Its name may be in any case."""
    used = [column for column in marks.columns if marks[column].count() or marks.is_empty()]
    found = [name] if name in used else [column for column in used if column.lower() == name.strip().lower()]
    if not found:
        raise InputError(f"The annotations have no column {name[:40]!r}.\nUse one of {', '.join(used)}.")
    # Under another name, as an attribute's own could pass for a pattern.
    return marks[found[0]].alias("group").cast(pl.String).fill_null(NO_GROUP)


def check_counts(least: int = 1, /, **options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, Integral) or not least <= int(value) < 2**31:
            raise InputError(f"{flag(name)} is {value!r}.\nUse a whole number from {least} to {2**31 - 1:,}.")


def check_shares(**options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise InputError(f"{flag(name)} is {value!r}.\nUse a share from 0 to 1.")
