"""Backup files on the client's disk."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc import backup_file
from natvocab.rpc.messages.parts import PART_BYTES
from natvocab.v1.backups_pb2 import BackupResponse, RestoreRequest


def save(responses: Iterable[BackupResponse], path: Path, *, overwrite: bool) -> None:
    """The file appears whole and on disk or not at all, and only its owner can read it."""
    with _explained(path, "written", "Check the folder, its permissions and its free space."):
        _check_free(path, overwrite)
        handle, unfinished = tempfile.mkstemp(dir=path.parent, prefix=".natvocab-", suffix=".part")
        try:
            with os.fdopen(handle, "wb") as file:
                file.writelines(response.data for response in responses)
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


def header_of(path: Path) -> backup_file.Header:
    with _explained(path, "read", "Give a file that `natvocab backup` wrote."):
        _check_plain(path)
        with path.open("rb") as file:
            try:
                return backup_file.decode(file)[0]
            except NatvocabError as error:
                raise type(error)(f"{path}: {error}") from None


def restore_requests(path: Path, first: RestoreRequest) -> Iterator[RestoreRequest]:
    yield first
    with path.open("rb") as file:
        for data in iter(partial(file.read, PART_BYTES // 4), b""):
            yield RestoreRequest(data=data)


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
