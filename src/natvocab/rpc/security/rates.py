"""Token buckets."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from natvocab.rpc.errors import RateLimited

_BURST_SECONDS = 2
_MOST_KEYS = 10_000


class RateLimiter:
    """`rate` a second for each key, and two seconds' worth at once. A rate of 0 is no limit."""

    def __init__(self, rate: float, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate, self._clock = rate, clock
        self._burst = max(1, rate * _BURST_SECONDS)
        self._full_at: OrderedDict[str, float] = OrderedDict()
        self._lock = threading.Lock()

    def check(self, key: str) -> None:
        """Raise RateLimited if `take` would."""
        with self._lock:
            self._after_one_more(key)

    def take(self, key: str) -> None:
        with self._lock:
            self._full_at[key] = self._after_one_more(key)
            self._full_at.move_to_end(key)
            if len(self._full_at) > _MOST_KEYS:
                self._full_at.popitem(last=False)

    def _after_one_more(self, key: str) -> float:
        now = self._clock()
        if not self._rate:
            return now
        owed = max(self._full_at.get(key, now) - now, 0)
        if (wait := owed - (self._burst - 1) / self._rate) > 1e-9:
            raise RateLimited(
                f"This is over the limit of {self._rate:g} a second.\nSlow down, or send more in each call.",
                retry_after=wait,
            )
        return now + owed + 1 / self._rate
