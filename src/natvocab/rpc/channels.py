"""Connections to a service."""

import threading
import time
from collections.abc import Callable
from typing import Any, cast

import grpc

from natvocab.rpc.security.credentials import Credentials, Tls
from natvocab.rpc.security.tls import Certificates

# The id of the batch that a call works on, for the logs.
BATCH_HEADER = "natvocab-batch"

# Both ends ping, so that a peer that vanished without closing is noticed within half a minute.
KEEPALIVE = [
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.keepalive_timeout_ms", 15_000),
    ("grpc.http2.ping_timeout_ms", 15_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]
_OPTIONS = [
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.max_receive_message_length", -1),
    # By default a restarted service may go unnoticed for two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # The name is looked up again whenever a connection ends, and servers end theirs as they age.
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
]
_RENEW_SECONDS = 10


def open_channel(address: str, credentials: Credentials | None = None) -> grpc.Channel:
    """`address` is HOST:PORT. Calls take turns among a name's addresses, or those of `ipv4:A:P,B:Q`."""
    credentials = credentials or Credentials()
    if credentials.encrypts(address):
        encrypted = cast(grpc.Channel, _Renewing(address, credentials.tls))
        return sending_token(encrypted, credentials.token)
    channel = grpc.insecure_channel(address, [*_OPTIONS, *KEEPALIVE])
    return sending_token(channel, credentials.token) if credentials.token else channel


def sending_token(channel: grpc.Channel, token: str) -> grpc.Channel:
    """The same connection, with this token instead of any that it had."""
    return grpc.intercept_channel(channel, _Bearer(token))


class _Bearer(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """gRPC's own call credentials would not do: they refuse a plaintext connection, even on loopback."""

    def __init__(self, token: str) -> None:
        self._header = ("authorization", f"Bearer {token}")

    def _intercept(self, continuation: Callable[[Any, Any], Any], details: Any, request: Any) -> Any:
        if "authorization" not in dict(metadata := details.metadata or ()):
            details = _Details(details, (*metadata, self._header))
        return continuation(details, request)

    intercept_unary_unary = intercept_unary_stream = _intercept  # type: ignore[assignment]
    intercept_stream_unary = intercept_stream_stream = _intercept  # type: ignore[assignment]


class _Details(grpc.ClientCallDetails):
    """A call's details with other metadata. Those that gRPC hands over are of a private type."""

    def __init__(self, details: grpc.ClientCallDetails, metadata: Any) -> None:
        for name in ("method", "timeout", "credentials", "wait_for_ready", "compression"):
            setattr(self, name, getattr(details, name))
        self.metadata = metadata


class _Renewing:
    """Stands for a TLS channel, and opens another when the files change, as gRPC's clients cannot.

    It works under an interceptor, which asks its channel for a method at each call.
    """

    def __init__(self, address: str, tls: Tls) -> None:
        self._address, self._certificates = address, Certificates(tls)
        self._options = [
            *_OPTIONS,
            *KEEPALIVE,
            *([("grpc.ssl_target_name_override", tls.name)] if tls.name else []),
        ]
        self._channels = [self._open()]  # the earlier ones may still carry streams
        self._checked, self._lock = time.monotonic(), threading.Lock()

    def __getattr__(self, name: str) -> Any:
        with self._lock:
            if time.monotonic() - self._checked > _RENEW_SECONDS:
                self._checked = time.monotonic()
                if self._certificates.renew():
                    self._channels.append(self._open())
        return getattr(self._channels[-1], name)

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def _open(self) -> grpc.Channel:
        credentials = grpc.ssl_channel_credentials(*self._certificates.pems)
        return grpc.secure_channel(self._address, credentials, self._options)
