"""What each process costs on PostgreSQL, in CPU time and memory, for each kind of work.

python -m benchmarks.sizing CORPUS [--datasets 1000]
"""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import median

import click
import requests

from benchmarks.rigs.meter import Meter
from benchmarks.rigs.servers import PostgreSQL, Suite, natvocab, scratch_folder, table_sizes
from benchmarks.streaming import edits, reflect
from natvocab.rpc.client import Client

_UPDATES = 100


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
    url = suite.metrics_url()
    answers = [requests.get(url, timeout=60) for _ in range(5)]
    stale = float(re.search(r"^natvocab_stale_images (\S+)", answers[-1].text, re.MULTILINE)[1])
    seconds = median(answer.elapsed.total_seconds() for answer in answers)
    click.echo(f"A scrape of vocab takes {seconds * 1000:.0f} ms with {stale:,.0f} stale images")


if __name__ == "__main__":
    main()
