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
        lines = _Lines()
        with listening(lines.say):
            yield lines.begin
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TimeElapsedColumn

    columns = (
        SpinnerColumn(),
        "{task.description:<18}",
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Starting", total=None)
        with listening(lambda share: progress.update(task, total=1, completed=min(share, 0.99))):
            yield lambda step: progress.update(task, description=step)


class _Lines:
    def __init__(self) -> None:
        self._step, self._said = "Working", time.monotonic()

    def begin(self, step: str) -> None:
        self._step = step

    def say(self, share: float) -> None:
        if time.monotonic() - self._said >= _SECONDS_BETWEEN_LINES:
            self._said = time.monotonic()
            sys.stderr.write(f"{self._step}: {share:.0%}\n")
