"""The peak memory of each command that works in parts, and of the vocab service, on a large corpus.

python -m benchmarks.memory CORPUS [--copies 14]
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click
import polars as pl

from benchmarks.batch import NATVOCAB, measure
from benchmarks.rigs.meter import Meter
from benchmarks.rigs.servers import Suite, natvocab, scratch_folder
from natvocab.rpc.client import Client


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(["commands", "server", "copies"]), multiple=True)
@click.option("--copies", default=0, help="Also build so many shuffled copies of it, as one file.")
def main(corpus: Path, only: list[str], copies: int) -> None:
    with scratch_folder() as scratch:
        if not only or "commands" in only:
            commands(corpus, scratch)
        if not only or "server" in only:
            server(corpus, scratch)
        if copies:
            once = run("build", "build", corpus, "--size", 80, "--out", scratch / "once")
            large = copied(corpus, copies, scratch / "copies.csv")
            seconds = run(
                f"build, {copies} copies", "build", large, "--size", 80, "--out", scratch / "copies"
            )
            click.echo(f"A point takes {seconds / copies / once:.2f} times as long")


def run(title: str, *arguments: object) -> float:
    seconds, gigabytes = measure(NATVOCAB, *arguments, runs=1)
    click.echo(f"{title:24}{seconds:8.1f} s{gigabytes:6.2f} GB")
    return seconds


def commands(corpus: Path, scratch: Path) -> None:
    out, classes = scratch / "out", scratch / "classes.csv"
    run("build", "build", corpus, "--size", 80, "--out", out)
    run("build, shuffled", "build", copied(corpus, 1, scratch / "shuffled.csv"), "--out", scratch / "other")
    run("reduce", "reduce", out, "--size", 80)
    run("naming", "naming", out)
    run("classes", "classes", out, "--out", classes)
    for target in ("coco", "parquet"):
        run(
            f"convert to {target}",
            "convert",
            out,
            "--to",
            target,
            "--classes",
            classes,
            "--image-size",
            "640x480",
        )
    run("relabel", "relabel", corpus, "--classes", classes, "--out", scratch / "relabelled.csv")


def server(corpus: Path, scratch: Path) -> None:
    with Suite(scratch / "data") as suite, Client(suite.server) as client:
        meter = Meter(suite)
        for command in (("send", corpus, "--wait"), ("export", "--out", scratch / "exported"), ("verify",)):
            with meter.measuring(command[0]):
                natvocab(*command, "--server", suite.server)
        for analysis in ("naming", "annotators"):
            with meter.measuring(analysis):
                client.analyze(analysis)


def copied(corpus: Path, copies: int, file: Path) -> Path:
    """Written by another process, since a command's peak counts that of the process that starts it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as other:
        other.submit(_write_copies, corpus, copies, file).result()
    return file


def _write_copies(corpus: Path, copies: int, file: Path) -> None:
    """Each copy has images and ids of its own. Every image's rows are spread over the whole file."""
    table = pl.read_csv(corpus, infer_schema=False).sample(fraction=1, shuffle=True, seed=0)
    with file.open("wb") as written:
        for rows in table.iter_slices():
            for copy in range(copies):
                renamed = rows.with_columns(pl.col("id", "image") + f"-{copy}")
                renamed.write_csv(written, include_header=not written.tell())


if __name__ == "__main__":
    main()
