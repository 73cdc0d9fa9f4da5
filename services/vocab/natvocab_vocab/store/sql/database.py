"""The connection to SQLite or PostgreSQL: transactions, their errors, migrations and notifications."""

import logging
import os
import re
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from prometheus_client import Counter

from natvocab.errors import InputError
from natvocab.permissions import make_sqlite_private
from natvocab.rpc.errors import Busy, Incompatible, StorageFull, Unavailable
from natvocab.rpc.security.credentials import is_loopback

log = logging.getLogger("natvocab.database")

LOCKED = "The dataset is locked by a long write. Try again shortly."

_TLS_FIX = "\nAdd sslrootcert=FILE to its URL to name its authority, or sslmode=disable on a private network."
_MIGRATION_LOCK = 0x6E617476
_POSTGRESQL_DISK_FULL = "53100"
POSTGRESQL_LOCK_TIMEOUT = "55P03"
_POSTGRESQL_CONFLICTS = ("40001", "40P01")  # a serialization failure, and a deadlock
_CONNECTIONS = 20
_CHANNEL = "natvocab_changes"
_MIGRATING = threading.Lock()  # Alembic keeps the migration in progress in a global
# A replica that freezes or is cut off in mid-write would otherwise keep its dataset locked for hours.
_LONGEST_PAUSE = "60s"
# A bitmap scan never marks an index's dead entries, and would read them at every update until a vacuum.
_WRITE_SETTINGS = sa.text(
    "SELECT set_config('idle_in_transaction_session_timeout', :pause, true), "
    "set_config('lock_timeout', :wait, true), set_config('enable_bitmapscan', 'off', true)"
)

_NOTIFY = sa.select(sa.func.pg_notify(_CHANNEL, sa.bindparam("payload", type_=sa.Text)))
_NUMBER = sa.bindparam("number", type_=sa.BigInteger)
_HOLD = sa.select(sa.func.pg_advisory_xact_lock(_NUMBER))
_SHARE = sa.select(sa.func.pg_advisory_xact_lock_shared(_NUMBER))

_ERRORS = Counter("natvocab_database_errors", "Failed transactions.", ["kind"])
_CONFLICTS, _FULL, _OUTAGES = map(_ERRORS.labels, ("conflict", "full", "unavailable"))


class Database:
    """`location` is a PostgreSQL URL, or the path or URL of a SQLite file. Opening it migrates it."""

    def __init__(self, location: str, *, plaintext: bool = False) -> None:
        url = _as_url(location)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgresql_engine(url, plaintext)
        self.notifier = None if self.is_sqlite else Notifier(self.engine)
        self.name = url.set(query={}).render_as_string(hide_password=True)
        # SQLite has one writer, and makes the others sleep and poll. A lock hands over at once.
        self.write_lock: AbstractContextManager[object] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees one snapshot."""
        with self._errors(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, *, patience: float = 0) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends. `patience` limits a wait for a row's lock."""
        with self._errors(), self.write_lock, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(_WRITE_SETTINGS, {"pause": _LONGEST_PAUSE, "wait": f"{patience:g}s"})
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.IntegrityError, sa.exc.DataError, sa.exc.ProgrammingError):
            raise  # our own mistake, not the database's state
        except sa.exc.DBAPIError as error:
            cause, code = str(error.orig).partition("\n")[0], getattr(error.orig, "sqlstate", None)
            if code == POSTGRESQL_LOCK_TIMEOUT:
                raise Busy(LOCKED) from None
            log.warning("The database failed", extra={"cause": cause})
            if code in _POSTGRESQL_CONFLICTS:
                _CONFLICTS.inc()
                raise Busy(f"The database undid the request ({cause}). Send it again.") from None
            if _is_out_of_space(error.orig):
                _FULL.inc()
                raise StorageFull(
                    f"The database cannot write ({cause}), so nothing of this request was kept.\n"
                    "Free some space on its disk, and send it again."
                ) from None
            _OUTAGES.inc()
            fix = _TLS_FIX if re.search("SSL was required|certificate", cause) else ""
            raise Unavailable(f"The database {self.name} is unavailable: {cause}{fix}") from None
        except sa.exc.TimeoutError:
            _OUTAGES.inc()
            raise Unavailable("All connections to the database are in use.") from None

    def _migrate(self) -> None:
        with self.writing() as connection:
            hold(connection, _MIGRATION_LOCK)
            current = current_migration(connection)
            if current is not None and current not in known_migrations():
                raise Incompatible(
                    f"The database {self.name} is from a newer release of natvocab (schema {current}).\n"
                    "Upgrade natvocab. The database has not been changed."
                )
            migrate(connection)


class Notifier:
    """Replicas tell each other of changes through PostgreSQL's NOTIFY. A lost one only delays a caller."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self._replica = engine, uuid.uuid4().hex
        self._listener: psycopg.Connection[Any] | None = None

    def notify(self, dataset: str) -> None:
        with suppress(sa.exc.DBAPIError, sa.exc.TimeoutError), self._engine.begin() as connection:
            connection.execute(_NOTIFY, {"payload": f"{self._replica} {dataset}"})

    def listen(self, seconds: float) -> Iterator[str]:
        """The datasets that other replicas have changed, as they are heard of within that time."""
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


def hold(connection: sa.Connection, number: int, *, shared: bool = False) -> None:
    """Writers that hold the same number take turns, unless both are `shared`. On SQLite all writers do."""
    if connection.dialect.name != "sqlite":
        connection.execute(_SHARE if shared else _HOLD, {"number": number})


@cache
def known_migrations() -> tuple[str, ...]:
    """The newest first."""
    return tuple(
        script.revision for script in ScriptDirectory.from_config(_alembic_config()).walk_revisions()
    )


def current_migration(connection: sa.Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    config = _alembic_config()
    config.attributes["connection"] = connection
    with _MIGRATING:
        command.upgrade(config, revision)


def _alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", f"{__package__}:migrations")
    return config


def _as_url(location: str) -> sa.URL:
    """Errors show a host or a path, so no part of a password may pass for one."""
    scheme, is_url, rest = location.partition("://")
    if not is_url and not re.match(r"postgres(ql)?:|\w+=", location):
        return sa.URL.create("sqlite", database=str(Path(location).absolute()))
    drivers = {"sqlite": "sqlite"} | dict.fromkeys(("postgres", "postgresql"), "postgresql+psycopg")
    with suppress(KeyError, ValueError, sa.exc.ArgumentError):
        url = sa.make_url(f"{drivers[scheme.partition('+')[0]]}://{rest}")
        if url.database not in (None, "", ":memory:") if url.drivername == "sqlite" else rest.count("@") <= 1:
            return url
    raise InputError(
        "The database's URL cannot be used.\n"
        "Give postgresql://USER@HOST:PORT/NAME, or a file's path. Write an @ in a password as %40."
    )


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    make_sqlite_private(str(url.database))
    # The driver would begin a transaction only at the first write, too late for a snapshot.
    arguments = {"isolation_level": None, "timeout": 30}
    engine = sa.create_engine(
        url, connect_args=arguments, max_overflow=-1, pool_use_lifo=True, hide_parameters=True
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")  # an acknowledgement survives a power cut
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA cache_size = -32000")  # in kB
        connection.execute("PRAGMA journal_size_limit = 67108864")

    return engine


def _postgresql_engine(url: sa.URL, plaintext: bool) -> sa.Engine:
    # A server that vanishes without a word, as in a failover, is given up after half a minute.
    timeouts = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
    }
    return sa.create_engine(
        url if plaintext else _verifying(url),
        connect_args=timeouts,
        # Whatever the server's default: writers take turns by a lock, and must then see each other's work.
        isolation_level="READ COMMITTED",
        pool_size=_CONNECTIONS,
        max_overflow=0,
        pool_use_lifo=True,
        pool_pre_ping=True,
        hide_parameters=True,
    )


def _verifying(url: sa.URL) -> sa.URL:
    """Unless told otherwise, libpq takes any certificate of another machine, or does without TLS."""
    host = ",".join(url.normalized_query.get("host", ())) or url.host or os.environ.get("PGHOST", "")
    is_local = all(one[:1] in ("", "/", "@") or is_loopback(one) for one in host.split(","))
    is_chosen = {"sslmode", "service"} & {*url.query} or {"PGSSLMODE", "PGSERVICE"} & {*os.environ}
    if is_local or is_chosen:
        return url
    return url.update_query_dict({"sslmode": "verify-full"})


def _is_out_of_space(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.Error):
        # A quota, or a disk that fills while the log is extended, shows as an I/O error.
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return getattr(error, "sqlstate", None) == _POSTGRESQL_DISK_FULL
