"""Features on disk, by model, by the image's content and by region."""

import os
import sqlite3
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from natvocab.errors import NatvocabError
from natvocab.permissions import make_sqlite_private
from natvocab.vision.patches import Region

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS patches (content BLOB, regions BLOB, vectors BLOB);
CREATE INDEX IF NOT EXISTS patches_by_content ON patches (content);
"""
_REGION = struct.Struct("<5d")


def default_cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "natvocab"


class FeatureCache:
    """One SQLite file, which threads and processes can share, for each `signature` of weights and patches."""

    def __init__(self, folder: Path, signature: str) -> None:
        self._path = folder / f"features-{signature}.sqlite"
        self._lock = threading.Lock()
        with self._locked():
            folder.mkdir(parents=True, exist_ok=True)
            make_sqlite_private(self._path)
            self._database = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
            self._database.executescript(_SCHEMA)

    def of(self, content: bytes) -> dict[Region, NDArray[np.float16]]:
        """The stored vectors of one image."""
        query = "SELECT regions, vectors FROM patches WHERE content = ?"
        with self._locked():
            rows = self._database.execute(query, (content,)).fetchall()
        found: dict[Region, NDArray[np.float16]] = {}
        for packed_regions, packed_vectors in rows:
            regions = list(_REGION.iter_unpack(packed_regions))
            found.update(
                zip(regions, np.frombuffer(packed_vectors, "<f2").reshape(len(regions), -1), strict=True)
            )
        return found

    def store(self, keys: Sequence[tuple[bytes, Region]], vectors: NDArray[np.float16]) -> None:
        """Commit a batch. An image's patches share a row, since a row for each would hold a GPU back."""
        rows, first = [], 0
        for content, group in groupby(keys, itemgetter(0)):
            regions = [_REGION.pack(*region) for _, region in group]
            rows.append(
                (content, b"".join(regions), vectors[first : first + len(regions)].astype("<f2").tobytes())
            )
            first += len(regions)
        with self._locked(), self._database:
            self._database.executemany("INSERT INTO patches VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.Error) as error:
            raise NatvocabError(
                f"{self._path}: the feature cache cannot be used: {error}.\n"
                "Delete the file if it is damaged, or choose another folder with --cache."
            ) from error
