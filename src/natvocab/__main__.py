"""The command as a process. It imports almost nothing before Ctrl-C is taken care of."""

import signal
import sys
import time
from contextlib import suppress
from types import FrameType

_AGAIN_SECONDS, _CLEANUP_SECONDS = 0.002, 5
_UNINTERRUPTIBLE = (
    # Native code calls these without expecting an exception, and would crash.
    "importlib._bootstrap", "_frozen_importlib", "llvmlite", "numba.core.serialize", "namedtuple_", "polars",
    # These set up and clean up, and would leave scratch files or a writing thread behind.
    "contextlib", "concurrent.futures.thread",
)  # fmt: skip


class _Interrupt:
    """Raises KeyboardInterrupt where that is safe, and again until the end, since libraries lose it."""

    def __init__(self) -> None:
        self.deadline = 0.0

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not self.deadline:
            self.deadline = time.monotonic() + _CLEANUP_SECONDS
            sys.unraisablehook = lambda _: None
            signal.signal(signal.SIGALRM, self)
            signal.setitimer(signal.ITIMER_REAL, _AGAIN_SECONDS, _AGAIN_SECONDS)
        if time.monotonic() > self.deadline:
            _end_as_interrupted()
        if frame is None or frame.f_globals is globals() or sys.exception():  # it is ending, or cleaning up
            return
        while frame:
            if frame.f_globals.get("__name__", "").startswith(_UNINTERRUPTIBLE):
                return
            frame = frame.f_back
        raise KeyboardInterrupt


def _end_as_interrupted() -> None:
    """By the signal, so that a shell's loop stops too, and Python is not torn down under running threads."""
    with suppress(Exception):
        sys.stdout.flush()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)


def run() -> None:
    interrupt = _Interrupt()
    # A background job ignores Ctrl-C, and Windows has no timer signal.
    if is_handled := signal.getsignal(signal.SIGINT) != signal.SIG_IGN and sys.platform != "win32":
        signal.signal(signal.SIGINT, interrupt)
    try:
        from natvocab.cli import main

        main(prog_name="natvocab")
    except SystemExit as ending:
        if not ending.code and isinstance(ending.__context__, KeyboardInterrupt):  # it runs until Ctrl-C
            signal.setitimer(signal.ITIMER_REAL, 0)
            interrupt.deadline = 0
        raise
    finally:
        if is_handled:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        if interrupt.deadline:
            _end_as_interrupted()


if __name__ == "__main__":
    run()
