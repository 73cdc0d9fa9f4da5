"""Running plain Python on every core, where threads would only take turns.

`multiprocessing` would either fork a process whose threads hold locks, or run the user's script again.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread
from typing import TypeVar

import polars as pl

Part = TypeVar("Part")
T = TypeVar("T")

_MOST_PROCESSES = 8  # each holds the lexicon, in about 0.4 GB
_PATIENCE_SECONDS = 2  # for a helper's last part, which is otherwise done here
_SERVE = "from natvocab.processes import serve; serve()"


def in_processes(start: Callable[[], Callable[[Part], T]], parts: Sequence[Part], *, most: int) -> list[T]:
    """`[work(part) for part in parts]`, in at most so many processes, each with its own `work = start()`.

    This process is one of them, and does whatever another fails to, so errors are raised as without them.
    """
    waiting = deque(range(len(parts)))
    done: dict[int, T] = {}

    def take() -> Iterator[int]:
        with suppress(IndexError):
            while True:
                yield waiting.popleft()

    def feed(ask: Callable[[bytes], T]) -> None:
        with suppress(Exception):
            ask(pickled_start)
            for place in take():
                done[place] = ask(pickle.dumps(parts[place]))

    # A frozen program's executable is not Python.
    is_python = sys.executable and not getattr(sys, "frozen", False)
    others = min(most, pl.thread_pool_size(), _MOST_PROCESSES) - 1 if is_python else 0
    pickled_start = pickle.dumps(start) if others > 0 else b""
    with ExitStack() as helpers:
        feeders: list[Thread] = []
        with suppress(OSError):
            while len(feeders) < others:
                feeders.append(helpers.enter_context(_helper(feed)))
        work = start()
        for place in take():
            done[place] = work(parts[place])
        for feeder in feeders:
            if len(done) < len(parts):
                feeder.join(_PATIENCE_SECONDS)
    return [done[place] if place in done else work(part) for place, part in enumerate(parts)]


@contextmanager
def _helper(feed: Callable[[Callable[[bytes], T]], None]) -> Iterator[Thread]:
    """Another process, and the thread in which `feed` asks things of it."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _SERVE],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "POLARS_MAX_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )

    def ask(question: bytes) -> T:
        assert process.stdin and process.stdout
        process.stdin.write(question)
        process.stdin.flush()
        answer: T = pickle.load(process.stdout)
        return answer

    feeder = Thread(target=feed, args=(ask,), daemon=True)
    feeder.start()
    try:
        yield feeder
    finally:
        process.kill()
        feeder.join()
        with suppress(OSError), process:  # closes the pipes, which may hold what it never read
            pass


def serve() -> None:
    """A helper's life. It ends with its input, so it cannot outlive the process that started it."""
    questions, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    work, answer = pickle.load(questions)(), None
    gc.freeze()
    gc.set_threshold(100_000)
    while True:
        answers.write(pickle.dumps(answer))
        answers.flush()
        answer = work(pickle.load(questions))
