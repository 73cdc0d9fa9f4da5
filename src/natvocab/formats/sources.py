"""Opening a source, and choosing its reader by what it holds. Readers are imported only when needed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.delimited import read_delimited
from natvocab.formats.encodings import transcoded
from natvocab.formats.frames import PandasFrame, read_pandas, read_parquet, read_polars
from natvocab.formats.headers import Wanted
from natvocab.formats.sheet import NotUtf8, Sheet
from natvocab.formats.unpacking import gunzipped

if TYPE_CHECKING:
    from natvocab.formats.platforms.work import Export

Source = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame

# Visual Genome keeps its images' sizes in a second file.
IMAGE_DATA = ("image_data.json", "image_data.json.gz")

_GZIP, _PARQUET, _ZIP = b"\x1f\x8b", b"PAR1", b"PK\x03\x04"
# xls, zstd, xz and bzip2.
_PACKED = re.compile(rb"\xd0\xcf\x11\xe0|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY")
_BLANK = rb"(?:\xef\xbb\xbf)?\s*"


@dataclass(frozen=True)
class Origin:
    """`name` is for messages, `stem` stands in for an annotator, and image paths start at `folder`."""

    name: str
    stem: str
    folder: Path
    encoding: str | None = None  # if it is not UTF-8


def open_source(
    source: Source, wanted: Wanted, *, frame_name: str = "data frame", image_data: Sequence[Path] = ()
) -> "tuple[Origin, Sheet | Export]":
    """A platform's export, or the rows of a file or a data frame less the empty ones."""
    read: Sheet | Export
    if isinstance(source, str | os.PathLike):
        origin, read = _open_path(Path(source), wanted, image_data)
    else:
        origin, read = Origin(frame_name, frame_name, Path.cwd()), _read_frame(source, frame_name)
    if not isinstance(read, Sheet):
        return origin, read
    sheet = read.without_rows(_is_blank)
    if platform := wanted.platform_of(sheet.headers):
        from natvocab.formats.platforms.sheets import read_platform_sheet

        return origin, read_platform_sheet(platform, sheet)
    return origin, sheet


def _read_frame(frame: object, name: str) -> Sheet:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return read_polars(frame.lazy().collect(), name)
    if isinstance(frame, PandasFrame):
        return read_pandas(frame, name)
    raise InputError(
        f"A {type(frame).__name__} cannot be read. Give a path, or a Polars or pandas data frame."
    )


def _open_path(path: Path, wanted: Wanted, image_data: Sequence[Path]) -> "tuple[Origin, Sheet | Export]":
    # A file's name need not be UTF-8, but a table's cells must be.
    name = os.fsencode(path).decode(errors="replace")
    stem = Path(name.removesuffix(".gz")).stem
    if path.is_dir():
        return Origin(name, stem or "folder", path.resolve()), _read_folder(path, name)
    data, encoding = _contents(path, name), None
    beside = [*(path.with_name(each) for each in IMAGE_DATA), *image_data]
    try:
        read = _read_bytes(data, name, wanted, beside)
    except NotUtf8 as refusal:
        data, encoding = transcoded(data, refusal)
        read = _read_bytes(data, name, wanted, beside)
    return Origin(name, stem, path.parent.resolve(), encoding), read


def _read_folder(folder: Path, name: str) -> "Export":
    from natvocab.formats.xml_documents import read_xml_folder

    if not (paths := sorted(map(str, folder.rglob("*.xml")))):
        raise InputError(f"{name}: this is a folder. Name the files in it, as in {Path(name) / '*.csv'}.")
    return read_xml_folder(paths)


def _read_bytes(data: bytes, name: str, wanted: Wanted, image_data: Sequence[Path]) -> "Sheet | Export":
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if re.fullmatch(_BLANK, data):
        raise InputError(f"{name}: the file is empty. Export it again, or leave it out.")
    if _PACKED.match(data):
        raise InputError(
            f"{name}: this is an old workbook or an archive. Save it as xlsx or CSV, or unpack it."
        )
    if data.startswith(_ZIP):
        from natvocab.formats.workbook import read_workbook

        return read_workbook(data, name, wanted)
    if suffix == ".parquet" or (data.startswith(_PARQUET) and data.endswith(_PARQUET)):
        return read_parquet(data, name)
    if suffix == ".xml" or re.match(_BLANK + rb"<(\?xml|annotation)", data):
        from natvocab.formats.xml_documents import read_xml

        return read_xml(data, name)
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(_BLANK + rb'(\[\s*)?\{\s*"', data):
        from natvocab.formats.json_documents import read_json

        found = (_contents(path, str(path)) for path in image_data if path.is_file())
        return read_json(data, name, lambda: next(found, None))
    return read_delimited(data, name, wanted)


def _contents(path: Path, name: str) -> bytes:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Check the path and its permissions.") from None
    return gunzipped(data, name) if data.startswith(_GZIP) else data


def _is_blank(_header: str, column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return column.str.strip_chars_start().eq("").fill_null(True)
