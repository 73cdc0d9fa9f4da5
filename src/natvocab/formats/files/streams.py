"""Open files that can be read again from any place, a block at a time."""

import io
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from natvocab import progress
from natvocab.parts import part_points, writing_working_files

File = IO[bytes]

CHUNK = 2**20
_ROW_BYTES = 32  # a short row's, so that a block seldom has more rows than a part


def block_bytes() -> int:
    return _ROW_BYTES * part_points()


def size_of(file: File) -> int:
    return file.seek(0, os.SEEK_END)


def bytes_of(file: File, start: int = 0, count: int = -1) -> bytes:
    file.seek(start)
    return file.read(count)


def chunks_of(file: File, start: int = 0) -> Iterator[bytes]:
    while chunk := bytes_of(file, start, CHUNK):
        start += len(chunk)
        yield chunk


def last_line_end(data: bytes) -> int:
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


def blocks_of(
    file: File, start: int = 0, *, size: int | None = None, end: Callable[[bytes], int] = last_line_end
) -> Iterator[bytes]:
    """Whole lines, with progress. `end` says where some bytes can be cut, or 0 if they are too few."""
    first, length, usual = start, size_of(file), min(size or block_bytes(), block_bytes())
    wanted = usual
    while start < length and (block := bytes_of(file, start, min(wanted, length - start))):
        if not (cut := len(block) if start + wanted >= length else end(block)):
            wanted *= 2
            continue
        if length - first > block_bytes():
            progress.report(start / length)
        block, start, wanted = block[:cut], start + cut, usual
        yield block


def spooled(chunks: Iterable[bytes]) -> File:
    """In memory up to a block, and else in a temporary file, which lasts as long as it is in use."""
    file: File = io.BytesIO()
    for chunk in chunks:
        with writing_working_files():
            if isinstance(file, io.BytesIO) and file.tell() + len(chunk) > block_bytes():
                chunk, file = file.getvalue() + chunk, _temporary()
            file.write(chunk)
            file.flush()
    return file


def _temporary() -> File:
    unbuffered = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    file = open(unbuffered.fileno(), "r+b", closefd=False)  # noqa: SIM115
    weakref.finalize(file, unbuffered.close)
    return file
