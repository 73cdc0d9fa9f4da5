"""Whether the worker hangs: its event loop has stood still for long, and Redis is no excuse."""

import threading
import time

from redis import Redis, RedisError

_LOOK_SECONDS = 1


class Liveness:
    """A restart does not help while Redis is away, so only the time in which Redis answers counts."""

    def __init__(self, redis: Redis, *, hung_seconds: float) -> None:
        self._redis, self._hung_seconds = redis, hung_seconds
        self._closed = threading.Event()
        self.beat()
        # A probe cannot wait for a ping that goes unanswered.
        threading.Thread(target=self._excuse_outages, name="liveness", daemon=True).start()

    def beat(self) -> None:
        self._last = time.monotonic()

    def is_alive(self) -> bool:
        return time.monotonic() - self._last < self._hung_seconds

    def close(self) -> None:
        self._closed.set()

    def _excuse_outages(self) -> None:
        while not self._closed.wait(_LOOK_SECONDS):
            try:
                self._redis.ping()
            except RedisError:
                self.beat()
