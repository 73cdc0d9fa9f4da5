"""The wording that messages share."""

import os

from natvocab.errors import InputError


def shown(path: str | os.PathLike[str]) -> str:
    """A file's name need not be UTF-8, but a table's cells must be."""
    return os.fsencode(path).decode(errors="replace")


def row_error(source: str, row: int, cause: str) -> InputError:
    return InputError(f"{source}, row {row}: {cause}")
