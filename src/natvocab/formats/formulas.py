"""Keeping typed text from running as a formula in a spreadsheet, reversibly.

A cell that could start a formula gains an apostrophe. So does one that has only apostrophes before such a
start, which is what lets `unguarded` know the added ones from the typed ones.
"""

import polars as pl

_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"
_NUMBER = r"^[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def guarded(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(f"^{_FORMULA}")
    if not risky.any():
        return cells
    places = risky.arg_true()
    places = places.filter(~cells.gather(places).str.contains(_NUMBER))
    return cells.clone().scatter(places, "'" + cells.gather(places))


def unguarded(cells: pl.Series) -> pl.Series:
    bare = cells.str.strip_prefix("'")
    return bare.zip_with(guarded(bare).eq_missing(cells), cells)
