"""Unpacking compressed data, and stopping early if it is a bomb."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from natvocab.errors import InputError
from natvocab.formats.files.streams import CHUNK, File, spooled

# Real exports shrink 5 to 30 times.
_MAX_RATIO = 100
_ALLOWANCE = 64 * 2**20
# A label takes ten bytes in YOLO and hundreds in memory, so a zip of labels gets less.
_ZIP_ALLOWANCE = 8 * 2**20

DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError)


def gunzipped(packed: File, source: str) -> File:
    packed.seek(0)
    try:
        return spooled(Unpacker(packed, source).chunks(gzip.GzipFile(fileobj=packed, mode="rb")))
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(
            f"{source}: the gzip file is cut off or damaged. Copy or download it again."
        ) from None


class Unpacker:
    """Reads streams that draw on `packed`, and counts all that they give against what they took."""

    def __init__(self, packed: File, source: str) -> None:
        self._packed, self._source = packed, source
        self._room = _ALLOWANCE

    def chunks(self, stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
        start = self._packed.tell()
        while chunk := stream.read(CHUNK):
            self._room += (self._packed.tell() - start) * _MAX_RATIO - len(chunk)
            start = self._packed.tell()
            if self._room < 0:
                raise _too_large(self._source)
            yield chunk


class ZipBudget:
    """Counts a zip's members by their stated sizes, for a reader that stops at those."""

    def __init__(self, size: int, source: str) -> None:
        self._untaken, self._source = size, source
        self._room = _ZIP_ALLOWANCE

    def spend(self, member: zipfile.ZipInfo) -> None:
        taken = min(member.compress_size, self._untaken)  # members can overlap, or lie
        self._untaken -= taken
        self._room += taken * _MAX_RATIO - member.file_size
        if self._room < 0:
            raise _too_large(self._source)


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, source: str) -> IO[bytes]:
    """Python unpacks the other methods, bzip2 and LZMA, with no limit on what a block gives."""
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{source}: it has a password, or an unusual compression. Unpack it first.")
    return archive.open(member)


def _too_large(source: str) -> InputError:
    return InputError(
        f"{source}: it unpacks to over {_MAX_RATIO} times its size, unlike annotations. "
        "If you trust it, unpack it or save it as CSV, and give that instead."
    )
