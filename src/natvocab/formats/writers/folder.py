"""Writing files, all or none, over nothing but what natvocab wrote and nobody has changed since."""

import os
import re
import shutil
import sys
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import IO, Literal, NamedTuple

import msgspec
import polars as pl

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.writers import unrecorded
from natvocab.formats.writers.csv import write_csv

# A path is written as a symbolic link to it. An iterator has a table's parts, or a file's bytes, in order.
Content = pl.DataFrame | str | bytes | Path | Iterator[pl.DataFrame] | Iterator[bytes]
Files = dict[str, Content | Callable[[], Content]]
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
    """A folder to write files of one kind in. A name such as `labels/a.txt` is a file in a subfolder.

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
                digests = _stage(files, staging)
                before, outdated = self._plan(digests)
                new = {
                    _Entry(name, self.kind, digest)
                    for name, digest in digests.items()
                    if self.kind != "final"
                }
                replaced = {*files, *outdated}
                after = new | {entry for entry in before if entry.name not in replaced}
                _swap_in(self.folder, staging, list(files), outdated, during=before | new, after=after)
        return [self.folder / name for name in sorted(outdated)]

    def _check_targets(self, names: Collection[str]) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder} is a file, so files cannot be written in it.\nChoose a folder.")
        for subfolder in (self.folder / name for name in _subfolders(names)):
            if subfolder.is_symlink() or subfolder.is_file():
                raise InputError(
                    f"{subfolder} is a file or a link, but results go in a folder of that name.\n"
                    "Move it, or write elsewhere."
                )
        for target in (self.folder / name for name in sorted(_present(self.folder, names))):
            if target.is_dir():
                raise InputError(
                    f"{target} is a folder, but a result has that name.\nMove it, or write elsewhere."
                )
            if self._is_kept(target):
                raise InputError(
                    f"{target} is an input, and would be overwritten.\n{_way_out([target.name], 'it')}"
                )

    def _is_kept(self, path: Path) -> bool:
        return bool(self._kept) and _identity(path) in self._kept

    @cached_property
    def _kept(self) -> set[tuple[int, int] | None]:
        return set(map(_identity, self.keep)) - {None}

    def _plan(self, new: Mapping[str, str | None]) -> _Plan:
        """`new` has the digest of each file to write, where that is known. Raises if work would be lost."""
        listed = _read_record(self.folder) if os.path.lexists(self.folder / RECORD) else _adopt(self.folder)
        present = _present(self.folder, {*new, *(entry.name for entry in listed if entry.name[:1] != "/")})
        record = {entry for entry in listed if entry.name in present}
        outdated = {
            name for name in self._outdated(record, new) - new.keys() if not self._is_kept(self.folder / name)
        }
        known = defaultdict[str, set[str]](set)
        for entry in record:
            known[entry.name].add(entry.digest)
        at_stake = sorted({*new, *outdated} & present)
        if lost := [
            one for one in at_stake if not _is_expendable(self.folder / one, known[one], new.get(one))
        ]:
            lines = [
                f"  {self.folder / name}: "
                + ("changed since natvocab wrote it" if known[name] else "not natvocab's")
                for name in lost[:_NAMED]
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


def is_as_written(path: Path, file: IO[bytes]) -> bool:
    """Whether the folder's record shows that natvocab wrote just what this open file holds."""
    record = _read_record(path.parent) if (path.parent / RECORD).exists() else ()
    digests = {entry.digest for entry in record if entry.name == path.name}
    return len(digests) == 1 and _file_digest(file) in digests


def _way_out(names: Sequence[str], them: str) -> str:
    lines = [f"Move {them} out of the folder or rename {them}, and run this again; or write somewhere else."]
    if "review.csv" in names:
        lines.append(
            "To apply the decisions in review.csv, rename it to decisions.csv, or add its rows to the file "
            "of your earlier decisions, and pass that file as --overrides."
        )
    return "\n".join(lines)


def _subfolders(names: Iterable[str]) -> list[str]:
    """Every folder on the way to these files, each after the one that holds it."""
    inner = {name.rpartition("/")[0] for name in names} - {""}
    return sorted({name[: end.start()] for name in inner for end in re.finditer("/|$", name)})


def _present(folder: Path, names: Collection[str]) -> set[str]:
    """Those of the names that are taken in the folder itself, and not by way of a link or of `..`."""
    inside = {""}
    for name in _subfolders(names):
        above, _, own = name.rpartition("/")
        path = folder / name
        if above in inside and own not in ("", "..") and path.is_dir() and not path.is_symlink():
            inside.add(name)
    return {
        name for name in names if name.rpartition("/")[0] in inside and os.path.lexists(f"{folder}/{name}")
    }


def _identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    with suppress(OSError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None


def _is_expendable(path: Path, digests: set[str], new_digest: str | None) -> bool:
    """Whether the path has what natvocab wrote there, or is about to."""
    if path.is_symlink():
        return _link_digest(path.readlink()) in {*digests, new_digest}
    if not path.is_file():
        return False
    if not digests and (
        unrecorded.is_report_or_model(path) or (not new_digest and unrecorded.may_be_a_plot(path))
    ):
        return True
    return _digest(path) in {*digests, new_digest}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return _file_digest(file)


def _file_digest(file: IO[bytes]) -> str:
    return _digest_of(iter(lambda: file.read(2**20), b""))


def _digest_of(chunks: Iterable[bytes]) -> str:
    """The size and a CRC. It has to notice edits, not forgeries, and to keep up with the disk."""
    size = checksum = 0
    for chunk in chunks:
        size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return f"{size}-{checksum:08x}"


def _link_digest(target: Path) -> str:
    return f"link-{_digest_of([os.fsencode(target)])}"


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


def _stage(files: Mapping[str, Content | Callable[[], Content]], staging: Path) -> dict[str, str]:
    """Write the drafts, and return their digests. Tables are written in a second thread."""
    for name in _subfolders(files):
        Path(_draft(staging, name, "new")).mkdir()
    digests, tables = {}, {}
    with ThreadPoolExecutor(1) as writer:
        for name, given in files.items():
            content, path = given() if callable(given) else given, _draft(staging, name, "new")
            if isinstance(content, bytes | str):
                data = content.encode() if isinstance(content, str) else content
                with open(path, "xb") as file:  # noqa: PTH123  (a Path costs as much as a label file)
                    file.write(data)
                digests[name] = _digest_of([data])
            elif isinstance(content, Path):
                os.symlink(content, path)  # noqa: PTH211
                digests[name] = _link_digest(content)
            else:
                tables[name] = _write_in_turn(content, Path(path), writer)
    return digests | {name: write.result() for name, write in tables.items()}


def _draft(staging: Path, name: str, age: Literal["new", "old"]) -> str:
    top, slash, rest = name.partition("/")
    return f"{staging}/{top}.{age}{slash}{rest}"


def _write_in_turn(
    content: pl.DataFrame | Iterator[pl.DataFrame] | Iterator[bytes], path: Path, writer: ThreadPoolExecutor
) -> Future[str]:
    """Each piece is made while the one before it is written, and no sooner. Gives the digest."""
    path.touch(exist_ok=False)
    writes: list[Future[None]] = []
    for piece in [content] if isinstance(content, pl.DataFrame) else content:
        if writes:
            writes[-1].result()
        writes.append(writer.submit(_append, piece, path, is_first=not writes))
        del piece

    def digest() -> str:
        for write in writes:
            write.result()
        return _digest(path)

    return writer.submit(digest)


def _append(piece: pl.DataFrame | bytes, path: Path, *, is_first: bool) -> None:
    with path.open("ab") as file:
        if isinstance(piece, bytes):
            file.write(piece)
        else:
            write_csv(piece, file, header=is_first)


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
    earlier = _present(folder, touched)
    for name in _subfolders(earlier):
        Path(_draft(staging, name, "old")).mkdir()
    for name in earlier:
        try:
            os.link(folder / name, _draft(staging, name, "old"), follow_symlinks=False)
        except (OSError, NotImplementedError):
            shutil.copy2(folder / name, _draft(staging, name, "old"), follow_symlinks=False)
    # A subfolder that is not there yet goes in whole.
    added = {name for name in _subfolders(names) if not (folder / name).exists()}
    moves = [name for name in (*sorted(added), *names) if name.rpartition("/")[0] not in added]
    try:
        if during:
            (staging / "during").replace(folder / RECORD)
        for name in outdated:
            (folder / name).unlink()
        for name in moves:
            Path(_draft(staging, name, "new")).replace(folder / name)
        if during:
            (staging / "after").replace(folder / RECORD)
    except BaseException:
        for name in touched:
            with suppress(OSError):
                if name in earlier:
                    Path(_draft(staging, name, "old")).replace(folder / name)
                else:
                    (folder / name).unlink()
        raise
    finally:
        for name in reversed(_subfolders(touched)):
            with suppress(OSError):  # unless it is empty
                (folder / name).rmdir()
