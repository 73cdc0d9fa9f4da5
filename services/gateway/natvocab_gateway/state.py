"""What the routes share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from natvocab.rpc.client import Client
from natvocab.rpc.errors import NotFound, Unauthenticated
from natvocab.rpc.security.authentication import FAILURES_PER_SECOND, Authenticator, hiding_the_cause
from natvocab.rpc.security.limits import Quota, RateLimiter
from natvocab.rpc.security.settings import Security
from natvocab.vision.sources import DatasetSources
from natvocab_gateway.connections import Registry
from natvocab_gateway.connectors.hosts import AllowedHosts
from natvocab_gateway.following import Follower


class SecretLimits:
    """Rate limits for links and webhooks, like those that `Authenticator` keeps for tokens.

    A right secret passes however often its address has failed, or a stranger could lock a team out.
    """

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


@dataclass(frozen=True, kw_only=True)
class State:
    """`client` has the service token, so it is for callers who have been checked here."""

    authenticates: bool
    client: Client
    authenticator: Authenticator
    secret_limits: SecretLimits
    registry: Registry
    hosts: AllowedHosts
    follower: Follower
    images: DatasetSources  # the folders, hosts and buckets that the console may show
    # Slow platforms and backlogs must not take all the 40 threads that answer requests.
    platform_calls: Quota = field(default_factory=lambda: Quota("calls to platforms", each=8, total=16))
    picture_calls: Quota = field(default_factory=lambda: Quota("pictures to fetch", each=16, total=16))
    waits: Quota = field(default_factory=lambda: Quota("releases waiting", each=4, total=8))
    file_work: Quota = field(default_factory=lambda: Quota("drafts, uploads and downloads", each=2, total=4))
