"""Features on disk, by model, by the image's content and by region."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from natvocab.errors import NatvocabError

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS features (content BLOB, region BLOB, vector BLOB, UNIQUE (content, region));
"""


def default_cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "natvocab"


class FeatureCache:
    """One SQLite file for each `recipe`, which threads and processes can share."""

    def __init__(self, folder: Path, recipe: str) -> None:
        self._path = folder / f"features-{recipe}.sqlite"
        self._lock = threading.Lock()
        with self._turn():
            folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
            self._database.executescript(_SCHEMA)

    def of(self, content: bytes) -> dict[bytes, bytes]:
        """The stored vectors of one image, by region."""
        with self._turn():
            return dict(
                self._database.execute("SELECT region, vector FROM features WHERE content = ?", (content,))
            )

    def store(self, rows: Iterable[tuple[bytes, bytes, bytes]]) -> None:
        """Commit rows of content, region and vector."""
        with self._turn(), self._database:
            self._database.executemany("INSERT OR IGNORE INTO features VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.Error) as error:
            raise NatvocabError(
                f"{self._path}: the feature cache cannot be used: {error}.\n"
                "Delete the file if it is damaged, or choose another folder with --cache."
            ) from error
