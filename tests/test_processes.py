import os
import time
from functools import partial

import numpy as np
import polars as pl
import pytest

import natvocab
from natvocab import normalize as normalizing
from natvocab import processes
from natvocab.processes import in_processes
from natvocab.settings import Settings


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 2)
    monkeypatch.setattr(processes, "_PATIENCE_SECONDS", 60)


class Shared:
    """Work that its first process holds back until another has taken a part."""

    def __init__(self, start, taken, first, *, crashes=False):
        self.work, self.taken, self.is_first, self.crashes = start(), taken, os.getpid() == first, crashes

    def __call__(self, part):
        if not self.is_first:
            self.taken.write_text(str(os.getpid()))
            if self.crashes:
                os._exit(1)
        deadline = time.monotonic() + 120
        while not self.taken.exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return self.work(part)


def shared(start, parts, taken, **options):
    return in_processes(partial(Shared, start, taken, os.getpid(), **options), parts, most=2)


@pytest.mark.parametrize("crashes", [False, True])
def test_every_part_is_done_in_order_and_no_process_is_left(tmp_path, crashes):
    found = shared(partial(partial, pow, 2), range(9), tmp_path / "taken", crashes=crashes)

    assert found == [2**power for power in range(9)]
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "taken").read_text()), 0)


def test_an_error_is_raised_as_it_would_be_in_one_process(tmp_path):
    with pytest.raises(ValueError, match="invalid literal"):
        shared(partial(partial, int), ["1", "two"], tmp_path / "taken")


def test_without_a_python_to_start_this_process_does_it_all(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.executable", str(tmp_path / "missing"))

    assert in_processes(partial(partial, int), ["1", "2"], most=2) == [1, 2]


def test_strings_read_in_two_processes_are_read_as_in_one(monkeypatch, tmp_path):
    ontology = natvocab.load_ontology(
        pl.DataFrame({"entity": ["x:1"], "name": ["zorb"], "parent": ["n00021939"]})
    )
    texts = ["zorb", "Zorb", "doog", "big dogs", "", "perro", "red zorb", "bow (ship)", "n02084071"] * 2
    languages = ["es" if text == "perro" else "en" for text in texts]
    alone = normalizing.normalize(texts, ontology, Settings(), languages)
    monkeypatch.setattr(normalizing, "_AT_ONCE", 9)
    monkeypatch.setattr(
        normalizing, "in_processes", lambda start, parts, most: shared(start, parts, tmp_path / "taken")
    )

    together = normalizing.normalize(texts, ontology, Settings(), languages)

    assert (together.phrase, together.head, together.modifiers) == (alone.phrase, alone.head, alone.modifiers)
    for ours, theirs in zip(together.candidates, alone.candidates, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
