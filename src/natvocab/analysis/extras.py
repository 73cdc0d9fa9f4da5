"""The libraries that only plots and graphs need."""

from collections.abc import Iterator
from contextlib import contextmanager

from natvocab.errors import NatvocabError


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
