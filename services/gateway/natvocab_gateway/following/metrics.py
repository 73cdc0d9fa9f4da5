"""How the connectors fare. The gauges come from what all replicas share, so each reports the same."""

import time
from collections.abc import Sequence

from prometheus_client import Counter, Gauge

from natvocab.v1.connections_pb2 import StoredConnection
from natvocab_gateway.connections import Connection

ERRORS = Counter("natvocab_connector_errors", "Reconciliations that had an error.", ["platform"])
UNREADABLE = Gauge("natvocab_connections_unreadable", "Connections that are sealed with another key.")
_FAILING = Gauge("natvocab_connectors_failing", "Connections whose last pull had an error.", ["platform"])
_LAG = Gauge("natvocab_connector_lag_seconds", "The longest that a complete pull is overdue.", ["platform"])


def observe(platform: str, connections: Sequence[tuple[Connection, StoredConnection]]) -> None:
    theirs = [(one, stored) for one, stored in connections if one.platform == platform]
    overdue = (time.time() - (stored.synced_time or stored.saved_time) - one.every for one, stored in theirs)
    _LAG.labels(platform).set(max([0, *overdue]))
    _FAILING.labels(platform).set(sum(bool(stored.error) for _, stored in theirs))
    ERRORS.labels(platform).inc(0)
