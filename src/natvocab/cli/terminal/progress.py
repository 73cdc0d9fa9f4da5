"""Progress on standard error: a bar on a terminal, and elsewhere a line now and then in a long run."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from natvocab.progress import listening

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar() -> Iterator[Callable[[str], None]]:
    """Gives a function to call with each step's name as it begins. The bar shows how far that step is."""
    if not sys.stderr.isatty():
        steps = _Steps(_Lines().say)
        with listening(steps.advance):
            yield steps.begin
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(),
        "{task.description:<26}",
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Starting", total=None)

        def show(title: str, share: float | None) -> None:
            done = None if share is None else min(share, 0.99)
            progress.update(task, description=title, total=None if done is None else 1, completed=done)

        steps = _Steps(show)
        with listening(steps.advance):
            yield steps.begin


class _Steps:
    """A step may go over the data several times. Its passes are counted, or progress would seem lost."""

    def __init__(self, show: Callable[[str, float | None], None]) -> None:
        self._show, self._step, self._passes, self._share = show, "Working", 1, 0.0

    def begin(self, step: str) -> None:
        self._step, self._passes, self._share = step, 1, 0.0
        self._show(step, None)

    def advance(self, share: float) -> None:
        self._passes, self._share = self._passes + (share < self._share), share
        self._show(self._step + f", pass {self._passes}" * (self._passes > 1), share)


class _Lines:
    def __init__(self) -> None:
        self._said = time.monotonic()

    def say(self, title: str, share: float | None) -> None:
        if share is not None and time.monotonic() - self._said >= _SECONDS_BETWEEN_LINES:
            self._said = time.monotonic()
            sys.stderr.write(f"{title}: {share:.0%}\n")
