"""Replacing a folder's results without ever leaving a partial file."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.writers.csv import write_csv

Content = pl.DataFrame | str | bytes

_STAGING = ".natvocab-staging"


def write_folder(
    folder: str | os.PathLike[str],
    files: Mapping[str, Content | Callable[[], Content]],
    *,
    stale: Sequence[str] = (),
    keep: Iterable[str | os.PathLike[str]] = (),
) -> None:
    """Write tables as CSV and the rest as it is. No earlier file changes until every new one is whole.

    A function is called for its content while the files before it are being written.
    Earlier files that match a glob in `stale` are removed; `#` there stands for a number, so that
    `vocabulary-#.csv` spares a user's `vocabulary-80-edited.csv`. No file in `keep` is replaced or removed.
    """
    folder = Path(folder)
    try:
        inputs = [path for path in map(Path, keep) if path.exists()]
        _check_targets(folder, files, inputs)
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder), _staging(folder) as staging:
            with ThreadPoolExecutor(1) as writer:
                writes = [
                    writer.submit(
                        _write, content() if callable(content) else content, staging / f"{name}.new"
                    )
                    for name, content in files.items()
                ]
            for write in writes:
                write.result()
            outdated = {path.name for path in _matching(folder, stale) if not _among(path, inputs)}
            _swap_in(folder, staging, list(files), outdated - files.keys())
    except OSError as error:
        raise NatvocabError(
            f"{folder}: the results cannot be written: {error.strerror or error}. Earlier results are "
            "unchanged. Check the folder's permissions and free space, or choose another with --out."
        ) from error


def _write(content: Content, path: Path) -> None:
    if isinstance(content, pl.DataFrame):
        write_csv(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def _matching(folder: Path, globs: Sequence[str]) -> Iterator[Path]:
    for path in folder.iterdir():
        names = (path.name, re.sub("[0-9]+", "#", path.name))
        if any(fnmatchcase(name, glob) for name in names for glob in globs) and path.is_file():
            yield path


def _check_targets(folder: Path, names: Iterable[str], inputs: Sequence[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the results need a folder. Choose another with --out.")
    for target in (folder / name for name in names):
        if target.is_dir():
            raise InputError(f"{target} is a folder, but a result has that name. Move it, or change --out.")
        if _among(target, inputs):
            raise InputError(
                f"{target} is an input, and would be overwritten. Choose another folder with --out."
            )


def _among(path: Path, others: Sequence[Path]) -> bool:
    return path.exists() and any(map(path.samefile, others))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Make writers to one folder take turns, where the system can lock a folder."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems cannot
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A scratch folder inside the target, since renames are atomic only within one file system."""
    staging = folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _swap_in(folder: Path, staging: Path, names: Sequence[str], outdated: Iterable[str]) -> None:
    """Rename the new files into place, and put the earlier ones back if that fails part way."""
    earlier = {name for name in (*names, *outdated) if (folder / name).exists()}
    for name in earlier:
        try:
            (staging / f"{name}.old").hardlink_to(folder / name)
        except OSError:
            shutil.copy2(folder / name, staging / f"{name}.old")
    try:
        for name in names:
            (staging / f"{name}.new").replace(folder / name)
        for name in outdated:
            (folder / name).unlink()
    except BaseException:
        for name in {*names, *outdated}:
            with suppress(OSError):
                if name in earlier:
                    (staging / f"{name}.old").replace(folder / name)
                else:
                    (folder / name).unlink()
        raise
