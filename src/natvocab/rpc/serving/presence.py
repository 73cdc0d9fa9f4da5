"""Which parts of the suite are down. Workers vouch in Redis for themselves and for the services they call."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from redis import Redis, RedisError

from natvocab.rpc.serving.repeating import repeating

REDIS, WORKER = "redis", "worker"
STAGES = ("normalizer", "clusterer", "disambiguator")
# How long a part may take to answer. Its key lasts longer, so that a part that is only slow is not named.
ANSWER_SECONDS = 3
_KEY_SECONDS, _LOOK_SECONDS = 5, 1
_MISSES = 3  # looks in a row, since every key is gone for a moment when Redis has restarted


def vouching(redis: Redis, part: str, is_up: Callable[[], object]) -> AbstractContextManager[None]:
    def vouch() -> float:
        if is_up():
            redis.set(_key(part), b"", ex=_KEY_SECONDS)
        return _LOOK_SECONDS

    return repeating("presence", vouch)


class Presence:
    """`down` has each part of which no replica answers, while `watching`."""

    def __init__(self) -> None:
        self.down: Sequence[str] = ()
        self._misses = Counter[str]()

    def watching(self, redis: Redis) -> AbstractContextManager[None]:
        def look() -> float:
            self._misses = Counter({part: self._misses[part] + 1 for part in _missing(redis)})
            self.down = [part for part, misses in self._misses.items() if misses >= _MISSES]
            return _LOOK_SECONDS

        return repeating("presence", look)


def _missing(redis: Redis) -> list[str]:
    """Without Redis nothing is known of the workers, and without a worker nothing of the stages."""
    try:
        missing = [part for part in (WORKER, *STAGES) if not redis.exists(_key(part))]
    except RedisError:
        return [REDIS]
    return [WORKER] if WORKER in missing else missing


def _key(part: str) -> str:
    return f"natvocab:up:{part}"
