"""Which steps are running. A slow chain is sent again, and its copy stops here, to save the work."""

from collections.abc import Iterator
from contextlib import contextmanager

from redis import Redis

from natvocab.rpc.errors import Superseded
from natvocab.rpc.serving.queue import LEASE_SECONDS


class Claims:
    """They last while `renew` is called, so a slow worker keeps its own and a dead one soon loses them."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._held: set[str] = set()

    @contextmanager
    def holding(self, batch: str, step: str) -> Iterator[None]:
        key = f"natvocab:claim:{batch}:{step}"
        if not self._redis.set(key, b"", nx=True, ex=LEASE_SECONDS):
            raise Superseded("Another chain is running this step.")
        self._held.add(key)
        try:
            yield
        finally:
            self._held.discard(key)
            self._redis.delete(key)

    def renew(self) -> float:
        """Gives the seconds until it should be called again."""
        for key in self._held.copy():
            self._redis.expire(key, LEASE_SECONDS)
        return LEASE_SECONDS / 5
