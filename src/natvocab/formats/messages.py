"""The wording that messages share."""

import os

import polars as pl

from natvocab.errors import InputError


def quoted(cells: pl.Expr) -> pl.Expr:
    """Cells made short and harmless enough for a message in a terminal."""
    short = cells.cast(pl.String).str.replace(r"(?s)^(.{40}).+", "${1}…")
    return pl.format("'{}'", short.str.replace_all(r"[\p{Cc}\p{Cf}]", "\ufffd"))


def shown(path: str | os.PathLike[str]) -> str:
    """A file's name need not be UTF-8, but a table's cells must be."""
    return os.fsencode(path).decode(errors="replace")


def row_error(source: str, row: int, cause: str) -> InputError:
    return InputError(f"{source}, row {row}: {cause}")
