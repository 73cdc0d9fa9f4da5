"""Unpacking compressed data, and stopping early if it is a bomb."""

import gzip
import io
import zlib
from typing import IO

from natvocab.errors import InputError

# Real exports shrink 5 to 30 times.
_MAX_RATIO = 100
_ALLOWANCE = 64 * 2**20
_CHUNK = 2**20


def gunzipped(data: bytes, source: str) -> bytes:
    packed = io.BytesIO(data)
    try:
        return Unpacker(packed, source).read(gzip.GzipFile(fileobj=packed))
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(
            f"{source}: the gzip file is cut off or damaged. Copy or download it again."
        ) from None


class Unpacker:
    """Reads streams that draw on `packed`, and counts all that they give against what they took."""

    def __init__(self, packed: io.BytesIO, source: str) -> None:
        self._packed, self._source = packed, source
        self._room = _ALLOWANCE

    def read(self, stream: IO[bytes] | gzip.GzipFile) -> bytes:
        unpacked, start = io.BytesIO(), self._packed.tell()
        while chunk := stream.read(_CHUNK):
            self._room += (self._packed.tell() - start) * _MAX_RATIO - unpacked.write(chunk)
            start = self._packed.tell()
            if self._room < 0:
                raise InputError(
                    f"{self._source}: it unpacks to over {_MAX_RATIO} times its size, unlike annotations. "
                    "If you trust it, unpack it or save it as CSV, and give that file."
                )
        return unpacked.getvalue()
