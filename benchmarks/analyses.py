"""Reproduce the papers' tables on the public data, and time each analysis as a command on a build's folder.

python -m benchmarks.analyses DATA_FOLDER
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import natvocab
from natvocab import analysis
from natvocab.analysis.catalog import flag

_ROUNDS = 3


def _show(title: str, table: pl.DataFrame) -> None:
    style = {
        "tbl_formatting": "MARKDOWN",
        "tbl_hide_column_data_types": True,
        "tbl_hide_dataframe_shape": True,
    }
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3, **style):
        print(f"\n{title}\n{table}")


def _compare_scenes(data: Path) -> None:
    result = natvocab.build(data / "scenes.csv")
    lists = [data / "vocabularies" / f"{name}.csv" for name in ("coco", "coco-stuff", "open-images")]
    both = pl.concat(map(pl.read_csv, lists[:2])).with_columns(vocabulary=pl.lit("coco with stuff"))
    _show(
        "Predefined vocabularies on scenes, and the natural 80",
        analysis.compare(result, against=[*lists, both], size=80),
    )


def _reproduce_manynames(result: natvocab.Result) -> None:
    released = {"where": ["in_v1=1"]}
    _show("MN Table 1", analysis.statistics(result, **released))
    _show("MN Table 3", analysis.naming(result, by="domain", std=True, **released))
    _show("MN Table 4, every name", analysis.relations(result, min_count=1, **released).drop("examples"))
    _show("MN 5.2", analysis.variation(result, **released).drop("examples"))
    pruned = analysis.prune(result).join(result.marks.select("image", "in_v1").unique(), on="image")
    _show("MN 4.2, against the release", pruned.group_by("in_v1", "keep").len("objects").sort(pl.all()))


def _time_commands(result: natvocab.Result, data: Path, scratch: Path) -> None:
    result.write(scratch / "out")
    natvocab.build(data / "boxes.csv").write(scratch / "boxes")
    options: dict[str, object] = {"by": "domain"}
    for name, table in _side_tables(result).items():
        table.write_csv(path := scratch / f"{name}.csv")
        options[name] = path
    options["against"] = data / "vocabularies" / "open-images.csv"
    rows = []
    for each in analysis.ANALYSES.values():
        folder = scratch / ("boxes" if each.name == "sample" else "out")  # ManyNames has no boxes
        given = [word for name, value in each.own(options).items() for word in (flag(name), str(value))]
        command = [sys.executable, "-m", *each.invocation.split(), str(folder), *given, "--csv"]
        rows.append({"analysis": each.name, "seconds": min(_seconds(command) for _ in range(_ROUNDS))})
    _show("Each command on ManyNames, once built", pl.DataFrame(rows).sort("seconds", descending=True))


def _side_tables(result: natvocab.Result) -> dict[str, pl.DataFrame]:
    named = result.objects.drop_nulls("name")
    guesses = (named.select("image", "object", pl.col("name").shuffle(seed)) for seed in range(5))
    return {
        "labels": named.select("image", "entity"),
        "predictions": pl.concat(guesses),
    }


def _seconds(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    _compare_scenes(data)
    manynames = natvocab.build(data / "manynames.csv.gz")
    _reproduce_manynames(manynames)
    with tempfile.TemporaryDirectory() as scratch:
        _time_commands(manynames, data, Path(scratch))


if __name__ == "__main__":
    main()
