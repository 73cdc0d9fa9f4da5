"""Time whole `natvocab build` processes against the baseline script, in one run.

Usage: python -m benchmarks.batch DATA_FOLDER [--work FOLDER] [--quick]

The corpus generator and the baseline are looked for beside the data folder. `--work` keeps the generated
corpora between runs, and `--quick` leaves out the three slowest.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path

import polars as pl

from benchmarks.inputs import corpora
from benchmarks.rigs.servers import scratch_folder
from natvocab.ontology import builtin_ontology
from natvocab.vocabulary import natural_vocabulary, reduce_vocabulary

ROOT = Path(__file__).parents[1]
NATVOCAB = Path(sys.executable).with_name("natvocab")


def measure(*command: object, runs: int) -> tuple[float, float]:
    """The median seconds and the peak memory in GB."""
    seconds, memory = [], 0.0
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command} failed")
        memory = max(memory, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))
    return statistics.median(seconds), memory


def reduction_seconds(classes: int, size: int) -> float:
    """On depictable entities drawn at random, with long-tailed counts."""
    entities = builtin_ontology().entities.filter("depictable").sample(classes, seed=0, shuffle=True)
    counts = entities.select("entity", points=1 + 100_000 // pl.int_range(1, classes + 1))
    vocabulary = natural_vocabulary(counts, builtin_ontology())
    return statistics.median(
        timeit.repeat(lambda: reduce_vocabulary(vocabulary, size=size), number=1, repeat=5)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    pipeline = arguments.folder.parent / "baseline" / "pipeline.py"

    with scratch_folder() as scratch:

        def given(name: str) -> Path:
            return corpora.make(name, arguments.folder, arguments.work or scratch, corpora.SEED).file

        def build(source: Path, *options: object, runs: int = 5) -> tuple[float, float]:
            return measure(NATVOCAB, "build", source, "--out", scratch / "out", *options, runs=runs)

        def show(title: str, measured: tuple[float, float], note: str = "") -> None:
            print(f"{title:34} {measured[0]:7.2f} s {measured[1]:6.2f} GB  {note}", flush=True)

        def race(name: str, *options: object, runs: int = 5) -> float:
            source = given(name)
            plain = measure(sys.executable, "-B", pipeline, "dbscan", source, scratch / "plain.csv", runs=1)
            ours = build(source, *options, runs=runs)
            show(f"baseline, {name}", plain)
            show(f"build, {name}", ours, f"{plain[0] / ours[0]:.1f} times the baseline's speed")
            return ours[0]

        build(given("small"), "--size", 5, runs=1)
        usual = race("paper", "--size", 80)
        race("small")
        race("crowded", "--size", 80)
        show("build --method paper", build(given("paper"), "--size", 80, "--method", "paper", runs=3))
        show("build, ManyNames", build(arguments.folder / "manynames.csv.gz", "--size", 80, runs=3))
        show("--help", measure(NATVOCAB, "--help", runs=5))
        if not arguments.quick:
            race("strings", "--size", 80, runs=1)
            large = build(given("tenfold"), "--size", 80, runs=3)
            show("build, tenfold", large, f"{large[0] / usual:.1f} times as long")
            environment = scratch / "env"
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
            show("pip install", measure(environment / "bin" / "pip", "install", ROOT, runs=1))
            example = ROOT / "examples" / "clicks.csv"
            first = measure(
                environment / "bin" / "natvocab", "build", example, "--out", scratch / "first", runs=1
            )
            show("the example's first build", first)
    print(f"{'reduce to 600 of 4,000 classes':34} {reduction_seconds(4_000, 600):7.3f} s")


if __name__ == "__main__":
    main()
