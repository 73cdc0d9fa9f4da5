"""Real servers on free loopback ports, for the streaming benchmark, the chaos run and the tests."""

import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg

from natvocab.rpc.defaults import LOOPBACK
from natvocab.suite.supervisor import PROCESSES_FILE

NATVOCAB = (sys.executable, "-m", "natvocab")


def natvocab(*arguments: object, check: bool = True, token: str = "") -> subprocess.CompletedProcess[str]:
    command, environment = (
        [*NATVOCAB, *map(str, arguments)],
        os.environ | ({"NATVOCAB_TOKEN": token} if token else {}),
    )
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if check and done.returncode:
        raise RuntimeError(f"natvocab {arguments[0]} exited with {done.returncode}:\n{done.stderr}")
    return done


def differing_files(first: Path, second: Path) -> list[str]:
    ours, theirs = ({file.name: file.read_bytes() for file in folder.iterdir()} for folder in (first, second))
    return sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))


def until(condition: Callable[[], object], what: str, seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.05)


def free_ports(count: int = 1) -> int:
    """The first of a row, from below the range that outgoing connections take."""
    while True:
        first = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), ExitStack() as held:
            for port in range(first, first + count):
                held.enter_context(socket.create_server((LOOPBACK, port)))
            return first


class Suite:
    """`natvocab up`, as a user runs it."""

    def __init__(self, data: Path, *options: object, environment: Mapping[str, str] | None = None) -> None:
        self.data, self.port = data, free_ports(30)
        self.server = f"{LOOPBACK}:{self.port}"
        self._log = data.with_suffix(".log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*NATVOCAB, "up", "--data", data, "--port", str(self.port), *map(str, options)],
                stdout=log,
                stderr=log,
                env={**os.environ, **(environment or {})},
            )

    def __enter__(self) -> "Suite":
        try:
            until(lambda: "Ready" in self.output() or self.process.poll() is not None, "the suite to start")
            if self.process.poll() is not None:
                raise RuntimeError(f"The suite did not start:\n{self.output()}")
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def output(self) -> str:
        return self._log.read_text(encoding="utf-8")

    def metrics_url(self) -> str:
        """The vocab service's."""
        return re.search(r"vocab .*(http\S+/metrics)", self.output())[1]

    def pids(self) -> dict[str, int]:
        return json.loads((self.data / PROCESSES_FILE).read_bytes())

    def processes(self) -> list[psutil.Process]:
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *supervisor.children(recursive=True)]


class PostgreSQL:
    """A throwaway server. Under root it runs as `nobody`, since PostgreSQL refuses root."""

    def __init__(self) -> None:
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        initdb = shutil.which("initdb", path=os.pathsep.join([*map(str, debian), os.environ["PATH"]]))
        if initdb is None:
            raise RuntimeError("PostgreSQL is not installed. `.ci/servers` installs it.")
        self._programs, self._port = Path(initdb).resolve().parent, free_ports()
        self._user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self) -> "PostgreSQL":
        self._data = Path(tempfile.mkdtemp(prefix="natvocab-postgresql-"))
        if self._user:
            shutil.chown(self._data, self._user)
        if self._spawn(
            "initdb", "--username=natvocab", "--auth=trust", "--encoding=UTF8", "--no-sync"
        ).wait():
            raise RuntimeError("initdb failed.")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self._data)

    def start(self) -> None:
        """It is started again if it exits, as it may right after a kill."""

        def launch() -> None:
            with (self._data / "server.log").open("ab") as log:
                self._process = self._spawn(
                    "postgres", "-h", LOOPBACK, "-p", str(self._port), "-k", "", log=log
                )

        def is_up() -> bool:
            if self._process.poll() is not None:
                launch()
            return self._answers()

        launch()
        try:
            until(is_up, "PostgreSQL to start", 120)
        except TimeoutError as error:
            error.add_note(self.log()[-1_000:])
            raise

    def kill(self) -> None:
        """Every process of it at once, as when its machine dies."""
        psutil.Process(self._process.pid).suspend()
        processes = self.processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
        until(lambda: not any(map(is_alive, processes)), "PostgreSQL to die")

    def processes(self) -> list[psutil.Process]:
        postmaster = psutil.Process(self._process.pid)
        return [postmaster, *postmaster.children(recursive=True)]

    def log(self) -> str:
        return (self._data / "server.log").read_text(encoding="utf-8")

    def new_database(self) -> str:
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database: str) -> str:
        return f"postgresql://natvocab@{LOOPBACK}:{self._port}/{database}"

    def _answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True
        return False

    def _spawn(self, program: str, *arguments: str, log: Any = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        command = [self._programs / program, "-D", self._data, *arguments]
        return subprocess.Popen(command, user=self._user, cwd=self._data, stdout=log, stderr=log)


@contextmanager
def redis_server(*flags: object) -> Iterator[int]:
    """Gives its port."""
    program, port = shutil.which("redis-server") or "valkey-server", free_ports()
    command = [program, "--bind", LOOPBACK, "--port", str(port), "--save", "", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: _is_listening(port), "Redis to start")
            yield port
        finally:
            process.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def table_sizes(database: str) -> dict[str, tuple[int, int]]:
    """The rows of each table that has any, and its bytes with indexes."""
    with psycopg.connect(database) as connection:
        tables = connection.execute("SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables")
        return {
            name: (rows, size)
            for name, size in sorted(tables)
            if (rows := connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0])
        }


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="natvocab-") as folder:
        yield Path(folder)
