"""Checks of an analysis's options, and the marks that `by` and `where` choose."""

from collections.abc import Sequence
from numbers import Integral, Real

import polars as pl

from natvocab.analysis.catalog import flag
from natvocab.errors import InputError

NO_GROUP = "(none)"


def as_tuple(strings: Sequence[str]) -> tuple[str, ...]:
    """A lone string is one item."""
    return (strings,) if isinstance(strings, str) else tuple(strings)


def check_counts(least: int = 1, /, **options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, Integral) or not least <= int(value) < 2**31:
            raise InputError(f"{flag(name)} is {value!r}.\nUse a whole number from {least} to {2**31 - 1:,}.")


def check_shares(**options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise InputError(f"{flag(name)} is {value!r}.\nUse a share from 0 to 1.")


def column_of(marks: pl.DataFrame, name: str) -> pl.Series:
    """A column of the marks as text, to group or filter by. Its name may be in any case."""
    used = [column for column in marks.columns if marks[column].count() or marks.is_empty()]
    found = [name] if name in used else [column for column in used if column.lower() == name.strip().lower()]
    if not found:
        raise InputError(f"The annotations have no column {name[:40]!r}.\nUse one of {', '.join(used)}.")
    # Under another name, as an attribute's own could pass for a pattern.
    return marks[found[0]].alias("group").cast(pl.String).fill_null(NO_GROUP)


def matching(marks: pl.DataFrame, where: Sequence[str]) -> pl.Series:
    """Conditions are COLUMN=VALUE. Those on one column are alternatives."""
    values: dict[str, list[str]] = {}
    for condition in where:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(
                f"--where is {condition[:40]!r}.\nWrite a column, =, and a value, such as domain=food."
            )
        values.setdefault(column, []).append(value)
    matches = pl.repeat(True, len(marks), eager=True)
    for column, wanted in values.items():
        matches &= column_of(marks, column).is_in(wanted)
    if where and not matches.any():
        raise InputError(f"No mark has {' and '.join(where)[:100]}.\nCheck the value's spelling and case.")
    return matches
