"""How far a long step is. The work says so here, and a command's progress bar listens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_listener: ContextVar[Callable[[float], object] | None] = ContextVar("who hears of progress", default=None)


@contextmanager
def listening(listener: Callable[[float], object]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(share: float) -> None:
    """Say how much of the present pass over the data is done, from 0 to 1."""
    if listener := _listener.get():
        listener(share)


def reported(items: Iterable[T], count: int) -> Iterator[T]:
    """The items, with progress reported before each if there are several."""
    done = 0
    for item in items:
        if count > 1:
            report(done / count)
        yield item
        del item  # before the next one is read
        done += 1  # noqa: SIM113  (enumerate would hold on to the item)
