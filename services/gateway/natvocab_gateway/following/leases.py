"""One gateway's turn to reconcile one connection."""

import secrets
from collections.abc import Iterator
from typing import Any

from natvocab.formats.platforms.work import Export
from natvocab.rpc.client import Client
from natvocab.v1 import connections_pb2 as pb
from natvocab_gateway.connectors.source import Source

LEASE_SECONDS: float = 20


class Lease:
    """`client` is of the connection's dataset."""

    def __init__(self, client: Client, name: str) -> None:
        self.dataset, self._name = client.dataset, name
        self._client, self._holder = client, secrets.token_hex(16)

    def take(self, *, only_if_due: bool) -> pb.StoredConnection | None:
        request = pb.TakeLeaseRequest(
            name=self._name, holder=self._holder, seconds=LEASE_SECONDS, only_if_due=only_if_due
        )
        answer = self._client.ask(self._client.connections.TakeLease, request)
        return answer.connection if answer.HasField("connection") else None

    def renew(self) -> None:
        """Raises Superseded once the turn is no longer ours."""
        request = pb.RenewLeaseRequest(holder=self._holder, seconds=LEASE_SECONDS)
        self._client.ask(self._client.connections.RenewLease, request)

    def end(self, **outcome: Any) -> None:
        """With no outcome, the reconciliation is due again at once."""
        request = pb.EndLeaseRequest(holder=self._holder, **outcome)
        self._client.ask(self._client.connections.EndLease, request)


class LeasedSource:
    """Passes a platform's answers on only while the lease holds, so a lost one stores nothing more."""

    def __init__(self, source: Source, lease: Lease) -> None:
        self.record, self._source, self._lease = source.record, source, lease

    def listing(self) -> Iterator[Export]:
        for page in self._source.listing():
            self._lease.renew()
            yield page

    def fetch(self, unit: str) -> Export:
        export = self._source.fetch(unit)
        self._lease.renew()
        return export
