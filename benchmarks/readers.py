"""Time each platform's reader against its parsing library alone.

    python -m benchmarks.readers CORPUS.csv SCRATCH_FOLDER [FORMAT...]

The library parses the same bytes into its plain objects, with Python's cycle collector paused as it is for
the reader. The reader's time is all of `read_marks`: checking and ids too. Times are processor seconds.
"""

import ast
import gc
import os
import shutil
import sys
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import fastexcel
import msgspec
import polars as pl
import yaml

from benchmarks.inputs.clicks import HEIGHT, WIDTH, clicks_in
from benchmarks.inputs.exports import FORMATS, write_export
from natvocab.formats import ReadOptions, read_marks

_ROUNDS = 2
_ZIPPED = ("voc.zip", "yolo.zip", "labelme-json.zip")


def _parse_csv(path: Path) -> object:
    """The table, and the JSON or Python in its cells."""
    if path.suffix == ".tsv":
        return list(map(ast.literal_eval, pl.read_csv(path, separator="\t", infer_schema=False)["responses"]))
    table = pl.read_csv(path, infer_schema=False)
    nested = [column.filter(column.str.contains(r'^(\[["{]|\{")')) for column in table]
    return [list(map(msgspec.json.decode, column.to_list())) for column in nested]


def _parse_file(name: str, data: bytes) -> object:
    if name.endswith(".xml"):
        return ElementTree.fromstring(data)
    if name.endswith(".txt"):
        return [list(map(float, line.split())) for line in data.splitlines()]
    return yaml.load(data, yaml.BaseLoader) if name.endswith(".yaml") else msgspec.json.decode(data)


def parse(path: Path) -> object:
    if path.is_dir():
        for folder, _, names in os.walk(path):
            for name in names:
                with open(f"{folder}/{name}", "rb") as file:  # noqa: PTH123
                    _parse_file(name, file.read())
        return None
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if not member.is_dir():
                    _parse_file(member.filename, archive.read(member))
        return None
    if path.suffix == ".manifest":
        return msgspec.json.Decoder().decode_lines(path.read_bytes())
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
    for name in formats or (*FORMATS, *_ZIPPED):
        written = Path(scratch) / f"{name}.path"
        if not written.exists():
            path = write_export(name.removesuffix(".zip"), clicks_in(table), Path(scratch) / f"{name}-files")
            written.write_text(shutil.make_archive(str(path), "zip", path) if name in _ZIPPED else str(path))
        path = Path(written.read_text())
        rounds = [
            (seconds(partial(parse, path)), seconds(partial(read_marks, [path], options)))
            for _ in range(_ROUNDS)
        ]
        library, reader = map(min, zip(*rounds, strict=True))
        print(f"{name:24}{library:9.2f}{reader:9.2f}{reader / library:7.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
