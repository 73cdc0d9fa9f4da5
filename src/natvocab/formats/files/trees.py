"""Files by absolute path, on disk or in a zip. A zip's members have paths under the zip's own."""

import io
import os
import zipfile
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Protocol

from natvocab.errors import InputError
from natvocab.formats.files.streams import CHUNK, File, size_of
from natvocab.formats.files.unpacking import DAMAGED_ZIP, ZipBudget, open_member
from natvocab.formats.messages import shown

_RESULT_FILES = {"points.csv", "summary.json"}
_PICTURE_HEADER = 1 << 18  # bytes, which hold a photo's size and its EXIF


class Tree(Protocol):
    """Listings leave out hidden files, which archivers and editors leave behind."""

    def files_under(self, folder: str, *suffixes: str) -> list[str]:
        """Sorted paths at any depth, with one of these endings in any case, or with any if none is given."""

    def names_in(self, folder: str) -> list[str]: ...

    def is_file(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def read(self, path: str) -> bytes: ...


class Disk:
    def files_under(self, folder: str, *suffixes: str) -> list[str]:
        found: list[str] = []
        for inner, folders, files in os.walk(folder, onerror=_refuse_closed):
            if inner != folder and _RESULT_FILES.issubset(files):  # a build's output is not its next input
                folders.clear()
                continue
            folders[:] = filter(_is_shown, folders)
            start = inner.rstrip(os.sep) + os.sep
            found += (start + one for one in files if _is_shown(one) and one.lower().endswith(suffixes or ""))
        return sorted(found)

    def names_in(self, folder: str) -> list[str]:
        with suppress(OSError, ValueError):
            return sorted(filter(_is_shown, os.listdir(folder)))  # noqa: PTH208
        return []

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)  # noqa: PTH113  (Path.is_file raises for a name that is too long)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)  # noqa: PTH112

    def read(self, path: str) -> bytes:
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs as much as a label file)
                return file.read()
        except OSError as error:
            raise InputError(
                f"{shown(path)}: {error.strerror}. Check the file and its permissions."
            ) from None


DISK = Disk()


class ArchiveError(InputError):
    """A fault of the whole zip, which skipping one of its files would not mend."""


class Archive:
    """A zip, of which only the members that are asked for are unpacked."""

    def __init__(self, archive: zipfile.ZipFile, path: Path, size: int) -> None:
        self.root, self._archive, self._source = absolute(path), archive, shown(path)
        self._budget = ZipBudget(size, self._source)
        self._members: dict[str, zipfile.ZipInfo] = {}
        for member in archive.infolist():
            parts = [one for one in member.filename.replace("\\", "/").split("/") if one != "."]
            if parts and parts[-1] and all(map(_is_shown, parts)):
                self._members[os.sep.join([self.root, *filter(None, parts)])] = member  # noqa: PTH118
        self._paths = sorted(self._members)

    def files_under(self, folder: str, *suffixes: str) -> list[str]:
        return [one for one in self._under(folder) if one.lower().endswith(suffixes or "")]

    def names_in(self, folder: str) -> list[str]:
        return self._names.get(folder, [])

    def is_file(self, path: str) -> bool:
        return path in self._members

    def is_folder(self, path: str) -> bool:
        return any(self._under(path))

    def read(self, path: str) -> bytes:
        return b"".join(self.chunks(path))

    def chunks(self, path: str) -> Iterator[bytes]:
        member = self._members[path]
        try:
            self._budget.spend(member)
            with open_member(self._archive, member, self._source) as stream:
                while chunk := stream.read(CHUNK):  # with no limit, it would not stop at the stated size
                    yield chunk
        except InputError as error:
            raise ArchiveError(str(error)) from None
        except DAMAGED_ZIP:
            raise _damaged(self._source) from None

    def picture_header(self, path: str) -> io.BytesIO:
        with (
            suppress(InputError, *DAMAGED_ZIP),
            open_member(self._archive, self._members[path], "") as stream,
        ):
            return io.BytesIO(stream.read(_PICTURE_HEADER))
        return io.BytesIO()

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for path in self._paths:
            folder, _, name = path.rpartition(os.sep)
            names.setdefault(folder, []).append(name)
        return names

    def _under(self, folder: str) -> Iterator[str]:
        start = folder.rstrip(os.sep) + os.sep
        places = range(bisect_left(self._paths, start), len(self._paths))
        return takewhile(lambda path: path.startswith(start), map(self._paths.__getitem__, places))


@contextmanager
def open_archive(file: File, path: Path) -> Iterator[Archive]:
    try:
        try:  # macOS and Linux write names in UTF-8, and often do not say so
            archive = zipfile.ZipFile(file, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(file)
    except DAMAGED_ZIP:
        raise _damaged(shown(path)) from None
    with archive:
        yield Archive(archive, path, size_of(file))


def is_dataset(folder: Path) -> bool:
    """Whether a folder may have annotations to read, and is not what a build wrote."""
    if not folder.is_dir() or not _RESULT_FILES.isdisjoint(DISK.names_in(os.fspath(folder))):
        return False
    return bool(DISK.files_under(os.fspath(folder), ".xml", ".json", ".txt", ".yaml", ".yml", ".manifest"))


def absolute(path: str | Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100  (with its links, as a trainer sees it)


def parent(path: str) -> str:
    return path.rpartition(os.sep)[0] or os.sep


def name_of(path: str) -> str:
    return path.rpartition(os.sep)[2]


def stem_of(path: str) -> str:
    name = path.rpartition(os.sep)[2]
    return name.rpartition(".")[0] or name


def _refuse_closed(error: OSError) -> None:
    """A folder that is not there has no files, but one that is closed may have labels."""
    if isinstance(error, PermissionError) and name_of(error.filename) != "lost+found":
        raise InputError(f"{shown(error.filename)}: {error.strerror}. Check the folder's permissions.")


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def _damaged(source: str) -> InputError:
    return ArchiveError(f"{source}: the zip or workbook is cut off or damaged. Copy or download it again.")
