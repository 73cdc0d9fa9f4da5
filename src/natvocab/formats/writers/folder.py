"""Writing files, all or none, over nothing but what natvocab wrote and nobody has changed since."""

import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import polars as pl

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.writers import unrecorded
from natvocab.formats.writers.csv import write_csv

Content = pl.DataFrame | str | bytes
# A folder has one set of results. When they change, what is derived goes and what is lasting stays.
# What is final is not recorded, so nothing ever replaces it.
Kind = Literal["result", "derived", "lasting", "final"]

RECORD = ".natvocab-record"

_STAGING = ".natvocab-staging"
_MAIN_TABLES = ("points.csv", "objects.csv", "vocabulary.csv")
_NAMED = 20

_held: ContextVar[Path | None] = ContextVar("the locked folder", default=None)


class _Entry(NamedTuple):
    """A line of the record. Results that were found without a record are `adopted`."""

    name: str
    kind: Kind | Literal["adopted"]
    digest: str


class _Plan(NamedTuple):
    record: set[_Entry]
    outdated: set[str]


@dataclass(frozen=True)
class Output:
    """A folder to write files of one kind in.

    Earlier files that match a glob in `stale` are removed, as are earlier results by new ones.
    No file in `keep`, such as an input, is replaced or removed.
    """

    folder: Path
    kind: Kind = "derived"
    stale: Sequence[str] = ()
    keep: Collection[str | os.PathLike[str]] = ()

    def check(self, names: Iterable[str]) -> None:
        """Raise now what `write` is sure to, before the content is computed."""
        with self._explained():
            self._check_targets(names := list(names))
            if self.folder.exists():
                with locked(self.folder):
                    self._plan(dict.fromkeys(names))

    def write(self, files: Mapping[str, Content | Callable[[], Content]]) -> list[Path]:
        """Write tables as CSV and the rest as it is, and return the paths of the files that were removed.

        A function is called for its content while the files before it are being written.
        """
        with self._explained():
            self._check_targets(files)
            self.folder.mkdir(parents=True, exist_ok=True)
            with locked(self.folder), _staging(self.folder) as staging:
                with ThreadPoolExecutor(1) as writer:
                    writes = {
                        name: writer.submit(
                            _write, content() if callable(content) else content, staging / f"{name}.new"
                        )
                        for name, content in files.items()
                    }
                digests = {name: write.result() for name, write in writes.items()}
                before, outdated = self._plan(digests)
                new = {
                    _Entry(name, self.kind, digest)
                    for name, digest in digests.items()
                    if self.kind != "final"
                }
                after = new | {entry for entry in before if entry.name not in {*files, *outdated}}
                _swap_in(self.folder, staging, list(files), outdated, during=before | new, after=after)
        return [self.folder / name for name in sorted(outdated)]

    def _check_targets(self, names: Iterable[str]) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder} is a file, so files cannot be written in it.\nChoose a folder.")
        for target in (self.folder / name for name in names):
            if target.is_dir():
                raise InputError(
                    f"{target} is a folder, but a result has that name.\nMove it, or write elsewhere."
                )
            if self._is_kept(target):
                raise InputError(
                    f"{target} is an input, and would be overwritten.\n{_way_out([target], 'it')}"
                )

    def _is_kept(self, path: Path) -> bool:
        return path.exists() and any(Path(kept).exists() and path.samefile(kept) for kept in self.keep)

    def _plan(self, new: Mapping[str, str | None]) -> _Plan:
        """`new` has the digest of each file to write, where that is known. Raises if work would be lost."""
        present = {path.name for path in self.folder.iterdir()}
        listed = _read_record(self.folder) if RECORD in present else _adopt(self.folder)
        record = {entry for entry in listed if entry.name in present}
        outdated = {
            name for name in self._outdated(record, new) - new.keys() if not self._is_kept(self.folder / name)
        }
        at_stake = (self.folder / name for name in sorted({*new, *outdated}))
        if lost := [path for path in at_stake if not _is_expendable(path, record, new.get(path.name))]:
            known = {entry.name for entry in record}
            lines = [
                f"  {path}: "
                + ("changed since natvocab wrote it" if path.name in known else "not natvocab's")
                for path in lost[:_NAMED]
            ] + [f"  and {len(lost) - _NAMED:,} more"] * (len(lost) > _NAMED)
            cause = "Nothing was written, since this would replace or remove:"
            raise InputError("\n".join([cause, *lines, _way_out(lost, "them" if lost[1:] else "it")]))
        return _Plan(record, outdated)

    def _outdated(self, record: set[_Entry], new: Mapping[str, str | None]) -> set[str]:
        names = {entry.name for entry in record if any(fnmatchcase(entry.name, glob) for glob in self.stale)}
        results = {entry for entry in record if entry.kind in ("result", "adopted")}
        if self.kind != "result" or not results:
            return names
        main = {_Entry(name, "result", digest) for name in _MAIN_TABLES if (digest := new.get(name))}
        is_adopted = any(entry.kind == "adopted" for entry in results)  # so what was derived may be older
        if is_adopted or (main and main != {entry for entry in results if entry.name in _MAIN_TABLES}):
            names |= {entry.name for entry in record if entry.kind == "derived"}
        return names | {entry.name for entry in results}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise NatvocabError(
                f"{self.folder}: the files cannot be written: {error.strerror or error}. Earlier ones are "
                "unchanged.\nCheck the folder's permissions and free space, or choose another."
            ) from error


def is_foreign(path: Path) -> bool:
    """Whether the folder's record shows that natvocab did not write this."""
    return (path.parent / RECORD).exists() and all(
        entry.name != path.name for entry in _read_record(path.parent)
    )


def _way_out(paths: Sequence[Path], them: str) -> str:
    lines = [f"Move {them} out of the folder or rename {them}, and run this again; or write somewhere else."]
    if any(path.name == "review.csv" for path in paths):
        lines.append(
            "To apply the decisions in review.csv, rename it to decisions.csv, or add its rows to the file "
            "of your earlier decisions, and pass that file as --overrides."
        )
    return "\n".join(lines)


def _is_expendable(path: Path, record: set[_Entry], new_digest: str | None) -> bool:
    """Whether the path is free, or has what natvocab wrote there or is about to."""
    if not os.path.lexists(path):
        return True
    if not unrecorded.is_plain(path):
        return False
    digests = {entry.digest for entry in record if entry.name == path.name}
    if not digests and (
        unrecorded.is_report_or_model(path) or (not new_digest and unrecorded.may_be_a_plot(path))
    ):
        return True
    return _digest(path) in {*digests, new_digest}


def _digest(path: Path) -> str:
    """The size and a CRC. It has to notice edits, not forgeries, and to keep up with the disk."""
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(2**22):
            checksum = zlib.crc32(chunk, checksum)
        return f"{file.tell()}-{checksum:08x}"


def _read_record(folder: Path) -> set[_Entry]:
    path = folder / RECORD
    with suppress(msgspec.DecodeError, UnicodeError):
        if unrecorded.is_plain(path):
            return set(msgspec.json.Decoder(_Entry).decode_lines(path.read_bytes()))
    raise InputError(f"{path} is not natvocab's record of the files that it wrote.\nMove it away.")


def _adopt(folder: Path) -> set[_Entry]:
    """A record for a folder that has none. A file that shows an edit gets a digest that nothing has."""
    results, derived, edited = unrecorded.recognize(folder)
    return {
        _Entry(
            name,
            "adopted" if name in results else "derived",
            "" if name in edited else _digest(folder / name),
        )
        for name in results | derived
    }


def _write(content: Content, path: Path) -> str:
    if isinstance(content, pl.DataFrame):
        write_csv(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return _digest(path)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make writers to one folder take turns, where the system can lock a folder. The holder may ask again."""
    if sys.platform == "win32" or not folder.is_dir() or folder == _held.get():
        yield
        return
    import fcntl

    try:
        handle = os.open(folder, os.O_RDONLY)
    except PermissionError:
        raise InputError(f"{folder} cannot be opened.\nCheck its permissions, or choose another.") from None
    token = _held.set(folder)
    try:
        with suppress(OSError):  # some network file systems cannot
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        _held.reset(token)
        os.close(handle)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A scratch folder inside the target, since renames are atomic only within one file system."""
    for path in folder.glob(f"{_STAGING}*"):  # left by a run that was killed, unless it is the user's
        if re.fullmatch(f"{_STAGING}-[0-9a-f]{{32}}", path.name) or (
            path.name == _STAGING and unrecorded.is_staging(path)
        ):
            shutil.rmtree(path, ignore_errors=True)
    staging = folder / f"{_STAGING}-{uuid.uuid4().hex}"
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _swap_in(
    folder: Path,
    staging: Path,
    names: Sequence[str],
    outdated: Collection[str],
    *,
    during: set[_Entry],
    after: set[_Entry],
) -> None:
    """Rename the new files into place, and put the earlier ones back if that fails part way.

    Meanwhile the record has the digests of both, so the next run knows whatever mixture a kill leaves.
    """
    for step, record in (("during", during), ("after", after)):
        (staging / step).write_bytes(msgspec.json.Encoder().encode_lines(sorted(record)))
    touched = [*names, *outdated, RECORD]
    earlier = {name for name in touched if (folder / name).exists()}
    for name in earlier:
        try:
            (staging / f"{name}.old").hardlink_to(folder / name)
        except OSError:
            shutil.copy2(folder / name, staging / f"{name}.old")
    try:
        if during:
            (staging / "during").replace(folder / RECORD)
        for name in outdated:
            (folder / name).unlink()
        for name in names:
            (staging / f"{name}.new").replace(folder / name)
        if during:
            (staging / "after").replace(folder / RECORD)
    except BaseException:
        for name in touched:
            with suppress(OSError):
                if name in earlier:
                    (staging / f"{name}.old").replace(folder / name)
                else:
                    (folder / name).unlink()
        raise
