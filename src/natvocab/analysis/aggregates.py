"""Polars expressions that the tables share, rounded as they are written."""

import polars as pl

_UNIT = 10**9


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
