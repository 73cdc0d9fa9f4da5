"""What each process costs on PostgreSQL, in CPU time and memory, for each kind of work.

python -m benchmarks.sizing CORPUS [--datasets 1000]
"""

import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from statistics import median

import click
import psutil
import requests

from benchmarks.rigs.servers import PostgreSQL, Suite, natvocab, scratch_folder, table_sizes
from benchmarks.streaming import edits, reflect
from natvocab.rpc.client import Client

_UPDATES = 100


class Meter:
    """`client` stands for the commands that this process runs."""

    def __init__(self, suite: Suite, postgresql: PostgreSQL) -> None:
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
        seconds |= {"client": sum(psutil.Process().cpu_times()[2:4]), "postgresql": 0}
        for process in self._postgresql.processes():
            with suppress(psutil.NoSuchProcess):
                seconds["postgresql"] += sum(process.cpu_times()[:4])
        return seconds

    def _megabytes(self) -> Counter[str]:
        commands = [("client", one) for one in psutil.Process().children() if one not in self._servers]
        sizes: Counter[str] = Counter()
        for name, process in [*self._parts.items(), *commands]:
            with suppress(psutil.NoSuchProcess):
                sizes[name] += process.memory_info().rss // 10**6
        return sizes


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--datasets", default=1_000, show_default=True, help="How many small ones to add at the end.")
def main(corpus: Path, datasets: int) -> None:
    with ExitStack() as stack:
        folder, postgresql = stack.enter_context(scratch_folder()), stack.enter_context(PostgreSQL())
        database = postgresql.new_database()
        suite = stack.enter_context(Suite(folder / "data", "--database", database))
        client, meter = stack.enter_context(Client(suite.server)), Meter(suite, postgresql)

        with meter.measuring("Idle, each second", per=5):
            time.sleep(5)
        with meter.measuring("Sending the corpus"):
            natvocab("send", corpus, "--server", suite.server, "--wait")
        points, sizes = client.status().points, table_sizes(database)
        shares = ", ".join(f"{table} {size / points:.0f}" for table, (_, size) in sizes.items())
        click.echo(
            f"{points:,} points at {sum(size for _, size in sizes.values()) / points:.0f} bytes: {shares}"
        )
        report_scrape(suite)

        updates = list(islice(edits(client, seed=0), max(_UPDATES, datasets)))
        with meter.measuring("One update by itself", per=_UPDATES):
            for submission in updates[:_UPDATES]:
                reflect(client, submission)
        with meter.measuring("A new epoch"):
            client.configure_dataset(method="paper")
            report_scrape(suite)
            client.wait()
        with meter.measuring("An export"):
            natvocab("export", "--server", suite.server, "--out", folder / "out")
        with meter.measuring("An analysis"):
            client.analyze("naming")

        small = [client.of(f"small-{number}") for number in range(datasets)]
        for one in small:
            one.create_dataset()
        with meter.measuring(f"One update, of {datasets:,} at once in as many datasets", per=datasets or 1):
            with ThreadPoolExecutor(32) as pool:
                positions = list(pool.map(lambda one, update: one.submit([update]).position, small, updates))
            report_scrape(suite)
            for one, position in zip(small, positions, strict=True):
                one.wait(position)
        with meter.measuring("Idle with them, each second", per=5):
            time.sleep(5)
        report_scrape(suite)


def report_scrape(suite: Suite) -> None:
    url = re.search(r"vocab .*(http\S+/metrics)", suite.output())[1]
    answers = [requests.get(url, timeout=60) for _ in range(5)]
    stale = float(re.search(r"^natvocab_stale_images (\S+)", answers[-1].text, re.MULTILINE)[1])
    seconds = median(answer.elapsed.total_seconds() for answer in answers)
    click.echo(f"A scrape of vocab takes {seconds * 1000:.0f} ms with {stale:,.0f} stale images")


if __name__ == "__main__":
    main()
