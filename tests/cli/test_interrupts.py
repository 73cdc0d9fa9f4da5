"""Ctrl-C at any moment, on the real command."""

import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest

from benchmarks.rigs.servers import NATVOCAB, differing_files, natvocab
from tests.services.conftest import stateless  # noqa: F401
from tests.services.rig import Rig

CLICKS = Path(__file__).parents[2] / "examples" / "clicks.csv"


def start(*arguments):
    """Python's own start, which no program can guard, is over when this returns."""
    code = "from natvocab.__main__ import run; print(flush=True); run()"
    process = subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    process.stdout.readline()
    return process


@pytest.fixture(scope="module")
def server(tmp_path_factory, stateless):  # noqa: F811
    with Rig(str(tmp_path_factory.mktemp("server") / "natvocab.db"), stateless) as rig:
        natvocab("send", CLICKS, "--server", rig.server)
        rig.settle()
        yield rig.server


@pytest.mark.parametrize("command", ["build", "export"])
@pytest.mark.slow
def test_ctrl_c_stops_a_command_quietly_and_leaves_all_of_its_files_or_none(command, server, tmp_path):
    arguments = [command, CLICKS] if command == "build" else [command, "--server", server]
    natvocab(*arguments, "--out", tmp_path / "warm")
    began = time.monotonic()
    natvocab(*arguments, "--out", tmp_path / "whole")
    step = (time.monotonic() - began) / 12

    for steps in count(1):
        process = start(*arguments, "--out", out := tmp_path / str(steps))
        time.sleep(steps * step)
        if process.poll() is not None:
            break
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)

        assert errors.strip() in ("", "Aborted!")
        if process.returncode == 0 or any(out.glob("*")):  # it had as good as finished
            assert differing_files(out, tmp_path / "whole") == []
        assert process.returncode in (0, -signal.SIGINT)
    assert steps > 1


@pytest.mark.parametrize(
    "library",
    [
        "try: signal.raise_signal(signal.SIGINT)\nexcept BaseException: pass",
        "try: signal.raise_signal(signal.SIGINT)\nexcept BaseException: raise SystemError",
        "class Finalized:\n  def __del__(self): signal.raise_signal(signal.SIGINT)\nFinalized()",
    ],
    ids=["swallowed", "replaced", "in a finalizer"],
)
def test_an_interrupt_that_a_library_loses_still_stops_the_command_after_its_cleanup(library):
    code = f"""
import signal, time, natvocab.cli, natvocab.__main__
def main(**_):
    try:
        exec({library!r})
        time.sleep(30)
    finally:
        time.sleep(0.2)
        print("cleaned")
natvocab.cli.main = main
natvocab.__main__.run()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=20)

    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGINT, "cleaned\n", "")


@pytest.mark.slow
def test_ctrl_c_is_the_ordinary_end_of_watch(server):
    with subprocess.Popen([*NATVOCAB, "watch", "--server", server], stdout=subprocess.PIPE) as process:
        assert b"points" in process.stdout.readline()
        process.send_signal(signal.SIGINT)

        assert process.wait(60) == 0
