"""Edit, delete and read steadily on PostgreSQL, and check that nothing grows while the corpus does not.

Tokens and TLS are on, and half of the writes go through the gateway.

python -m benchmarks.endurance.soak [--minutes 30]
"""

import os
import random
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from statistics import median

import click
import psutil

from benchmarks.endurance.chaos import faults_of, stream
from benchmarks.inputs.traffic import shared_out
from benchmarks.rigs.gateways import Gateways
from benchmarks.rigs.servers import PostgreSQL, Suite, scratch_folder, table_sizes, until
from natvocab.rpc.client import Client
from natvocab.rpc.defaults import LOOPBACK, SERVICES
from natvocab.rpc.errors import NotFound

_IMAGES = 300
_PERIODS, _SAMPLES_PER_PERIOD = 6, 10
_WARM = 2  # the periods that pools of threads and the garbage collector take to settle
# What counts as growth: a share of the first warm period's value, and an amount in the measure's unit.
_SLACK = {"MB": (0.02, 2), "files": (0, 8), "threads": (0, 8), "rows": (0.15, 10)}
# The history of edits, and a row for each entity that has ever had a point.
_KEPT_ON_PURPOSE = {("replaced_submissions", "rows"), ("counts", "rows")}

Sample = dict[tuple[str, str], float]  # by what was measured, and its unit


@click.command(help=__doc__)
@click.option("--minutes", default=30.0, show_default=True)
@click.option("--pause", default=2.0, show_default=True, help="Seconds between each client's turns.")
def main(minutes: float, pause: float) -> None:
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        database = stack.enter_context(PostgreSQL()).new_database()
        suite = stack.enter_context(Suite(folder / "data", "--database", database, "--secure"))
        secrets = suite.data / "secrets"
        token, ca = (secrets / "admin.token").read_text(encoding="utf-8").strip(), str(secrets / "cert.pem")
        os.environ.update(NATVOCAB_TOKEN=token, NATVOCAB_TLS_CA=ca)
        client = stack.enter_context(Client(suite.server))
        origin = f"https://{LOOPBACK}:{suite.port + len(SERVICES)}"
        writers = [client, Gateways([origin], client.dataset, token, ca=ca)]
        processes = {name: psutil.Process(pid) for name, pid in suite.pids().items()}
        processes["up"] = psutil.Process(suite.process.pid)

        periods, enough = [], threading.Event()
        with ThreadPoolExecutor(3) as pool:
            writing = [
                pool.submit(stream, writer, writes, enough, pause=pause)
                for writer, writes in zip(writers, shared_out(2, 0, images=_IMAGES, novelty=0.3), strict=True)
            ]
            reading = pool.submit(read, client, enough, pause=pause)
            try:
                for number in range(1, _PERIODS + 1):
                    periods.append(typical_sample(processes, database, 60 * minutes / _PERIODS))
                    for failed in filter(Future.done, [*writing, reading]):
                        failed.result()
                    memory = (
                        f"{name} {size:.1f}" for (name, unit), size in periods[-1].items() if unit == "MB"
                    )
                    click.echo(f"MB up to minute {minutes * number / _PERIODS:.3g}: {', '.join(memory)}")
            finally:
                enough.set()
        acknowledged = [write for one in writing for write in one.result()]
        click.echo(f"{len(acknowledged):,} writes and {reading.result():,} rounds of reads")
        if faults := growth(periods[_WARM], periods[-1]) + faults_of(client, acknowledged, folder):
            raise click.ClickException("\n".join([suite.output(), *faults]))
        click.echo("Nothing grew but what is kept on purpose, and the export equals the build")


def read(client: Client, enough: threading.Event, *, pause: float) -> int:
    rng, rounds = random.Random(0), 0
    until(lambda: client.vocabulary().terms, "a vocabulary to read")
    while not enough.wait(pause):
        client.wait()
        client.vocabulary()
        client.reduce(5)
        next(client.watch())
        with suppress(NotFound):
            client.image(f"image-{rng.randrange(_IMAGES)}")
        if rounds % 10 == 0:
            client.snapshot()
            client.analyze("naming")
        rounds += 1
    return rounds


def typical_sample(processes: dict[str, psutil.Process], database: str, seconds: float) -> Sample:
    """Medians over that time. A process that died, and so lost its leaks, raises an error."""
    samples = []
    for _ in range(_SAMPLES_PER_PERIOD):
        time.sleep(seconds / _SAMPLES_PER_PERIOD)
        sample: Sample = {(table, "rows"): rows for table, (rows, _) in table_sizes(database).items()}
        for name, process in processes.items():
            # Less the pages of files, which the system takes and gives back as it likes.
            memory = process.memory_info()
            sample[name, "MB"] = (memory.rss - getattr(memory, "shared", 0)) / 1e6
            sample[name, "files"], sample[name, "threads"] = process.num_fds(), process.num_threads()
        samples.append(sample)
    return {key: median(sample.get(key, 0) for sample in samples) for key in samples[-1]}


def growth(warm: Sample, last: Sample) -> list[str]:
    faults = []
    for (name, unit), after in sorted(last.items(), key=lambda item: item[0][::-1]):
        before, (share, amount) = warm.get((name, unit), 0), _SLACK[unit]
        click.echo(line := f"{name}: from {before:,.1f} to {after:,.1f} {unit}")
        if after > before * (1 + share) + amount and (name, unit) not in _KEPT_ON_PURPOSE:
            faults.append(f"Grew: {line}")
    return faults


if __name__ == "__main__":
    main()
