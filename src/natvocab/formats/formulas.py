"""Keeping typed text from running as a formula in a spreadsheet, reversibly.

A cell that could start a formula gains an apostrophe. So does one that has only apostrophes before such a
start, which is what lets `unguarded` know the added ones from the typed ones.
"""

import polars as pl

_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"
_NUMBER = r"^[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"


def guarded(cells: pl.Series) -> pl.Series:
    # Nearly every cell starts with an ASCII letter or digit, which is quicker to see than to match.
    first = cells.cast(pl.Binary).bin.get(0, null_on_oob=True)
    places = (~first.is_between(ord("A"), ord("z")) & ~first.is_between(ord("0"), ord("9"))).arg_true()
    unusual = cells.gather(places)
    risky = unusual.str.contains(f"^{_FORMULA}") & ~unusual.str.contains(_NUMBER)
    return cells.clone().scatter(places.filter(risky), "'" + unusual.filter(risky)) if risky.any() else cells


def unguarded(cells: pl.Series) -> pl.Series:
    if not cells.str.starts_with("'").any():
        return cells
    bare = cells.str.strip_prefix("'")
    return bare.zip_with(guarded(bare).eq_missing(cells), cells)
