"""What a piece of work costs each process of a suite, in CPU time and memory."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click
import psutil

from benchmarks.rigs.servers import PostgreSQL, Suite


class Meter:
    """`client` stands for the commands that this process runs."""

    def __init__(self, suite: Suite, postgresql: PostgreSQL | None = None) -> None:
        self._parts = {name: psutil.Process(pid) for name, pid in suite.pids().items()}
        self._postgresql, self._servers = postgresql, set(psutil.Process().children())

    @contextmanager
    def measuring(self, work: str, *, per: float = 1) -> Iterator[None]:
        peaks, done = self._megabytes(), threading.Event()

        def sample() -> None:
            nonlocal peaks
            while not done.wait(0.05):
                peaks |= self._megabytes()

        threading.Thread(target=sample).start()
        started, before = time.perf_counter(), self._cpu_seconds()
        try:
            yield
        finally:
            done.set()
        spent = {name: (seconds - before[name]) / per for name, seconds in self._cpu_seconds().items()}
        click.echo(f"{work} (all of it took {time.perf_counter() - started:.1f} s)")
        click.echo(f"  CPU seconds: {', '.join(f'{name} {value:.3g}' for name, value in spent.items())}")
        click.echo(f"  Most MB: {', '.join(f'{name} {value}' for name, value in peaks.items())}")

    def _cpu_seconds(self) -> dict[str, float]:
        """The first four of a process's times include its children that have ended."""
        seconds = {name: sum(process.cpu_times()[:2]) for name, process in self._parts.items()}
        seconds["client"] = sum(psutil.Process().cpu_times()[2:4])
        for process in self._postgresql.processes() if self._postgresql else ():
            with suppress(psutil.NoSuchProcess):
                seconds["postgresql"] = seconds.get("postgresql", 0) + sum(process.cpu_times()[:4])
        return seconds

    def _megabytes(self) -> Counter[str]:
        commands = [("client", one) for one in psutil.Process().children() if one not in self._servers]
        sizes: Counter[str] = Counter()
        for name, process in [*self._parts.items(), *commands]:
            with suppress(psutil.NoSuchProcess):
                sizes[name] += process.memory_info().rss // 10**6
        return sizes
