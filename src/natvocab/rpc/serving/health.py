"""Readiness and liveness, as standard gRPC health checks."""

import time
from collections.abc import Callable, Sequence

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from natvocab.rpc.channels import open_channel

LIVENESS = "liveness"

_STATUS = health_pb2.HealthCheckResponse


class Health(health.HealthServicer):
    """The service "" and each of `names` say whether to send calls. `is_alive` is asked at each probe."""

    def __init__(self, names: Sequence[str], *, is_alive: Callable[[], bool], drain_seconds: float) -> None:
        super().__init__()
        self._names = (health.OVERALL_HEALTH, *names)
        self._is_alive, self._drain_seconds, self._is_draining = is_alive, drain_seconds, False
        self.set_ready(False)

    def set_ready(self, is_ready: bool) -> None:
        for name in self._names:
            self.set(name, _STATUS.SERVING if is_ready and not self._is_draining else _STATUS.NOT_SERVING)

    def drain(self) -> None:
        """Stop being ready for good, and return once a load balancer has had time to see that."""
        if not self._is_draining:
            self._is_draining = True
            self.set_ready(False)
            time.sleep(self._drain_seconds)

    def add_to(self, server: grpc.Server) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self, server)

    def Check(self, request: health_pb2.HealthCheckRequest, context: grpc.ServicerContext) -> _STATUS:
        if request.service == LIVENESS:
            return _STATUS(
                status=_STATUS.SERVING if self._is_draining or self._is_alive() else _STATUS.NOT_SERVING
            )
        return super().Check(request, context)


def probe(address: str, service: str = "", *, seconds: float = 1) -> bool | None:
    """What a health port says of readiness, or of LIVENESS. None if it does not answer in time."""
    with open_channel(address) as channel:
        return probe_on(channel, service, seconds=seconds)


def probe_on(channel: grpc.Channel, service: str = "", *, seconds: float) -> bool | None:
    check = health_pb2_grpc.HealthStub(channel).Check  # type: ignore[attr-defined]
    try:
        answer: _STATUS = check(health_pb2.HealthCheckRequest(service=service), timeout=seconds)
    except grpc.RpcError:
        return None
    return answer.status == _STATUS.SERVING
