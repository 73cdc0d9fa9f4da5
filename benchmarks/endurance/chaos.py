"""Kill every part of the suite again and again during a stream, and check that the result is a build's.

python -m benchmarks.endurance.chaos [--kills 50] [--outage 60] [--sqlite]
"""

import os
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import median

import click

import natvocab
from benchmarks.inputs.traffic import Write, live_marks, traffic
from benchmarks.rigs import servers
from benchmarks.rigs.servers import PostgreSQL, Suite, differing_files, scratch_folder, until
from natvocab.rpc.client import Client
from natvocab.v1.common_pb2 import Submission

_WRITES_PER_REQUEST = 40
_EMBEDDER_FILES = ("refinements.csv", "skipped-images.csv")  # an export adds them to what a build writes
# Otherwise the next kill waits for the suite to recover, so that it lands on work in progress.
_SHARE_OF_DOUBLE_BLOWS = 0.25


@click.command(help=__doc__)
@click.option("--kills", default=50, show_default=True)
@click.option(
    "--outage", default=60, show_default=True, help="Also keep a service down for this many seconds."
)
@click.option("--sqlite", is_flag=True, help="Use SQLite, which dies with the vocab service, not PostgreSQL.")
@click.option("--seed", default=0, show_default=True)
def main(kills: int, outage: int, sqlite: bool, seed: int) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        database = None if sqlite else stack.enter_context(PostgreSQL())
        options = ["--database", database.new_database()] if database else []
        suite = stack.enter_context(Suite(folder / "data", "--workers", 2, *options))
        client = stack.enter_context(Client(suite.server))

        enough = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            streaming = pool.submit(stream, client, traffic(seed, images=100 * kills), enough)
            try:
                wreak_havoc(suite, database, client, kills, random.Random(seed))
                if outage:
                    keep_down(suite, "clusterer", outage)
            finally:
                enough.set()
        acknowledged = streaming.result()
        if faults := faults_of(client, acknowledged, folder):
            raise click.ClickException("\n".join([suite.output(), *faults]))
        click.echo(
            f"{len(acknowledged):,} acknowledged writes, nothing parked, and the export equals the build"
        )


def stream(
    client: Client, writes: Iterator[Write], enough: threading.Event, *, pause: float = 0.1
) -> list[Write]:
    acknowledged: list[Write] = []
    while not enough.wait(pause):
        request = list(islice(writes, _WRITES_PER_REQUEST))
        client.submit(write for write in request if isinstance(write, Submission))
        client.delete(write for write in request if not isinstance(write, Submission))
        acknowledged += request
    return acknowledged


def wreak_havoc(
    suite: Suite, database: PostgreSQL | None, client: Client, kills: int, rng: random.Random
) -> None:
    parts = [*suite.pids(), *["database"] * bool(database)]
    victims = [victim for _ in range(kills) for victim in rng.sample(parts, len(parts))][:kills]
    recoveries = []
    for victim in victims:
        time.sleep(rng.uniform(0.1, 0.6))
        killed = time.monotonic()
        if database and victim == "database":
            database.kill()
            database.start()  # as its service manager would
        else:
            pid = suite.pids()[victim]
            os.kill(pid, signal.SIGKILL)
            until(lambda name=victim, old=pid: suite.pids()[name] != old, f"{victim} to be started again")
        if rng.random() > _SHARE_OF_DOUBLE_BLOWS:
            client.wait(timeout=120)
            recoveries.append(time.monotonic() - killed)
            click.echo(f"Killed {victim}; caught up after {recoveries[-1]:.1f} s")
        else:
            click.echo(f"Killed {victim}")
    click.echo(f"{kills} kills: {', '.join(f'{name} {n}' for name, n in sorted(Counter(victims).items()))}")
    if recoveries:
        click.echo(
            f"Caught up after {median(recoveries):.1f} s at the median, {max(recoveries):.1f} s at most"
        )


def keep_down(suite: Suite, service: str, seconds: int) -> None:
    suite.process.send_signal(signal.SIGSTOP)  # or the supervisor would start it again
    try:
        os.kill(suite.pids()[service], signal.SIGKILL)
        time.sleep(seconds)
    finally:
        suite.process.send_signal(signal.SIGCONT)
    click.echo(f"Kept the {service} down for {seconds} s")


def faults_of(client: Client, acknowledged: list[Write], folder: Path, *, token: str = "") -> list[str]:
    parked = client.wait(timeout=180).parked
    built = natvocab.build(live_marks(acknowledged))
    built.write(folder / "built")
    target = ("--server", client.server, "--dataset", client.dataset)
    servers.natvocab("export", *target, "--out", folder / "exported", check=False, token=token)
    differing = differing_files(folder / "built", folder / "exported")
    faults = [f"{name} differs from the build's." for name in differing if name not in _EMBEDDER_FILES]
    # An export recounts the marks, so only the live counts would show one that was counted twice.
    live = [(term.entity, term.points) for term in client.vocabulary().terms]
    if live != built.vocabulary.select("entity", "points").rows():
        faults.append("The live counts differ from the build's.")
    return faults + [f"{one.image} is parked: {one.cause}" for one in parked.images]


if __name__ == "__main__":
    main()
