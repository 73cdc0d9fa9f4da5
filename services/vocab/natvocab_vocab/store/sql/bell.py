"""Replicas tell each other of changes, through PostgreSQL's NOTIFY. One that goes unheard costs only time."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psycopg
import sqlalchemy as sa

from natvocab.rpc.errors import Unavailable

_CHANNEL = "natvocab_changes"


class Bell:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self._replica = engine, uuid.uuid4().hex
        self._listener: psycopg.Connection[Any] | None = None

    def ring(self, dataset: str) -> None:
        with suppress(sa.exc.DBAPIError, sa.exc.TimeoutError), self._engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_notify(_CHANNEL, f"{self._replica} {dataset}")))

    def listen(self, seconds: float) -> Iterator[str]:
        """The datasets that other replicas ring for in that time."""
        try:
            for note in self._connected().notifies(timeout=seconds):
                replica, _, dataset = note.payload.partition(" ")
                if replica != self._replica:
                    yield dataset
        except (psycopg.Error, sa.exc.DBAPIError, sa.exc.TimeoutError):
            self.close()
            raise Unavailable("Cannot listen to the database for other replicas' changes.") from None

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None

    def _connected(self) -> psycopg.Connection[Any]:
        if self._listener is None:
            pooled = self._engine.raw_connection()
            listener: Any = pooled.driver_connection
            pooled.detach()
            self._listener, listener.autocommit = listener, True
            listener.execute(f"LISTEN {_CHANNEL}")
        return self._listener
