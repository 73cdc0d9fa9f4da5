"""A backup file: gzipped JSON lines. A header, pages of rows, and the checksum of all the lines before it.

Every later release must read format 1 as it is here. A change of tables is a migration, not a new format.
"""

import gzip
import hashlib
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import Annotated

import msgspec

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc.errors import Incompatible

FORMAT = 1

_GZIP = 16 + zlib.MAX_WBITS
_LEVEL = 2
_LONGEST_LINE = 2**29  # twice what one request can store

# Nested or endless lists would take many times the memory of their text.
_Column = Annotated[list[str | int | float | bool | None], msgspec.Meta(max_length=2**18)]


class _Format(msgspec.Struct):
    """What every format starts with."""

    natvocab_backup: int
    release: str


class Header(_Format):
    schema: str  # the last migration that the tables have had
    dataset: str
    time: str


class Page(msgspec.Struct, tag_field="line", tag="rows"):
    """Some rows of a table, as a list a column. Bytes are read back as base64 text."""

    table: str
    columns: dict[str, _Column]


class _End(msgspec.Struct, tag_field="line", tag="end"):
    sha256: str


def encode(header: Header, pages: Iterable[Page]) -> Iterator[bytes]:
    compressor, digest = zlib.compressobj(_LEVEL, wbits=_GZIP), hashlib.sha256()
    for line in map(_line, chain([header], pages)):
        digest.update(line)
        yield compressor.compress(line)
    yield compressor.compress(_line(_End(digest.hexdigest()))) + compressor.flush()


def decode(file: BufferedIOBase) -> tuple[Header, Iterator[Page]]:
    """Trust no page until the last has been taken: only then is a damaged file sure to have raised."""
    lines = gzip.GzipFile(fileobj=file, mode="rb")
    with _refusing(
        InputError(
            "The file is not a backup, or its start is damaged.\nGive one that `natvocab backup` wrote."
        )
    ):
        first = lines.readline(2**16)
        start = msgspec.json.decode(first, type=_Format)
        if start.natvocab_backup > FORMAT:
            raise too_new(start.release)
        return msgspec.json.decode(first, type=Header), _pages(first, lines)


def damaged(cause: str) -> InputError:
    return InputError(
        f"The backup is {cause}, so nothing was restored.\nCopy it again, or use an earlier one."
    )


def too_new(release: str) -> Incompatible:
    return Incompatible(
        f"The backup is from a newer natvocab, {release[:40]}, so nothing was restored.\n"
        "Upgrade the server and this command to that release or a later one."
    )


def _line(content: msgspec.Struct) -> bytes:
    return msgspec.json.encode(content) + b"\n"


def _pages(first: bytes, lines: gzip.GzipFile) -> Iterator[Page]:
    digest, decoder = hashlib.sha256(first), msgspec.json.Decoder(Page | _End)
    with _refusing(damaged("cut short or damaged")):
        while isinstance(content := decoder.decode(line := lines.readline(_LONGEST_LINE)), Page):
            digest.update(line)
            yield content
        if content.sha256 != digest.hexdigest() or lines.read(1):
            raise damaged("not what its checksum says")


@contextmanager
def _refusing(error: InputError) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError, msgspec.DecodeError, UnicodeDecodeError):
        raise error from None


def save(chunks: Iterable[bytes], path: Path, *, overwrite: bool) -> None:
    """The file appears whole and on disk or not at all, and only its owner can read it."""
    with _explained(path, "written", "Check the folder, its permissions and its free space."):
        _check_free(path, overwrite)
        handle, unfinished = tempfile.mkstemp(dir=path.parent, prefix=".natvocab-", suffix=".part")
        try:
            with os.fdopen(handle, "wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(handle)
            _check_free(path, overwrite)
            Path(unfinished).replace(path)
        finally:
            Path(unfinished).unlink(missing_ok=True)
    with suppress(OSError):  # not every system can sync a folder
        os.fsync(folder := os.open(path.parent, os.O_RDONLY))
        os.close(folder)


def make_folder(path: Path) -> None:
    with _explained(path, "made a folder", "Choose another with --out."):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)


def header_of(path: Path) -> Header:
    with _explained(path, "read", "Give a file that `natvocab backup` wrote."):
        _check_plain(path)
        with path.open("rb") as file:
            try:
                return decode(file)[0]
            except NatvocabError as error:
                raise type(error)(f"{path}: {error}") from None


def _check_free(path: Path, overwrite: bool) -> None:
    _check_plain(path)
    if path.is_symlink() or (path.exists() and path.stat().st_size and not _is_backup(path)):
        raise InputError(f"{path} exists, and is a link or is no backup.\nMove it, or choose another name.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists.\nChoose another name, or pass --overwrite.")


def _is_backup(path: Path) -> bool:
    with suppress(NatvocabError):
        return bool(header_of(path))
    return False


def _check_plain(path: Path) -> None:
    """A device or a pipe can be neither replaced nor read twice."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file.\nGive a file's path.")


@contextmanager
def _explained(path: Path, done: str, fix: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be {done}: {error.strerror}.\n{fix}") from None
