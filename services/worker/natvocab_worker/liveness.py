"""Whether the worker hangs: its event loop has stood still for long, and Redis is no excuse."""

import time

from redis import Redis, RedisError

_LOOK_SECONDS = 1


class Liveness:
    """A restart does not help while Redis is away, so only the time in which Redis answers counts."""

    def __init__(self, redis: Redis, *, hung_seconds: float) -> None:
        self._redis, self._hung_seconds = redis, hung_seconds
        self.beat()

    def beat(self) -> None:
        self._last = time.monotonic()

    def is_alive(self) -> bool:
        return time.monotonic() - self._last < self._hung_seconds

    def excuse_outage(self) -> float:
        """For a thread of its own, since a probe cannot wait for a ping. Gives the seconds to rest."""
        try:
            self._redis.ping()
        except RedisError:
            self.beat()
        return _LOOK_SECONDS
