import errno
import pickle
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.writers.parquet import as_parquet
from natvocab.parts import Parts, Sorter, part_points, summed


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setenv("NATVOCAB_PART_POINTS", "50")


def test_stored_tables_come_back_as_they_were():
    table = pl.DataFrame(
        {
            "^a$": ["x", None, ""] * 20,
            "": [1.5, float("nan"), None] * 20,
            "*": pl.Series([None] * 60, dtype=pl.Int32),
        }
    )
    parts = Parts([table, table.clear(), table.reverse()])
    assert parts._file
    for stored, given in zip(
        pickle.loads(pickle.dumps(parts)), [table, table.clear(), table.reverse()], strict=True
    ):
        assert stored.equals(given)
        assert stored.schema == given.schema
    assert parts.read(2, ["*", "^a$"]).rows() == [(None, text) for text in ["", None, "x"] * 20]


@pytest.mark.parametrize("seed", range(12))
def test_a_sorter_keeps_each_key_whole_and_in_its_order(seed):
    random = np.random.default_rng(seed)
    keys = [str(key) if key else None for key in random.integers(0, [3, 40, 900][seed % 3], 600)]
    table = pl.DataFrame({"key": keys}).with_row_index()
    table = table.sort("key", "index") if seed % 4 == 0 else table
    parts = list(Sorter("key", table.iter_slices(int(random.integers(5, 700)))))
    assert len(parts) > 2
    assert_frame_equal(
        pl.concat(part.sort("key", maintain_order=True) for part in parts), table.sort("key", "index")
    )
    assert sum(part["key"].n_unique() for part in parts) == table["key"].n_unique()


def test_sums_do_not_depend_on_the_parts():
    table = pl.DataFrame({"key": np.arange(300) % 7, "count": np.arange(300), "first": np.arange(300)})
    each = (part.group_by("key").agg(pl.sum("count"), pl.first("first")) for part in table.iter_slices(9))
    assert_frame_equal(
        summed(each, "key", first=pl.first("first")).sort("key"),
        table.group_by("key").agg(pl.sum("count"), pl.first("first")).sort("key"),
    )


def test_a_full_disk_is_named(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(NatvocabError, match=r"(?s)No space left on device.*TMPDIR"):
        Parts(pl.DataFrame({"a": range(200)}).iter_slices(50))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named_under_parquet_too(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("wb", buffering=0))  # noqa: SIM115
    with pytest.raises(NatvocabError, match=r"(?s)No space left on device.*TMPDIR"):
        list(as_parquet([pl.DataFrame({"a": range(200)})]))


@pytest.mark.parametrize("size", ["0", "many", "-5"])
def test_a_part_size_that_is_no_count_is_refused(monkeypatch, size):
    monkeypatch.setenv("NATVOCAB_PART_POINTS", size)
    with pytest.raises(InputError, match="NATVOCAB_PART_POINTS"):
        part_points()
