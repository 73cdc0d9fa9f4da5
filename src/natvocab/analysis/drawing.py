"""What plots and graphs share: optional libraries, and text that XML can hold."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from natvocab.errors import NatvocabError

_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


@contextmanager
def needs_plot_extra(purpose: str) -> Iterator[None]:
    """Around an import: say what to install when it fails."""
    try:
        yield
    except ImportError as error:
        raise NatvocabError(
            f"{purpose} need {error.name}, which is not installed.\n"
            'In natvocab\'s folder, run: pip install ".[plot]"'
        ) from error


def fit_for_xml(table: pl.DataFrame) -> pl.DataFrame:
    """GraphML and SVG cannot hold most control characters, even escaped."""
    return table.with_columns(pl.col(pl.String).str.replace_all(_NOT_IN_XML, "\ufffd"))
