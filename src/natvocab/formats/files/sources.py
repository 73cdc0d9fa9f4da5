"""Opening a source, and choosing its reader by what it holds. Readers are imported only when needed."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.delimited import read_delimited, read_lines
from natvocab.formats.files.frames import PandasFrame, read_pandas, read_parquet, read_polars
from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.text import as_utf8, read_text
from natvocab.formats.files.unpacking import gunzipped
from natvocab.formats.messages import shown
from natvocab.formats.sheet import Sheet
from natvocab.submissions.model import FILE, REJECTED_SCHEMA, Submissions
from natvocab.submissions.versions import unsigned_key

if TYPE_CHECKING:
    from natvocab.formats.platforms.work import Export

Source = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame

# Visual Genome keeps its images' sizes in a second file.
_IMAGE_DATA = ("image_data.json", "image_data.json.gz")

_GZIP, _PARQUET, _ZIP = b"\x1f\x8b", b"PAR1", b"PK\x03\x04"
# xls, zstd, xz and bzip2.
_PACKED = re.compile(rb"\xd0\xcf\x11\xe0|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY")


@dataclass(frozen=True)
class Origin:
    """`file` is its place among the sources, `name` is for messages, and image paths start at `folder`.

    `has_twin` says that another source has the same `stem`.
    """

    file: int
    name: str
    stem: str
    folder: Path
    has_twin: bool = False

    @property
    def long_stem(self) -> str:
        return f"{shown(self.folder.name)}/{self.stem}"

    @property
    def stand_in(self) -> str:
        """An annotator for a file that names none. Tools give everyone's file one name, so folders count."""
        return self.long_stem if self.has_twin else self.stem

    def own(self, read: Submissions, unreadable: Sequence[tuple[int, str]]) -> Submissions:
        """Work that no platform has an id for is this file's, and so is work that names no annotator."""
        key, is_unsigned = pl.col("key"), pl.col("key").is_null() & pl.col("annotator").is_null()
        source = f"{FILE}{shown(self.folder.name)}/{Path(self.name).name}"
        owned = read.with_headers(
            file=self.file,
            source=pl.when(key.is_null()).then(pl.lit(source)).otherwise("source"),
            key=pl.when(is_unsigned).then(unsigned_key(self.long_stem)).otherwise(key),
            platform=pl.when(pl.col("annotator").is_not_null()).then("platform"),
            annotator=pl.col("annotator").fill_null(self.stand_in),
        )
        if read.headers["annotator"].has_nulls():
            owned = owned.with_marks(owned.each("annotator"))
        return replace(
            owned,
            listings=read.listings.with_columns(file=pl.lit(self.file, pl.Int64)),
            rejected=pl.DataFrame([(self.file, *one) for one in unreadable], REJECTED_SCHEMA, orient="row"),
        )


def open_sources(sources: Sequence[Source], wanted: Wanted) -> "Iterator[tuple[Origin, Sheet | Export]]":
    """Each source in turn: a platform's export, or the rows of a table less the empty ones."""
    given = [Path(one) if isinstance(one, str | os.PathLike) else one for one in sources]
    paths = [one for one in given if isinstance(one, Path)]
    _check_distinct(paths)
    image_data = [path for path in paths if path.name in _IMAGE_DATA]
    if any(path.name.startswith("objects") for path in paths):
        given = [one for one in given if not (isinstance(one, Path) and one in image_data)]
    stems = Counter(map(_stem, paths))
    for file, source in enumerate(given):
        if isinstance(source, Path):
            folder = (source if source.is_dir() else source.parent).resolve()
            origin = Origin(file, shown(source), _stem(source), folder, stems[_stem(source)] > 1)
            yield origin, _recognised(_read_path(source, wanted, image_data), wanted)
        else:
            name = "data frame" if len(given) == 1 else f"data frame {file + 1}"
            yield Origin(file, name, name, Path.cwd()), _recognised(_read_frame(source, name), wanted)


def _stem(path: Path) -> str:
    return Path(shown(path).removesuffix(".gz")).stem or "folder"


def _check_distinct(paths: Sequence[Path]) -> None:
    seen = set()
    for path in paths:
        if (real := os.path.realpath(path)) in seen:
            raise InputError(f"{path} is given twice, which would count its marks twice. Give it once.")
        seen.add(real)


def _recognised(read: "Sheet | Export", wanted: Wanted) -> "Sheet | Export":
    if not isinstance(read, Sheet):
        return read
    sheet = read.without_rows(_is_blank)
    if platform := wanted.platform_of(sheet.headers):
        from natvocab.formats.platforms.sheets import read_platform_sheet

        return read_platform_sheet(platform, sheet)
    return sheet


def _read_frame(frame: object, name: str) -> Sheet:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return read_polars(frame.lazy().collect(), name)
    if isinstance(frame, PandasFrame):
        return read_pandas(frame, name)
    raise InputError(
        f"A {type(frame).__name__} cannot be read. Give a path, or a Polars or pandas data frame."
    )


def _read_path(path: Path, wanted: Wanted, image_data: Sequence[Path]) -> "Sheet | Export":
    name = shown(path)
    if path.is_dir():
        from natvocab.formats.files.xml_documents import read_xml_folder

        return read_xml_folder(path)
    data, suffix = contents(path), Path(name.lower().removesuffix(".gz")).suffix
    if _PACKED.match(data):
        raise InputError(
            f"{name}: this is an old workbook or an archive. Save it as xlsx or CSV, or unpack it."
        )
    if data.startswith(_ZIP):
        from natvocab.formats.files.workbook import read_workbook

        return read_workbook(data, name, wanted)
    if data and (suffix == ".parquet" or (data.startswith(_PARQUET) and data.endswith(_PARQUET))):
        return read_parquet(data, name)
    text = (read := read_text(data, name)).utf8
    if not text or text.isspace():
        raise InputError(f"{name}: the file is empty. Export it again, or leave it out.")
    if suffix == ".xml" or re.match(rb"\s*<(\?xml|annotation)", text):
        from natvocab.formats.files.xml_documents import read_xml

        return read_xml(data, name)
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(rb'\s*(\[\s*)?\{\s*"', text):
        from natvocab.formats.files.json_documents import read_json

        beside = (one for one in (*map(path.with_name, _IMAGE_DATA), *image_data) if one.is_file())
        return read_json(text, name, lambda: next((as_utf8(contents(one), name) for one in beside), None))
    may_be_names = suffix == ".txt" and wanted.renamed == {}
    sheet = (read_lines if may_be_names else read_delimited)(text, name, wanted)
    return replace(sheet, notes=[*read.notes, *sheet.notes])


def is_packed(data: bytes) -> bool:
    """Whether this is a workbook, Parquet or an archive, and so not text."""
    return data.startswith((_ZIP, _PARQUET)) or bool(_PACKED.match(data))


def contents(path: Path) -> bytes:
    name = shown(path)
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
    if not column.has_nulls() and (column >= "!").all() and (column < "\x7f").all():
        return pl.repeat(False, len(column), eager=True)  # no cell starts with a space, which is quicker seen
    return column.str.strip_chars_start().eq("").fill_null(True)
