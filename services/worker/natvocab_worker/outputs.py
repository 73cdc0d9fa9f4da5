"""Steps' outputs, kept in Redis under the batch's id. Losing them costs only time."""

from typing import cast

from redis import Redis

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
