"""Steps' outputs, kept in Redis under the batch's id. Losing them costs only time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from redis import Redis

from natvocab.rpc.errors import Superseded
from natvocab.rpc.queue import LEASE_SECONDS

_KEPT_SECONDS = 600


class Outputs:
    def __init__(self, redis: Redis, batch: str) -> None:
        self._redis, self._key = redis, f"natvocab:batch:{batch}"

    def has(self, step: str) -> bool:
        return bool(self._redis.hexists(self._key, step))

    def get(self, step: str) -> bytes | None:
        return cast(bytes | None, self._redis.hget(self._key, step))

    def put(self, step: str, output: bytes) -> None:
        together = self._redis.pipeline()
        together.hset(self._key, step, output)
        together.expire(self._key, _KEPT_SECONDS)
        together.execute()

    def clear(self) -> None:
        self._redis.delete(self._key)

    @contextmanager
    def claim(self, step: str) -> Iterator[None]:
        """A slow chain is sent again while it still runs. The copy stops here, to save the work."""
        key = f"{self._key}:{step}"
        if not self._redis.set(key, b"", nx=True, ex=LEASE_SECONDS):
            raise Superseded("Another chain is running this step.")
        try:
            yield
        finally:
            self._redis.delete(key)
