"""One supervised process."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from natvocab.rpc.defaults import LOOPBACK
from natvocab.rpc.serving.health import LIVENESS, probe
from natvocab.suite.layout import REDIS, Part

_PR_SET_PDEATHSIG = 1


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
        """It says so, or has not answered for that long. Until its first answer it may be compiling."""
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
