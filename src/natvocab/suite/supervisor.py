"""Starts processes, starts again those that exit or hang, and stops them all."""

import ctypes
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from natvocab.errors import InputError, NatvocabError
from natvocab.permissions import make_private
from natvocab.rpc.defaults import LOOPBACK, joined_address
from natvocab.rpc.serving.health import LIVENESS, probe
from natvocab.suite.layout import REDIS, REDIS_LOG, Part, check_ports
from natvocab.suite.secrets import Secrets

_PR_SET_PDEATHSIG = 1
PROCESSES_FILE = "processes.json"

_TICK_SECONDS = 0.2
_SHORTEST_LIFE_SECONDS = 1  # keeps a process that cannot start from spinning
_STOP_SECONDS = 12
_PROBES_PER_HANG = 12


class Child:
    _silent_since: float

    def __init__(self, part: Part) -> None:
        self.part = part
        self.process = self._spawn()

    def restart(self) -> None:
        self.process = self._spawn()

    def is_healthy(self) -> bool:
        return bool(self._probe(""))

    def is_hung(self, seconds: float) -> bool:
        """Whether it reports a hang, or is silent for `seconds`. Before its first answer it is compiling."""
        asked = time.monotonic()
        if (is_alive := self._probe(LIVENESS)) is not None:
            return not is_alive
        self._silent_since = self._silent_since or asked
        return self._has_answered and asked - self._silent_since >= seconds

    def _probe(self, service: str) -> bool | None:
        is_redis = self.part.name == REDIS
        answer = _ping(self.part.port) if is_redis else probe(f"{LOOPBACK}:{self.part.health_port}", service)
        if answer is not None:
            self._has_answered, self._silent_since = True, 0.0
        return answer

    def _spawn(self) -> "subprocess.Popen[bytes]":
        self.started, self._has_answered, self._silent_since = time.monotonic(), False, 0.0
        return subprocess.Popen(
            self.part.command,
            env={**os.environ, **self.part.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,  # logs and errors go to standard error
            # Ctrl-C then reaches the supervisor alone, which stops the processes in order.
            process_group=0,
            preexec_fn=_dying_with_parent(),
        )


def _ping(port: int) -> bool | None:
    """Any reply will do, even one that asks for the password."""
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1) as redis:
        redis.sendall(b"PING\r\n")
        return bool(redis.recv(1)) or None
    return None


def _dying_with_parent() -> Callable[[], object] | None:
    """On Linux, even `kill -9` of the supervisor leaves nothing behind."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def supervise(
    parts: Sequence[Part], data: Path, *, hung_seconds: float, say: Callable[[str], object]
) -> None:
    """Returns after Ctrl-C, SIGTERM or a hang-up. Meanwhile PROCESSES_FILE has each process's id."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    with _only_user_of(data):
        check_ports(parts)
        make_private(data / REDIS_LOG, create=any(part.name == REDIS for part in parts))
        children: list[Child] = []
        try:
            children += (Child(part) for part in parts)
            _record(children, data)
            say("Starting. A first run may compile for about a minute.")
            starting, probed = list(children), time.monotonic()
            while not stopping.wait(_TICK_SECONDS):
                _restart_exited(children, data, say, is_ready=not starting)
                if starting and not (starting := [child for child in starting if not child.is_healthy()]):
                    say(_addresses(parts, data))
                if time.monotonic() - probed > hung_seconds / _PROBES_PER_HANG:
                    _kill_hung(children, hung_seconds, say)
                    probed = time.monotonic()
        finally:
            _stop(children)
            (data / PROCESSES_FILE).unlink(missing_ok=True)


@contextmanager
def _only_user_of(data: Path) -> Iterator[None]:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        make_private(data / "up.lock", create=True)
        lock = (data / "up.lock").open("w")
    except OSError as error:
        raise InputError(
            f"Cannot use {data}: {error.strerror}.\nGive --data a folder that you can write to."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another `natvocab up` is using {data}.\nStop it, or give --data another folder."
            ) from None
        yield


def _kill_hung(children: Sequence[Child], seconds: float, say: Callable[[str], object]) -> None:
    for child in children:
        if child.is_hung(seconds):
            say(f"{child.part.name} has stood still for {seconds:g} s.")
            child.process.kill()


def _restart_exited(
    children: Sequence[Child], data: Path, say: Callable[[str], object], *, is_ready: bool
) -> None:
    for child in children:
        code, name = child.process.poll(), child.part.name
        if code is None or time.monotonic() - child.started < _SHORTEST_LIFE_SECONDS:
            continue
        if code > 0 and not is_ready:
            where = f"in {data / REDIS_LOG}" if name == REDIS else "above"
            raise NatvocabError(f"{name} could not start. Its reason is {where}.")
        fate = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        say(f"{name} {fate}. Starting it again.")
        child.restart()
        _record(children, data)


def _record(children: Sequence[Child], data: Path) -> None:
    """A full disk is no reason to stop the services."""
    draft = data / f"{PROCESSES_FILE}.new"
    make_private(draft, create=True)
    with suppress(OSError):
        draft.write_text(
            json.dumps({child.part.name: child.process.pid for child in children}), encoding="utf-8"
        )
        draft.replace(data / PROCESSES_FILE)


def _addresses(parts: Sequence[Part], data: Path) -> str:
    lines = [
        f"  {part.name:<14} {joined_address(part.host, part.port)}"
        + (f"   http://{LOOPBACK}:{part.metrics_port}/metrics" * bool(part.metrics_port))
        for part in sorted(parts, key=lambda part: part.port)
    ]
    vocab = next(part for part in parts if part.name == "vocab")
    lines += Secrets(data).client_instructions(vocab.environment)
    lines.append(
        f"For a link to the console: natvocab links add YOU --role reviewer --server {vocab.address}"
    )
    return "\n".join(
        [*lines, f"Ready. Try `natvocab send FILE --server {vocab.address} --wait`. Ctrl-C stops it all."]
    )


def _stop(children: Sequence[Child]) -> None:
    """Workers finish their steps while the services still answer, and Redis goes last."""
    workers = [child for child in children if child.part.name.startswith("worker")]
    broker = [child for child in children if child.part.name == REDIS]
    for group in (workers, [child for child in children if child not in (*workers, *broker)], broker):
        deadline = time.monotonic() + _STOP_SECONDS
        for child in group:
            child.process.terminate()
        for child in group:
            try:
                child.process.wait(deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                child.process.kill()
                child.process.wait()
