"""What the routes share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from natvocab.rpc.client import Client
from natvocab.rpc.errors import Busy
from natvocab.rpc.security.gate import Gate
from natvocab_gateway.api.attempts import Attempts
from natvocab_gateway.connections.registry import Registry
from natvocab_gateway.connectors.reach import Reach
from natvocab_gateway.following.follower import Follower

_MOST_WAITING = 16  # of the 40 threads that answer requests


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
    _waiting: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(_MOST_WAITING))

    @contextmanager
    def waiting_for_a_platform(self) -> Iterator[None]:
        """Slow platforms must not take the threads of the console and of submissions."""
        if not self._waiting.acquire(blocking=False):
            raise Busy("The gateway is waiting for too many platforms.\nTry again shortly.", retry_after=5)
        try:
            yield
        finally:
            self._waiting.release()
