"""Reconciling each connection when the gateway starts, after a hint from a webhook, and at its interval.

A lease in the vocab service lets only one gateway reconcile a connection at a time.
"""

import logging
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from prometheus_client import Counter, Gauge

from natvocab.errors import InputError, NatvocabError
from natvocab.formats.platforms.work import Export
from natvocab.rpc.client import Client
from natvocab.rpc.errors import NotFound, Superseded, Unavailable
from natvocab.rpc.messages.records import Record
from natvocab_gateway.connections import Connection, Registry, WrongKey
from natvocab_gateway.connectors import CONNECTORS
from natvocab_gateway.connectors.cvat import Cvat
from natvocab_gateway.connectors.cvat_memory import Memory
from natvocab_gateway.connectors.hosts import AllowedHosts
from natvocab_gateway.reconciliation import Report, Source, reconcile

LEASE_SECONDS: float = 20
log = logging.getLogger("natvocab.connector")

ROUND_SECONDS: float = 2
_RETRY_SECONDS, _QUIET_SECONDS = 30, 60
_STARTING_SECONDS = 300  # the vocab service may first have to compile, for a minute or more
_AT_ONCE_IN_A_DATASET = 2
_ERRORS = Counter("natvocab_connector_errors", "Reconciliations that had an error.", ["platform"])
_UNREADABLE = Gauge("natvocab_connections_unreadable", "Connections that are sealed with another key.")
_FAILING = Gauge("natvocab_connectors_failing", "Connections whose last pull had an error.", ["platform"])
_LAG = Gauge("natvocab_connector_lag_seconds", "The longest that a complete pull is overdue.", ["platform"])


class Lease:
    """One gateway's right to reconcile one connection. `client` is of the connection's dataset."""

    def __init__(self, client: Client, name: str) -> None:
        self.dataset, self._name = client.dataset, name
        self._call = partial(client.call, holder=secrets.token_hex(16))

    def take(self, *, only_if_due: bool) -> Record | None:
        """The stored connection, or None if another gateway has the lease or nothing is due."""
        stored: Record | None = self._call(
            "TakeLease", name=self._name, seconds=LEASE_SECONDS, only_if_due=only_if_due
        ).connection
        return stored

    def renew(self) -> None:
        """Raises Superseded once the lease is no longer ours."""
        self._call("RenewLease", seconds=LEASE_SECONDS)

    def end(self, **outcome: Any) -> None:
        """With no outcome, the reconciliation is due again at once."""
        self._call("EndLease", **outcome)


class LeasedSource:
    """Passes a platform's answers on only while the lease holds, so a lost one stores nothing more."""

    def __init__(self, source: Source, lease: Lease) -> None:
        self.record, self.exported, self._source, self._lease = source.record, source.exported, source, lease

    def listing(self) -> Iterator[Export]:
        for page in self._source.listing():
            self._lease.renew()
            yield page

    def fetch(self, unit: str) -> Export:
        export = self._source.fetch(unit)
        self._lease.renew()
        return export


class Follower:
    """`client` is for the leases. `patient` is a client for submitting, which waits out an outage."""

    def __init__(self, registry: Registry, hosts: AllowedHosts, *, client: Client, patient: Client) -> None:
        self._registry, self._hosts, self._client, self._patient = registry, hosts, client, patient
        self._held: set[Lease] = set()
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._unreadable: set[str] = set()
        self._memories: dict[Connection, Memory] = {}
        self._may_have_missed_webhooks = True

    @contextmanager
    def following(self) -> Iterator[None]:
        """On leaving, work in progress is handed to the other gateways at once."""
        threading.Thread(target=self._follow, name="follower", daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()
            self._woken.set()
            with suppress(NatvocabError):
                for lease in list(self._held):
                    lease.end()

    def hint(self, connection: Connection) -> None:
        """Make a reconciliation due now, on whichever gateway is free."""
        self._client.of(connection.dataset).call("HintConnection", name=connection.name)
        self._woken.set()

    def report(self, connection: Connection, trouble: str) -> None:
        """For a connection that has no reconciliation to tell of it. It stays until the next `connect`."""
        _ERRORS.labels(connection.platform).inc()
        log.warning("A webhook needs attention", extra={"connection": connection.name, "cause": trouble})
        lease = Lease(self._client.of(connection.dataset), connection.name)
        with suppress(NatvocabError):
            if lease.take(only_if_due=False):
                lease.end(error=trouble)

    def sync(self, connection: Connection, *, check: bool) -> Report:
        """Reconcile now, or as soon as the lease is free. A check writes nothing, and so needs no lease."""
        if not connection.every:
            raise InputError(f"{connection.name} only receives webhooks: its platform has nothing to pull.")
        if check:
            self._memories.pop(connection, None)  # a check trusts no timestamp
            source, client = self.source(connection), self._patient.of(connection.dataset)
            return reconcile(connection, source, client, check=True, stopping=self._stopping)
        lease = Lease(self._client.of(connection.dataset), connection.name)
        while not (stored := lease.take(only_if_due=False)):
            if self._stopping.wait(0.25):
                raise Unavailable("The gateway is stopping.\nTry again.")
        self._held.add(lease)
        return self._reconcile(stored, lease)

    def _follow(self) -> None:
        """An outage is logged only once it lasts, since the vocab service may be starting or stopping."""
        quiet_until = time.monotonic() + _STARTING_SECONDS
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                self._round()
            except Exception as error:
                self._may_have_missed_webhooks = True
                if not isinstance(error, Unavailable) or time.monotonic() > quiet_until:
                    self._warn("Cannot follow the connections now", error)
                    quiet_until = time.monotonic() + _QUIET_SECONDS
            else:
                quiet_until = time.monotonic() + _QUIET_SECONDS
            self._woken.wait(ROUND_SECONDS)

    def _round(self) -> None:
        for lease in list(self._held):
            with suppress(Superseded):  # its own thread finds out before it stores anything
                lease.renew()
        pulled = self._pulled()
        for ended in set(self._memories) - {connection for connection, _ in pulled}:
            self._memories.pop(ended, None)
        for platform in CONNECTORS:
            _observe(platform, pulled)
        for connection, stored in pulled:
            with suppress(NotFound):  # removed just now
                if self._may_have_missed_webhooks:
                    self.hint(connection)
                elif stored.due:
                    self._start(connection)
        self._may_have_missed_webhooks = False

    def _pulled(self) -> list[tuple[Connection, Record]]:
        """Those to pull from. One that this key does not open is left to a gateway whose key does."""
        opened, unreadable = [], set()
        for stored in self._registry.listed():
            try:
                opened.append((self._registry.open(stored), stored))
            except WrongKey as error:
                unreadable.add(name := f"{stored.dataset}/{stored.name}")
                if name not in self._unreadable:
                    log.error("Cannot open a connection", extra={"connection": name, "cause": str(error)})
        self._unreadable = unreadable
        _UNREADABLE.set(len(unreadable))
        return [(connection, stored) for connection, stored in opened if connection.every]

    def _start(self, connection: Connection) -> None:
        def work(stored: Record) -> None:
            try:
                self._reconcile(stored, lease)
            except Exception as error:
                self._warn("Cannot reconcile now", error, connection=connection.name)

        lease = Lease(self._client.of(connection.dataset), connection.name)
        has_room = sum(one.dataset == lease.dataset for one in list(self._held)) < _AT_ONCE_IN_A_DATASET
        if has_room and (stored := lease.take(only_if_due=True)):
            self._held.add(lease)
            # A daemon, as a call to a platform can take minutes, and leaving one half done loses nothing.
            threading.Thread(target=work, args=(stored,), name=connection.name, daemon=True).start()

    def _reconcile(self, stored: Record, lease: Lease) -> Report:
        try:
            connection = self._registry.open(stored)
            with self._noting_failure(connection, lease):
                started = time.monotonic()
                source, client = (
                    LeasedSource(self.source(connection), lease),
                    self._patient.of(lease.dataset),
                )
                report = reconcile(connection, source, client, check=False, stopping=self._stopping)
        finally:
            self._held.discard(lease)
        _ERRORS.labels(connection.platform).inc(bool(report.problems))
        # Pause as long as this took, so that no stream of hints keeps the platform busy all the time.
        rest = min(time.monotonic() - started, connection.every)
        problem = next(iter(report.problems), "")
        lease.end(synced=True, error=problem, due_seconds=connection.every, rest_seconds=rest)
        log.info("Reconciled", extra={"connection": connection.name, "differences": len(report.differences)})
        return report

    @contextmanager
    def _noting_failure(self, connection: Connection, lease: Lease) -> Iterator[None]:
        try:
            yield
        except Superseded:
            raise
        except Exception as error:
            if self._stopping.is_set():
                lease.end()
                raise
            _ERRORS.labels(connection.platform).inc()
            bug = f"The gateway failed with {type(error).__name__}. Its log has the details."
            cause, pause = str(error) if isinstance(error, NatvocabError) else bug, connection.every
            lease.end(error=cause, due_seconds=min(pause, _RETRY_SECONDS), rest_seconds=ROUND_SECONDS)
            raise

    def source(self, connection: Connection) -> Source:
        if connection.platform == "cvat":
            return Cvat(connection, self._hosts, self._memories.setdefault(connection, Memory()))
        return CONNECTORS[connection.platform](connection, self._hosts)

    def _warn(self, message: str, error: Exception, **about: str) -> None:
        if isinstance(error, NatvocabError):
            log.warning(message, extra={**about, "cause": str(error)})
        elif not self._stopping.is_set():
            log.error(message, exc_info=error, extra=about)


def _observe(platform: str, connections: Sequence[tuple[Connection, Record]]) -> None:
    """The gauges come from what all replicas share, so each reports the same."""
    theirs = [(one, stored) for one, stored in connections if one.platform == platform]
    overdue = (time.time() - (stored.synced_time or stored.saved_time) - one.every for one, stored in theirs)
    _LAG.labels(platform).set(max([0, *overdue]))
    _FAILING.labels(platform).set(sum(bool(stored.error) for _, stored in theirs))
    _ERRORS.labels(platform).inc(0)
