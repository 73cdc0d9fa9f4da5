"""Work that goes on in the background for as long as a process runs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kombu.exceptions import OperationalError
from redis import RedisError

from natvocab.errors import NatvocabError

_REST_AFTER_FAILURE_SECONDS = 1.0


@contextmanager
def repeating(name: str, step: Callable[[], float], wake: threading.Event | None = None) -> Iterator[None]:
    """Call `step` again and again on a thread. It gives the seconds to rest, which `wake` cuts short."""
    log, stopping, woken = logging.getLogger(f"natvocab.{name}"), threading.Event(), wake or threading.Event()

    def run() -> None:
        while not stopping.is_set():
            try:
                woken.wait(step())
                woken.clear()
                continue
            except (NatvocabError, OperationalError, RedisError) as error:
                log.warning("Cannot go on for now", extra={"cause": str(error)})
            except Exception:
                log.exception("Failed")
            stopping.wait(_REST_AFTER_FAILURE_SECONDS)

    thread = threading.Thread(target=run, name=name)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        woken.set()
        thread.join()
