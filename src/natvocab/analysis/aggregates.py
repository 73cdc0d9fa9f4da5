"""Polars expressions that the tables share, rounded as they are written."""

import polars as pl

_UNIT = 10**9


def in_units(values: pl.Expr) -> pl.Expr:
    """A sum as an integer, so that a table is the same however the work is split. `from_units` reads it."""
    return (values.cast(pl.Float64) * _UNIT).round().cast(pl.Int64).sum().cast(pl.Int128)


def from_units(total: pl.Expr) -> pl.Expr:
    return total.cast(pl.Float64) / _UNIT


def exact_sum(values: pl.Expr) -> pl.Expr:
    return from_units(in_units(values))


def moments(name: str, values: pl.Expr | None = None) -> list[pl.Expr]:
    """Sums that can be added up over parts, from which `mean_of` and `deviation_of` that name follow."""
    values = (pl.col(name) if values is None else values).cast(pl.Float64)
    return [
        values.count().cast(pl.Int64).alias(f"{name} count"),
        in_units(values).alias(f"{name} sum"),
        in_units(values**2).alias(f"{name} squares"),
    ]


def mean(values: pl.Expr) -> pl.Expr:
    return ratio(exact_sum(values), values.count())


def mean_of(name: str) -> pl.Expr:
    return ratio(from_units(pl.col(f"{name} sum")), pl.col(f"{name} count")).alias(name)


def deviation_of(name: str) -> pl.Expr:
    """The sample standard deviation."""
    count, total = pl.col(f"{name} count").cast(pl.Float64), from_units(pl.col(f"{name} sum"))
    squares = (from_units(pl.col(f"{name} squares")) - total**2 / count).clip(0)
    return pl.when(count > 1).then((squares / (count - 1)).sqrt().round(5)).alias(f"{name}_std")


def ratio(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """Null where the whole is nothing."""
    return pl.when(whole > 0).then((part / whole).round(5))


def z_score(hits: pl.Expr, tries: pl.Expr, all_hits: pl.Expr, all_tries: pl.Expr) -> pl.Expr:
    """How far one share lies above that of the rest, roughly in standard errors.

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
