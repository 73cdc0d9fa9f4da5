"""Time each platform's reader against its parsing library alone.

    python -m benchmarks.readers CORPUS.csv SCRATCH_FOLDER [FORMAT...]

The library parses the same bytes into its plain objects, with Python's cycle collector paused as it is for
the reader. The reader's time is all of `read_marks`: checking and ids too. Times are processor seconds.
"""

import ast
import gc
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import fastexcel
import msgspec
import polars as pl

from benchmarks.inputs.exports import FORMATS, HEIGHT, WIDTH, clicks_in, write_export
from natvocab.formats import ReadOptions, read_marks

_ROUNDS = 2


def _parse_csv(path: Path) -> object:
    """The table, and the JSON or Python in its cells."""
    if path.suffix == ".tsv":
        return list(map(ast.literal_eval, pl.read_csv(path, separator="\t", infer_schema=False)["responses"]))
    table = pl.read_csv(path, infer_schema=False)
    nested = [column.filter(column.str.contains(r'^(\[["{]|\{")')) for column in table]
    return [list(map(msgspec.json.decode, column.to_list())) for column in nested]


def parse(path: Path) -> object:
    if path.is_dir():
        for file in path.iterdir():
            ElementTree.fromstring(file.read_bytes())
        return None
    if path.suffix == ".json":
        return msgspec.json.decode(path.read_bytes())
    if path.suffix == ".xml":
        return ElementTree.fromstring(path.read_bytes())
    if path.suffix == ".xlsx":
        return pl.DataFrame(fastexcel.read_excel(path).load_sheet(0))
    return _parse_csv(path)


def seconds(work: Callable[[], object]) -> float:
    gc.disable()
    started = time.process_time()
    work()
    elapsed = time.process_time() - started
    gc.enable()
    return elapsed


def main(corpus: str, scratch: str, *formats: str) -> None:
    table = pl.read_csv(corpus)
    options = ReadOptions(image_size=(WIDTH, HEIGHT))
    print(f"{len(table):,} marks\n{'format':24}{'library':>9}{'reader':>9}{'ratio':>7}")
    for name in formats or FORMATS:
        written = Path(scratch) / f"{name}.path"
        if not written.exists():
            written.write_text(str(write_export(name, clicks_in(table), Path(scratch) / name)))
        path = Path(written.read_text())
        rounds = [
            (seconds(partial(parse, path)), seconds(partial(read_marks, [path], options)))
            for _ in range(_ROUNDS)
        ]
        library, reader = map(min, zip(*rounds, strict=True))
        print(f"{name:24}{library:9.2f}{reader:9.2f}{reader / library:7.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
