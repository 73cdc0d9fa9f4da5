"""Rate limits for links and webhooks, like those that `Gate` keeps for tokens."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from natvocab.errors import NatvocabError
from natvocab.rpc.errors import NotFound, Unauthenticated, Unavailable
from natvocab.rpc.security.gate import FAILURES_PER_SECOND
from natvocab.rpc.security.rates import RateLimiter
from natvocab.rpc.security.settings import Security

log = logging.getLogger("natvocab.http")


class Attempts:
    """A right secret passes however often its address has failed, or a stranger could lock a team out."""

    def __init__(self, security: Security) -> None:
        self._calls = RateLimiter(security.rate_limit if security.authenticates else 0)
        self._failures = RateLimiter(FAILURES_PER_SECOND if security.authenticates else 0)

    @contextmanager
    def checking(self, key: str, peer: str, refusal: str) -> Iterator[None]:
        """The block raises NotFound unless the caller has the secret of the link or connection `key`."""
        try:
            yield
        except NotFound:
            self._failures.take(peer)
            raise Unauthenticated(refusal) from None
        except NatvocabError as error:
            # The caller has shown no right yet to learn addresses, and its own secret is not at fault.
            log.warning("Cannot check a secret", extra={"cause": str(error)})
            raise Unavailable("This cannot be checked just now. The gateway's log has the cause.") from None
        self._calls.take(key)
