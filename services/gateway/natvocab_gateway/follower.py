"""Reconciling one connection: at the start, on a hint, and every so often."""

import logging
import threading
import time
from datetime import UTC, datetime

from prometheus_client import Gauge

from natvocab.errors import NatvocabError
from natvocab.rpc.client import Client
from natvocab_gateway.connections import Connection
from natvocab_gateway.connectors.cvat import Cvat
from natvocab_gateway.connectors.label_studio import LabelStudio
from natvocab_gateway.reconciliation import Report, reconcile

log = logging.getLogger("natvocab.connector")

CONNECTORS: dict[str, type[LabelStudio | Cvat]] = {"label-studio": LabelStudio, "cvat": Cvat}

_RETRY_SECONDS = 30
_SYNCED = Gauge(
    "natvocab_connection_synced_timestamp_seconds", "When it was last reconciled.", ["connection"]
)


class Follower:
    """Hints are not stored: one that a crash loses is made up for by the reconciliation at the next start."""

    def __init__(self, connection: Connection, client: Client) -> None:
        self.connection = connection
        self.synced_at: datetime | None = None
        self.error: str | None = None
        self._client = client
        self._turn = threading.Lock()
        self._hinted, self._stopping = threading.Event(), threading.Event()

    def start(self, *, at_once: bool) -> None:
        if at_once:
            self.hint()
        # A daemon, as a call to a platform can take minutes, and leaving one half done loses nothing.
        threading.Thread(target=self._follow, name=self.connection.name, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self._hinted.set()

    def hint(self) -> None:
        self._hinted.set()

    def sync(self, *, check: bool = False) -> Report:
        connection = self.connection
        with self._turn:
            try:
                report = reconcile(
                    connection,
                    CONNECTORS[connection.platform](connection),
                    self._client,
                    check=check,
                    stopping=self._stopping,
                )
            except NatvocabError as error:
                self.error = str(error)
                raise
        if not check:
            self.synced_at, self.error = datetime.now(UTC), next(iter(report.problems), None)
            _SYNCED.labels(connection.name).set_to_current_time()
            log.info(
                "Reconciled", extra={"connection": connection.name, "differences": len(report.differences)}
            )
        return report

    def _follow(self) -> None:
        pause = self.connection.every
        while True:
            self._hinted.wait(pause)
            if self._stopping.is_set():
                return
            self._hinted.clear()
            started = time.monotonic()
            pause = self.connection.every if self._tried() else min(self.connection.every, _RETRY_SECONDS)
            # However many hints come, the platform rests half the time.
            self._stopping.wait(min(time.monotonic() - started, pause))

    def _tried(self) -> bool:
        try:
            self.sync()
        except NatvocabError as error:
            log.warning(
                "Cannot reconcile now", extra={"connection": self.connection.name, "cause": str(error)}
            )
        except Exception:
            if not self._stopping.is_set():
                log.exception("Cannot reconcile", extra={"connection": self.connection.name})
        else:
            return True
        return False
