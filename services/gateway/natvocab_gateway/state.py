"""What the routes share."""

from dataclasses import dataclass, field

from natvocab.rpc.client import Client
from natvocab.rpc.security.gate import Gate
from natvocab.rpc.security.seats import Seats
from natvocab_gateway.api.attempts import Attempts
from natvocab_gateway.connections.registry import Registry
from natvocab_gateway.connectors.reach import Reach
from natvocab_gateway.following.follower import Follower


@dataclass(frozen=True, kw_only=True)
class State:
    """`client` has the service token, so it is for callers who have been checked here."""

    authenticates: bool
    client: Client
    gate: Gate
    attempts: Attempts
    registry: Registry
    reach: Reach
    follower: Follower
    # Slow platforms and backlogs must not take all the 40 threads that answer requests.
    platform_calls: Seats = field(default_factory=lambda: Seats("calls to platforms", each=8, total=16))
    waits: Seats = field(default_factory=lambda: Seats("releases waiting", each=4, total=8))
