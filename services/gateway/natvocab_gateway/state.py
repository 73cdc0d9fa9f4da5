"""What the routes share."""

from dataclasses import dataclass, field

from natvocab.rpc.client import Client
from natvocab.rpc.security.authentication import Authenticator
from natvocab.rpc.security.limits import Quota
from natvocab_gateway.api.attempts import Attempts
from natvocab_gateway.connections.registry import Registry
from natvocab_gateway.connectors.reach import Reach
from natvocab_gateway.following.follower import Follower


@dataclass(frozen=True, kw_only=True)
class State:
    """`client` has the service token, so it is for callers who have been checked here."""

    authenticates: bool
    client: Client
    authenticator: Authenticator
    attempts: Attempts
    registry: Registry
    reach: Reach
    follower: Follower
    # Slow platforms and backlogs must not take all the 40 threads that answer requests.
    platform_calls: Quota = field(default_factory=lambda: Quota("calls to platforms", each=8, total=16))
    waits: Quota = field(default_factory=lambda: Quota("releases waiting", each=4, total=8))
