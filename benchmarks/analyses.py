"""Reproduce the papers' tables on the public data, and time the analyses and the report.

    python -m benchmarks.analyses DATA_FOLDER [CORPUS.csv]

An analysis is timed as its whole command on a build's folder, start-up included. With a corpus, each is also
timed in the library, on that corpus and on unusual shapes of it, in CPU seconds beside the build's.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

import natvocab
from benchmarks import shapes
from natvocab import analysis
from natvocab.analysis.catalog import flag
from natvocab.report import render_report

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
        "against": result.vocabulary.select("name").gather_every(5).head(600),
        "labels": named.select("image", "entity"),
        "predictions": pl.concat(guesses),
    }


def _seconds(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def _shaped(corpus: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame | None]]:
    """A name, marks, and their ontology."""
    yield "100 points", corpus.head(100), None
    yield "corpus", corpus, None
    for name, shape in shapes.SHAPES.items():
        yield name, shape(corpus, 0), None
    visit = pl.struct("image", "annotator").hash(0)
    yield "50,000 annotators", corpus.with_columns(annotator=(visit % 50_000).cast(pl.String)), None
    everyone = pl.int_range(pl.len()).cast(pl.String)
    yield (
        "one object",
        shapes.crowded_image(corpus, 0).with_columns(object=pl.lit("it"), annotator=everyone),
        None,
    )
    ontology = shapes.large_ontology(0)
    yield "catalogue", shapes.named_from(corpus, ontology, 0), ontology


def _time_shapes(corpus: pl.DataFrame) -> None:
    rows = []
    for name, marks, ontology in _shaped(corpus):
        started = time.process_time()
        result = natvocab.build(marks, ontology=ontology)
        _ = result.objects, result.review, result.summary  # which the other files need anyway
        building, report = time.process_time() - started, _cpu_seconds(partial(render_report, result))
        options = {"by": "annotator", **_side_tables(result)}
        seconds = {
            each.name: _cpu_seconds(partial(each.run, result, each.own(options)))
            for each in analysis.ANALYSES.values()
            if each.name != "sample" or "x_min" in marks
        }
        seconds["explain"] = _cpu_seconds(partial(natvocab.explain_point, result, result.marks["id"][0]))
        slowest = ", ".join(f"{one} {seconds[one]:.2f}" for one in sorted(seconds, key=seconds.get)[:-4:-1])
        megabytes = len(render_report(result).encode()) / 1e6
        rows.append(
            {"shape": name, "build": building, "report": report, "its MB": megabytes, "slowest": slowest}
        )
    with pl.Config(fmt_str_lengths=80):
        _show("CPU seconds, with five predictions an object", pl.DataFrame(rows))


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def main() -> None:
    if not 2 <= len(sys.argv) <= 3:
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    _compare_scenes(data)
    manynames = natvocab.build(data / "manynames.csv.gz")
    _reproduce_manynames(manynames)
    with tempfile.TemporaryDirectory() as scratch:
        _time_commands(manynames, data, Path(scratch))
    if len(sys.argv) == 3:
        _time_shapes(pl.read_csv(sys.argv[2]))


if __name__ == "__main__":
    main()
