"""From a request's `authorization` header to a grant, for gRPC and HTTP alike."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from natvocab.errors import NatvocabError
from natvocab.rpc.errors import Unauthenticated, Unavailable
from natvocab.rpc.security.credentials import TOKEN_SHAPE
from natvocab.rpc.security.limits import RateLimiter
from natvocab.rpc.security.policy import SERVICE, Grant, Scope, digest_of
from natvocab.rpc.security.settings import Security
from natvocab.v1.tokens_pb2 import Token

log = logging.getLogger("natvocab.rpc")

# From a token's digest to the token, if it is valid now.
FindToken = Callable[[str], Token | None]

FAILURES_PER_SECOND = 10
_NOT_VALID = "The token is wrong, expired or revoked.\nAn admin can make one with `natvocab token create`."


class Authenticator:
    """No grant is cached, so a token that one replica revokes is refused by all at its next call."""

    def __init__(self, security: Security, find: FindToken) -> None:
        self._find = find
        self._service = {digest_of(token) for token in security.service_tokens}
        self._calls = RateLimiter(security.rate_limit)
        self._failures = RateLimiter(FAILURES_PER_SECOND)
        # A client that goes on with one bad token is looked up only every two seconds.
        self._refusals = RateLimiter(0.5)

    def authenticate(self, authorization: str | None, peer: str) -> Grant:
        """Raises Unauthenticated or RateLimited, or Unavailable if tokens cannot be looked up.

        `peer` is the caller's host. One that tries many bad tokens is told to slow down, but its good ones
        still pass, since a proxy gives many callers one address.
        """
        digest = bearer_digest(authorization)
        if not self._service or digest in self._service:
            return SERVICE
        if not digest:
            raise Unauthenticated(
                "This server needs a token.\nSet NATVOCAB_TOKEN, or send `authorization: Bearer TOKEN`."
            )
        if self._refusals.wait(digest):
            raise Unauthenticated(_NOT_VALID)
        self.charge(digest)
        try:
            return self.look_up(digest)
        except Unauthenticated:
            self._failures.take(peer)
            raise

    def look_up(self, digest: str) -> Grant:
        with hiding_the_cause():
            token = self._find(digest)
        if token is None:
            self._refusals.spend(digest)
            raise Unauthenticated(_NOT_VALID)
        return Grant(token.name, Scope(token.scope), token.dataset or None, token.expires or None)

    def charge(self, digest: str) -> None:
        self._calls.take(digest)


def bearer_digest(authorization: str | None) -> str:
    """Empty if there is no token."""
    scheme, _, token = (authorization or "").partition(" ")
    return digest_of(token) if scheme.lower() == "bearer" and TOKEN_SHAPE.fullmatch(token) else ""


@contextmanager
def hiding_the_cause(*shown: type[NatvocabError]) -> Iterator[None]:
    """For checking a secret. Its sender has shown no right yet to learn addresses, and is not at fault."""
    try:
        yield
    except shown:
        raise
    except NatvocabError as error:
        log.warning("Cannot check a secret", extra={"cause": str(error)})
        raise Unavailable("Nobody can be let in just now. The server's log has the cause.") from None
