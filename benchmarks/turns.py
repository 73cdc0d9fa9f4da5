"""How much of loading one dataset cannot run side by side, on PostgreSQL, and where the rest goes.

python -m benchmarks.turns CORPUS

A writer holds the dataset's turn from locking its row until its commit returns, so no number of replicas or
workers loads it faster than the turns add up to. They are wall time, which includes waiting for a core. So
the corpus is loaded twice: as usual, and a step at a time, as if each process had cores of its own.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import click
import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.rigs.meter import Meter
from benchmarks.rigs.servers import PostgreSQL, Suite, natvocab, scratch_folder
from natvocab.rpc.client import Client

_ONE_BATCH = {"NATVOCAB_BATCHES_IN_FLIGHT": "1", "NATVOCAB_BACKLOG_POINTS": str(10**9)}


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(corpus: Path) -> None:
    for title, is_alone in (("All at once", False), ("A step at a time", True)):
        with ExitStack() as stack:
            folder, postgresql = stack.enter_context(scratch_folder()), stack.enter_context(PostgreSQL())
            database, settings = postgresql.new_database(), _ONE_BATCH if is_alone else {}
            suite = stack.enter_context(Suite(folder / "data", "--database", database, environment=settings))
            client = stack.enter_context(Client(suite.server))
            with Meter(suite, postgresql).measuring(title):
                with paused(suite.pids()["worker-1"]) if is_alone else nullcontext():
                    natvocab("send", corpus, "--server", suite.server)
                client.wait()
            points, seconds = client.status().points, turn_seconds(suite)
        shares = ", ".join(f"{work} {value * 1e6 / points:.2f}" for work, value in seconds.items())
        total = sum(seconds.values()) * 1e6 / points
        click.echo(f"  In the dataset's turn: {total:.1f} s a million of these {points:,} points ({shares})")


@contextmanager
def paused(pid: int) -> Iterator[None]:
    process = psutil.Process(pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def turn_seconds(suite: Suite) -> dict[str, float]:
    families = text_string_to_metric_families(requests.get(suite.metrics_url(), timeout=60).text)
    samples = (sample for family in families for sample in family.samples)
    return {one.labels["work"]: one.value for one in samples if one.name == "natvocab_turn_seconds_sum"}


if __name__ == "__main__":
    main()
