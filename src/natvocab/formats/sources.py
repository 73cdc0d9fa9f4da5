"""Opening a source, and choosing its reader. A new format is a module that returns a Sheet, chosen here."""

import gzip
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.delimited import read_delimited
from natvocab.formats.frames import PandasFrame, read_pandas, read_parquet, read_polars
from natvocab.formats.headers import Wanted
from natvocab.formats.json_lines import read_json_lines
from natvocab.formats.sheet import Sheet

Source = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame

_FORMATS = "CSV, TSV, JSON Lines or Parquet"
_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
# Zip (and so xlsx), xls, zstd, xz and bzip2.
_PACKED = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY")
_BLANK = rb"(?:\xef\xbb\xbf)?\s*"


@dataclass(frozen=True)
class Origin:
    """`name` is for messages, `stem` stands in for an annotator, and image paths start at `folder`."""

    name: str
    stem: str
    folder: Path


def open_source(source: Source, wanted: Wanted, *, frame_name: str = "data frame") -> tuple[Origin, Sheet]:
    """The rows of a file or a data frame, less the empty ones."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        # A file's name need not be UTF-8, but a table's cells must be.
        name = os.fsencode(path).decode(errors="replace")
        sheet = _read_file(path, name, wanted)
        origin = Origin(name, Path(name.removesuffix(".gz")).stem, path.parent.resolve())
    else:
        sheet = _read_frame(source, frame_name)
        origin = Origin(frame_name, frame_name, Path.cwd())
    return origin, sheet.without_rows(_is_blank)


def _read_frame(frame: object, name: str) -> Sheet:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return read_polars(frame.lazy().collect(), name)
    if isinstance(frame, PandasFrame):
        return read_pandas(frame, name)
    raise InputError(
        f"A {type(frame).__name__} cannot be read. Give a path, or a Polars or pandas data frame."
    )


def _read_file(path: Path, name: str, wanted: Wanted) -> Sheet:
    data = _contents(path, name)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if re.fullmatch(_BLANK, data):
        raise InputError(f"{name}: the file is empty. Export it again, or leave it out.")
    if _PACKED.match(data):
        raise InputError(f"{name}: this is a workbook or an archive. Save or unpack it as {_FORMATS}.")
    if suffix == ".parquet" or (data.startswith(_PARQUET) and data.endswith(_PARQUET)):
        return read_parquet(data, name)
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(_BLANK + rb'\{\s*"', data):
        return read_json_lines(data, name)
    return read_delimited(data, name, wanted)


def _contents(path: Path, name: str) -> bytes:
    if path.is_dir():
        raise InputError(f"{name}: this is a folder. Name the files in it, as in {Path(name) / '*.csv'}.")
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Check the path and its permissions.") from None
    try:
        return gzip.decompress(data) if data.startswith(_GZIP) else data
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{name}: the gzip file is cut off or damaged. Copy or download it again.") from None


def _is_blank(_header: str, column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return column.str.strip_chars_start().eq("").fill_null(True)
