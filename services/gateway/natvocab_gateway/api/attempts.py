"""Rate limits for links and webhooks, like those that `Authenticator` keeps for tokens."""

from collections.abc import Iterator
from contextlib import contextmanager

from natvocab.rpc.errors import NotFound, Unauthenticated
from natvocab.rpc.security.authentication import FAILURES_PER_SECOND, hiding_the_cause
from natvocab.rpc.security.limits import RateLimiter
from natvocab.rpc.security.settings import Security


class Attempts:
    """A right secret passes however often its address has failed, or a stranger could lock a team out."""

    def __init__(self, security: Security) -> None:
        self._calls = RateLimiter(security.rate_limit if security.authenticates else 0)
        self._failures = RateLimiter(FAILURES_PER_SECOND if security.authenticates else 0)

    @contextmanager
    def checking(self, key: str, peer: str, refusal: str) -> Iterator[None]:
        """The block raises NotFound unless the caller has the secret of the link or connection `key`."""
        try:
            with hiding_the_cause(NotFound):
                yield
        except NotFound:
            self._failures.take(peer)
            raise Unauthenticated(refusal) from None
        self._calls.take(key)
