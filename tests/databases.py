"""Opening a test's database."""

from contextlib import closing
from functools import cache
from pathlib import Path

from benchmarks.rigs.servers import scratch_folder
from natvocab_vocab.store.sql.database import Database


def opened(location):
    """A new SQLite file starts as a copy of a migrated one, which takes a tenth of the time."""
    if "://" not in location and not (file := Path(location)).exists():
        file.write_bytes(_migrated())
    return closing(Database(location))


@cache
def _migrated():
    with scratch_folder() as folder:
        Database(str(file := folder / "natvocab.db")).close()
        return file.read_bytes()
