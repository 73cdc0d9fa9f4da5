"""Throughput, latency, the cost of an update and memory, with the whole suite on this machine.

python -m benchmarks.streaming CORPUS [--larger CORPUS]
"""

import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import click
import numpy as np

from benchmarks.rigs.meter import Meter
from benchmarks.rigs.servers import PostgreSQL, Suite, natvocab, scratch_folder
from natvocab.rpc.client import Client
from natvocab.v1.common_pb2 import Submission

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_SAMPLED_SUBMISSIONS = 20_000
_ROUNDS, _UPDATES_PER_ROUND = 10, 30
_LONE_EDITS = 100


@click.command(help=__doc__)
@click.argument("corpus", type=_FILE)
@click.option("--larger", type=_FILE, help="Also compare an update's cost with this corpus stored.")
@click.option("--rate", default=50, show_default=True, help="Submissions a second, for the latency.")
@click.option("--seconds", default=30, show_default=True, help="How long to keep that rate up.")
@click.option(
    "--postgresql", is_flag=True, help="Use PostgreSQL, whose own memory and CPU time are not counted."
)
def main(corpus: Path, larger: Path | None, rate: int, seconds: int, postgresql: bool) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        database = stack.enter_context(PostgreSQL()) if postgresql else None

        def start(name: str) -> tuple[Suite, Client]:
            options = ["--database", database.new_database()] if database else []
            suite = stack.enter_context(Suite(folder / name, *options))
            return suite, stack.enter_context(Client(suite.server))

        suite, client = start("corpus")
        with memory_report(suite):
            load(suite, client, corpus)
            delays = latencies(client, list(islice(edits(client, seed=0), rate * seconds)), rate) * 1000
            middle, tail = np.percentile(delays, [50, 99])
            click.echo(
                f"Latency at {rate} submissions a second: median {middle:.0f} ms, "
                f"99th percentile {tail:.0f} ms, most {delays.max():.0f} ms"
            )
            alone = list(islice(edits(client, seed=2), _LONE_EDITS))
            with Meter(suite, database).measuring(f"Each of {_LONE_EDITS} lone edits", per=_LONE_EDITS):
                for submission in alone:
                    reflect(client, submission)
        if larger:
            other = start("larger")
            with memory_report(other[0]):
                load(*other, larger)
            compare_updates((suite, client), other)


def load(suite: Suite, client: Client, corpus: Path) -> None:
    """From starting the command, through reading the file, to its return."""
    started, busy = time.perf_counter(), cpu_seconds(suite)
    natvocab("send", corpus, "--server", suite.server, "--wait")
    seconds, points = time.perf_counter() - started, client.status().points
    click.echo(
        f"Throughput: {points:,} points in {seconds:.1f} s, {points / seconds:,.0f} a second, "
        f"with {cpu_seconds(suite) - busy:.1f} s of the suite's CPU time"
    )


def edits(client: Client, *, seed: int) -> Iterator[Submission]:
    """Stored submissions, each with its texts exchanged for others from the corpus."""
    rng = random.Random(seed)
    stored = list(islice(client.submissions(), _SAMPLED_SUBMISSIONS))
    texts = [mark.text for submission in stored for mark in submission.marks]

    def edited(original: Submission) -> Submission:
        edit = Submission(image=original.image, annotator=original.annotator, marks=original.marks)
        for mark in edit.marks:
            mark.text = rng.choice(texts)
        edit.marks[0].id = f"edit-{rng.getrandbits(64)}"  # the texts could happen to be the same
        return edit

    return map(edited, iter(lambda: rng.choice(stored), None))


def reflect(client: Client, submission: Submission) -> None:
    sent = client.submit([submission])
    if sent.counts["unchanged"]:
        raise click.ClickException("An edit changed nothing, so it would be timed as free.")
    client.wait(sent.position)


def latencies(client: Client, submissions: list[Submission], rate: int) -> np.ndarray:
    """Each is timed from when it was due, so a slow server cannot hide by slowing the sender."""

    def timed(submission: Submission, due: float) -> float:
        reflect(client, submission)
        return time.perf_counter() - due

    with ThreadPoolExecutor(2 * rate) as pool:
        started, pending = time.perf_counter(), []
        for number, submission in enumerate(submissions):
            due = started + number / rate
            time.sleep(max(due - time.perf_counter(), 0))
            pending.append(pool.submit(timed, submission, due))
    return np.array([one.result() for one in pending])


def compare_updates(*running: tuple[Suite, Client]) -> None:
    """One update at a time. The suites take turns, so that both meet the same noise."""
    sources = [edits(client, seed=1) for _, client in running]
    costs = np.zeros((len(running), 2))
    for _ in range(_ROUNDS):
        for (suite, client), source, cost in zip(running, sources, costs, strict=True):
            started, busy = time.perf_counter(), cpu_seconds(suite)
            for submission in islice(source, _UPDATES_PER_ROUND):
                reflect(client, submission)
            cost += time.perf_counter() - started, cpu_seconds(suite) - busy
    for name, (small, large) in zip(
        ("time", "CPU time"), costs.T * 1000 / _ROUNDS / _UPDATES_PER_ROUND, strict=True
    ):
        click.echo(
            f"One update's {name}: {small:.1f} ms, and {large:.1f} ms when larger, {large / small:.2f} times"
        )


def cpu_seconds(suite: Suite) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in suite.processes())


@contextmanager
def memory_report(suite: Suite) -> Iterator[None]:
    """Resident sizes are summed, so libraries that the processes share count several times."""
    processes, sizes, done = suite.processes(), [0], threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            sizes.append(sum(process.memory_info().rss for process in processes))

    threading.Thread(target=sample).start()
    try:
        yield
    finally:
        done.set()
    click.echo(f"Memory of the suite's {len(processes)} processes: at most {max(sizes) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
