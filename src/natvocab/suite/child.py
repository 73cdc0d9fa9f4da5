"""One supervised process."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from natvocab.rpc.channels import open_channel
from natvocab.rpc.defaults import GATEWAY, LOOPBACK
from natvocab.suite.layout import REDIS, Part

_PR_SET_PDEATHSIG = 1


class Child:
    def __init__(self, part: Part) -> None:
        self.part = part
        self.process = self._spawn()

    def restart(self) -> None:
        self.process = self._spawn()

    def is_healthy(self) -> bool:
        if self.part.name in (REDIS, GATEWAY):
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, self.part.port)) == 0
        with open_channel(f"{LOOPBACK}:{self.part.health_port}") as channel:
            check = health_pb2_grpc.HealthStub(channel).Check  # type: ignore[attr-defined]
            try:
                answer: health_pb2.HealthCheckResponse = check(health_pb2.HealthCheckRequest(), timeout=1)
            except grpc.RpcError:
                return False
        return answer.status == health_pb2.HealthCheckResponse.SERVING

    def _spawn(self) -> "subprocess.Popen[bytes]":
        self.started = time.monotonic()
        return subprocess.Popen(
            self.part.command,
            env={**os.environ, **self.part.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,  # logs and errors go to standard error
            # Ctrl-C then reaches the supervisor alone, which stops the processes in order.
            process_group=0,
            preexec_fn=_dying_with_parent(),
        )


def _dying_with_parent() -> Callable[[], object] | None:
    """On Linux, even `kill -9` of the supervisor leaves nothing behind."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
