"""What `backup`, `restore` and `verify` cost, beside `send` and `export`.

python -m benchmarks.backups CORPUS [--sqlite]
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import click

from benchmarks.servers import PostgreSQL, Suite, differing_files, natvocab, scratch_folder
from benchmarks.sizing import Meter
from natvocab.rpc.client import Client
from natvocab.v1.annotations_pb2 import Deletion


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--sqlite", is_flag=True, help="Instead of PostgreSQL.")
def main(corpus: Path, sqlite: bool) -> None:
    with ExitStack() as stack:
        folder, postgresql = stack.enter_context(scratch_folder()), stack.enter_context(PostgreSQL())
        database = () if sqlite else ("--database", postgresql.new_database())
        suite = stack.enter_context(Suite(folder / "data", *database))
        client = stack.enter_context(Client(suite.server))
        meter, file = Meter(suite, postgresql), folder / "backup.jsonl.gz"

        def run(command: str, *arguments: object) -> None:
            with meter.measuring(command):
                natvocab(command, *arguments, "--server", suite.server)

        run("send", corpus, "--wait")
        run("backup", "--out", file)
        click.echo(f"  {file.stat().st_size / 1e6:.1f} MB, for {corpus.stat().st_size / 1e6:.1f} MB of input")
        run("export", "--out", folder / "original")
        run("verify")

        with ThreadPoolExecutor(1) as background:
            restoring, waits = background.submit(run, "restore", file, "--dataset", "copy", "--no-wait"), []
            while not restoring.done():
                started = time.perf_counter()
                client.delete([Deletion(key="nothing")])
                waits.append(time.perf_counter() - started)
                time.sleep(0.2)
            restoring.result()
        click.echo(f"  A write to another dataset: median {median(waits):.3f} s, at most {max(waits):.3f} s")
        with meter.measuring("computing the restored dataset"):
            client.of("copy").wait()

        natvocab("export", "--out", folder / "restored", "--dataset", "copy", "--server", suite.server)
        if differing := differing_files(folder / "original", folder / "restored"):
            raise click.ClickException(f"The exports differ in {', '.join(differing)}.")
        click.echo("The exports are equal.")


if __name__ == "__main__":
    main()
