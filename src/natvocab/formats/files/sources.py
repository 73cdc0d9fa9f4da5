"""Opening a source, and choosing its reader by what it holds. Readers are imported only when needed."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files import unread
from natvocab.formats.files.delimited import read_delimited, read_lines
from natvocab.formats.files.frames import PandasFrame, read_pandas, read_parquet, read_polars
from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.streams import CHUNK, File, bytes_of, chunks_of, size_of, spooled
from natvocab.formats.files.text import as_utf8, open_text
from natvocab.formats.files.trees import DISK, Archive, absolute, open_archive
from natvocab.formats.files.unpacking import gunzipped
from natvocab.formats.messages import shown
from natvocab.formats.sheet import Sheet
from natvocab.formats.table import Table
from natvocab.submissions.model import FILE, REJECTED_SCHEMA, Submissions
from natvocab.submissions.versions import unsigned_key

if TYPE_CHECKING:
    from natvocab.formats.files.json_documents import Neighbours
    from natvocab.formats.platforms.work import Export

Source = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame

# Visual Genome keeps its images' sizes in a second file.
_IMAGE_DATA = ("image_data.json", "image_data.json.gz")
_YAML = (".yaml", ".yml")
_SNIFFED, _LARGEST_SNIFFED = 5, 2**24  # files of a folder, and bytes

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
        folder = shown(self.folder.name)
        source = f"{FILE}{folder}/{folder if self.name.lower().endswith(_YAML) else Path(self.name).name}"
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


def open_sources(sources: Sequence[Source], wanted: Wanted) -> "Iterator[tuple[Origin, Table | Export]]":
    """Each source in turn: a platform's export, or the rows of a table less the empty ones."""
    given = [Path(one) if isinstance(one, str | os.PathLike) else one for one in sources]
    paths = [one for one in given if isinstance(one, Path)]
    _check_distinct(paths)
    image_data = [path for path in paths if path.name in _IMAGE_DATA]
    if any(path.name.startswith("objects") for path in paths):
        given = [one for one in given if not (isinstance(one, Path) and one in image_data)]
    groups = _label_files(paths)
    grouped = {path: folder for folder, group in groups.items() for path in group}
    # The shell's labels/*.xml are their folder, so that they are one person's work.
    given = [
        grouped.get(one, one) if isinstance(one, Path) else one
        for one in given
        if not (isinstance(one, Path) and one in grouped and one != groups[grouped[one]][0])
    ]
    stems = Counter(_stem(one) for one in given if isinstance(one, Path))
    for file, source in enumerate(given):
        if isinstance(source, Path):
            folder = (source if source.is_dir() else source.parent).resolve()
            origin = Origin(file, shown(source), _stem(source), folder, stems[_stem(source)] > 1)
            read = _read_path(source, wanted, _neighbours(source, paths), groups.get(source))
            yield origin, read
        else:
            name = "data frame" if len(given) == 1 else f"data frame {file + 1}"
            yield Origin(file, name, name, Path.cwd()), _recognised(_read_frame(source, name), wanted, name)


def _stem(path: Path) -> str:
    """A dataset goes by its folder, whether that or its data.yaml is given."""
    if path.suffix.lower() in _YAML:
        path = path.resolve().parent
    return Path(shown(path).removesuffix(".gz")).stem or "folder"


def _label_files(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """By folder, the files of one ending that each label the image that they are called after."""
    alike: dict[tuple[Path, str], list[Path]] = {}
    for path in paths if len(paths) > 1 else ():
        alike.setdefault((path.parent, path.suffix.lower()), []).append(path)
    groups = {
        folder: group
        for (folder, suffix), group in alike.items()
        if len(group) > 1
        and suffix in (".xml", ".json", ".txt")
        and any(map(_is_of_its_image, group[:_SNIFFED]))
    }
    for folder in groups.keys() & paths:
        raise InputError(f"{groups[folder][0]} is given twice, in {folder} and by itself. Give it once.")
    return groups


def _is_of_its_image(path: Path) -> bool:
    from natvocab.formats.platforms.yolo import is_labels

    if not path.is_file() or path.stat().st_size > _LARGEST_SNIFFED:
        return False
    data = contents(path)
    named = re.search(rb'<filename>([^<]*)|"imagePath":\s*"([^"]*)', data)
    if named is None or not (named[2] or b"<size>" in data or b"<bndbox>" in data):
        return is_labels(data)
    return (
        Path((named[1] or named[2] or b"").strip().replace(b"\\", b"/").decode(errors="replace")).stem
        == path.stem
    )


def _neighbours(path: Path, inputs: Sequence[Path]) -> "Neighbours":
    def beside(wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
        near = (path.parent / name for name in DISK.names_in(os.fspath(path.parent)))
        for one in dict.fromkeys((*near, *inputs)):
            if one != path and wanted(one.name) and one.is_file():
                yield shown(one), as_utf8(contents(one), shown(one))

    return beside


def _check_distinct(paths: Sequence[Path]) -> None:
    seen = set()
    for path in paths:
        if (real := os.path.realpath(path)) in seen:
            raise InputError(f"{path} is given twice, which would count its marks twice. Give it once.")
        seen.add(real)


def _recognised(read: "Table | Export", wanted: Wanted, source: str) -> "Table | Export":
    if not isinstance(read, Table):
        return read
    if not (platform := wanted.platform_of(read.headers)):
        return read
    from natvocab.formats.platforms.sheets import read_platform_sheet

    found = read_platform_sheet(platform, read.whole(), wanted.renamed or {}, source)
    return Table.of([found]) if isinstance(found, Sheet) else found


def _read_frame(frame: object, name: str) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return read_polars(frame, name)
    if isinstance(frame, PandasFrame):
        return Table.of([read_pandas(frame, name)])
    raise InputError(
        f"A {type(frame).__name__} cannot be read. Give a path, or a Polars or pandas data frame."
    )


def _read_path(
    path: Path, wanted: Wanted, beside: "Neighbours", only: Sequence[Path] | None
) -> "Table | Export":
    """`only` has the files to read, where those are not all of a folder's."""
    name, is_for_marks = shown(path), wanted.renamed is not None
    if path.is_dir():
        from natvocab.formats.files.folders import Folder, read_folder

        chosen = None if only is None else sorted(map(absolute, only))
        if is_for_marks and (export := read_folder(Folder(DISK, absolute(path), name), chosen)):
            return export
        raise InputError(f"{name}: this is a folder. Name the files in it, as in {shown(path / '*.csv')}.")
    if is_for_marks and path.suffix.lower() in _YAML and path.is_file():
        from natvocab.formats.files.folders import Folder, read_described

        return read_described(Folder(DISK, absolute(path.parent), shown(path.parent)), absolute(path))
    with opened(path) as file:
        if bytes_of(file, 0, len(_ZIP)) == _ZIP:
            with open_archive(file, path) as archive:
                if not archive.is_file(f"{archive.root}{os.sep}xl{os.sep}workbook.xml"):
                    return _read_archive(archive, name, wanted, beside)
            from natvocab.formats.files.workbook import read_workbook

            return _recognised(Table.of([read_workbook(bytes_of(file), name, wanted)]), wanted, name)
        read = _recognised(_read_file(file, path, wanted, beside), wanted, name)
    if isinstance(read, Table):
        return read
    from natvocab.formats.files.parts import Part, joined

    return joined([Part(absolute(path), name, read)], DISK, absolute(path.parent), is_one_file=True)


def _read_file(file: File, path: Path, wanted: Wanted, beside: "Neighbours") -> "Table | Export":
    name, data = shown(path), bytes_of(file, 0, CHUNK)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if _PACKED.match(data):
        raise InputError(
            f"{name}: this is an old workbook or an archive. Save it as xlsx or CSV, or unpack it."
        )
    is_parquet = data.startswith(_PARQUET) and bytes_of(file, size_of(file) - len(_PARQUET)) == _PARQUET
    if is_parquet or (data and suffix == ".parquet"):
        return read_parquet(file, name)
    unread.refuse_binary(data, name)
    utf8, _ = open_text(file, name)
    text = bytes_of(utf8, 0, CHUNK)
    if all(chunk.isspace() for chunk in chunks_of(utf8)):
        raise InputError(f"{name}: the file is empty. Export it again, or leave it out.")
    if suffix == ".xml" or re.match(rb"\s*<(\?xml|annotation)", text):
        from natvocab.formats.files.xml_documents import read_xml

        return read_xml(bytes_of(file), name)
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(rb'\s*(\[\s*)?\{\s*"', text):
        from natvocab.formats.files.json_documents import read_json

        return read_json(utf8, name, beside)
    if suffix == ".txt" and wanted.renamed is not None:
        unread.refuse_text(text, name)
        from natvocab.formats.platforms.yolo import is_labels

        if is_labels(text):
            from natvocab.formats.files.folders import Folder, read_label_file

            return read_label_file(
                Folder(DISK, absolute(path.parent), shown(path.parent)), absolute(path), bytes_of(utf8)
            )
    if suffix == ".data" and re.search(rb"(?m)^names\s*=", text):
        raise InputError(f"{name}: this is Darknet's description of a dataset. Give the dataset's folder.")
    may_be_names = suffix == ".txt" and wanted.renamed == {}
    return (read_lines if may_be_names else read_delimited)(utf8, name, wanted)


def _read_archive(archive: Archive, name: str, wanted: Wanted, beside: "Neighbours") -> "Table | Export":
    """A dataset, or the one table that it holds."""
    from natvocab.formats.files.folders import Folder, read_folder
    from natvocab.formats.files.json_documents import read_json

    folder = Folder(archive, archive.root, name, beside)
    if export := read_folder(folder):
        return export
    tables = archive.files_under(archive.root, ".csv", ".tsv") or archive.files_under(
        archive.root, ".json", ".jsonl"
    )
    if len(tables) != 1:
        raise InputError(
            f"{name}: this is an archive, but of no dataset, no xlsx workbook and no single table. "
            "Unpack it, and give the files in it."
        )
    text, _ = open_text(spooled(archive.chunks(tables[0])), source := folder.source(tables[0]))
    is_json = tables[0].lower().endswith((".json", ".jsonl"))
    read = read_json(text, source, beside) if is_json else read_delimited(text, source, wanted)
    return _recognised(read, wanted, name)


def is_packed(data: bytes) -> bool:
    """Whether this is a workbook, Parquet or an archive, and so not text."""
    return data.startswith((_ZIP, _PARQUET)) or bool(_PACKED.match(data))


def contents(path: Path) -> bytes:
    with opened(path) as file:
        return bytes_of(file)


@contextmanager
def opened(path: Path) -> Iterator[File]:
    """Unpacked if it is a gzip file, and copied if it is a pipe, which can be read only once."""
    name = shown(path)
    try:
        with path.open("rb") as given:
            file = given if path.is_file() else spooled(iter(partial(given.read, CHUNK), b""))
            yield gunzipped(file, name) if bytes_of(file, 0, len(_GZIP)) == _GZIP else file
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file. Check the path.") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Check the path and its permissions.") from None
