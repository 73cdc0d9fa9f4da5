"""Limits on how often a caller may ask, and on how much of a server one dataset may hold at once."""

import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from natvocab.rpc.errors import Busy, RateLimited

_BURST_SECONDS = 2
_MOST_KEYS = 10_000


class RateLimiter:
    """Token buckets: `rate` a second a key, and two seconds' worth at once. A rate of 0 is no limit."""

    def __init__(self, rate: float, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate, self._clock = rate, clock
        self._burst = max(1, rate * _BURST_SECONDS)
        self._full_at: OrderedDict[str, float] = OrderedDict()
        self._lock = threading.RLock()

    def take(self, key: str) -> None:
        """Spend one, or raise RateLimited."""
        with self._lock:
            if seconds := self.wait(key):
                raise RateLimited(
                    f"This is over the limit of {self._rate:g} a second.\nSlow down, or send more at once.",
                    retry_after=seconds,
                )
            self.spend(key)

    def wait(self, key: str) -> float:
        """The seconds until there is one to spend."""
        if not self._rate:
            return 0
        return max(self._owed(key) - (self._burst - 1) / self._rate, 0)

    def spend(self, key: str) -> None:
        if not self._rate:
            return
        with self._lock:
            self._full_at[key] = self._owed(key) + self._clock() + 1 / self._rate
            self._full_at.move_to_end(key)
            if len(self._full_at) > _MOST_KEYS:
                self._full_at.popitem(last=False)

    def _owed(self, key: str) -> float:
        return max(self._full_at.get(key, 0) - self._clock(), 0)


class Quota:
    """Allows `total` of something at once, but only `each` to one dataset. `of` names it in the refusal."""

    def __init__(self, of: str, *, each: int, total: int) -> None:
        self._of, self._each, self._total = of, each, total
        self._taken: Counter[str | None] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def taken(self, dataset: str | None, amount: int = 1) -> Iterator[None]:
        with self._lock:
            if self._taken[dataset] + amount > self._each or self._taken.total() + amount > self._total:
                raise Busy(
                    f"The server has too many {self._of}: it takes {self._each:,} of a dataset, "
                    f"and {self._total:,} in all.\nTry again shortly."
                )
            self._taken[dataset] += amount
        try:
            yield
        finally:
            with self._lock:
                self._taken -= Counter({dataset: amount})
