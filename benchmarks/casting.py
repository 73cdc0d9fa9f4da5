"""How well strings are cast to a class list, and what casting adds to a build.

Usage: python -m benchmarks.casting DATA_FOLDER [--corpus CORPUS.csv]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import polars as pl

import natvocab
from natvocab.classes.casting import Caster, senses
from scripts.fit_caster import PUBLISHED, Task, accuracy, all_tasks, fit, held_out

TARGETS = {"kitchen": 0.72, "rooms": 0.85}
ANIMALS = ["dog", "cat", "horse", "cow", "sheep", "bird", "elephant", "bear", "zebra", "giraffe"]
RUNS = 7


def unseen(tasks: list[Task]) -> pl.DataFrame:
    """Each published list, cast by a scorer that has met none of its strings."""
    return pl.concat(
        task.answers(fit([other for other in tasks if other is not task]))
        for task in tasks
        if task.name in PUBLISHED
    )


def report(folder: Path) -> None:
    tasks = all_tasks(folder)
    answers = held_out(tasks)
    published = [task for task in tasks if task.name in PUBLISHED]
    rows = {
        "cross-validated": accuracy(answers),
        "target": TARGETS,
        "fitted without that list": accuracy(unseen(tasks)),
        "as shipped": accuracy(pl.concat(task.answers(None) for task in published)),
    }
    with patch.object(senses, "_headings", dict):
        rows["without the headings"] = accuracy(held_out([replace(task) for task in tasks]))
    columns = rows["cross-validated"]
    print(f"{'Casting':26}", *(f"{name:>9}" for name in columns))
    for title, shares in rows.items():
        print(f"{title:26}", *(f"{shares[name]:9.3f}" if shares.get(name) else " " * 9 for name in columns))

    print("\nConfidence     share    right")
    cast = answers.filter(pl.col("task").is_in(PUBLISHED)).drop_nulls("cast_name")
    for low, high in ((0.9, 2), (0.7, 0.9), (0.5, 0.7), (0, 0.5)):
        band = cast.filter(pl.col("cast_confidence").is_between(low, high, closed="left"))
        print(f"{low:.1f} to {min(high, 1):.1f}  {len(band) / len(cast):8.3f} {band['right'].mean():8.3f}")

    points = natvocab.build(folder / "scenes.csv", classes=ANIMALS).points
    print(f"\nPoints of scenes that ten animals take: {points['cast_name'].is_not_null().mean():.3f}")
    for name in ("coco", "open-images"):
        given, ontology = pl.read_csv(folder / "vocabularies" / f"{name}.csv"), natvocab.load_ontology()
        read = Caster(natvocab.read_classes(given["name"]), ontology).rows["entity"]
        given = given.with_columns(ontology.column("wordnet", ontology.rows(read))).drop_nulls("entity")
        right = given.select(pl.col("entity").str.contains(pl.col("wordnet")).fill_null(False).mean()).item()
        print(f"Names of {name} read in their published sense: {right:.3f}")


def processor_seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "natvocab", "build", *map(str, arguments), "--out", out]
        subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report_cost(folder: Path, corpus: Path) -> None:
    """Whole builds, taken in turns."""
    with tempfile.TemporaryDirectory() as scratch:
        coco, draft = Path(scratch, "coco.csv"), Path(scratch, "draft.csv")
        pl.read_csv(folder / "vocabularies" / "coco.csv").select("name").write_csv(coco)
        natvocab.draft_classes(natvocab.build(corpus), 300).write_csv(draft)
        lists = {
            "COCO's 80 names": coco,
            "kitchen's 300": folder / "kitchen.classes.txt",
            "a draft of 300": draft,
        }
        options = {"none": (), **{name: ("--classes", path) for name, path in lists.items()}}
        runs = [{name: processor_seconds(corpus, *one) for name, one in options.items()} for _ in range(RUNS)]
    times = pl.DataFrame(runs)
    for name in lists:
        added = times[name] / times["none"] - 1
        print(f"Casting to {name} adds {added.median():.0%}, from {added.min():.0%} to {added.max():.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpus", type=Path, help="Time builds of this file instead.")
    arguments = parser.parse_args()
    if arguments.corpus:
        report_cost(arguments.folder, arguments.corpus)
    else:
        report(arguments.folder)


if __name__ == "__main__":
    main()
