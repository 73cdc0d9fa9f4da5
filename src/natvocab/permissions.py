"""Keeping natvocab's own files from other users. Their folder may be the user's, and is left as it is."""

import os
from contextlib import suppress
from pathlib import Path

from natvocab.errors import InputError

_GROUP_AND_OTHERS = 0o077


def make_private(path: Path, *, create: bool = False) -> None:
    """Leave a file to its owner alone. If it cannot be created, whoever opens it next will say why."""
    if create:
        with suppress(OSError):
            path.touch(mode=0o600, exist_ok=False)
    try:
        if os.path.isfile(path) and (mode := path.stat().st_mode) & _GROUP_AND_OTHERS:  # noqa: PTH113
            path.chmod(mode & 0o700)
    except FileNotFoundError:
        pass  # another process has just removed it
    except OSError as error:
        raise InputError(
            f"Other users can read {path}, and that cannot be changed: {error.strerror}.\n"
            "Run natvocab as the file's owner, or give the file to this user with chown."
        ) from None


def make_sqlite_private(path: str | Path) -> None:
    """Before the file is opened, since SQLite gives the files that it adds the same mode."""
    real = os.path.realpath(path)
    for suffix in ("", "-wal", "-shm"):
        make_private(Path(real + suffix), create=not suffix)
