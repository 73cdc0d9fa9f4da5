"""gRPC channels to a service, and natvocab's errors as gRPC statuses."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import grpc

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc import errors
from natvocab.rpc.defaults import MAX_REQUEST_BYTES
from natvocab.rpc.security.credentials import Certificates, Credentials, Tls

# The id of the batch that a call works on, for the logs.
BATCH_HEADER = "natvocab-batch"
# A broken connection can give almost any status. This trailer shows that the server itself chose one.
ERROR_TRAILER = "natvocab-error"
RETRY_TRAILER = "retry-after-ms"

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
    """A TLS channel that is opened anew when the certificates change, since gRPC cannot reload them.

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


STATUS_CODES: dict[type[NatvocabError], grpc.StatusCode] = {
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    errors.Incompatible: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Unfinished: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Superseded: grpc.StatusCode.ABORTED,
    errors.StorageFull: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.ServerBug: grpc.StatusCode.INTERNAL,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
    errors.FailedHandshake: grpc.StatusCode.UNAVAILABLE,
    errors.Busy: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.RateLimited: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.TimedOut: grpc.StatusCode.DEADLINE_EXCEEDED,
}
_BY_NAME = {kind.__name__: kind for kind in STATUS_CODES}

# Every failure to connect has one status, and only its text says what happened. The first match wins.
_FAILED_HANDSHAKES = (
    (
        "certificate has expired",
        "The certificate of {server} has expired.\nRenew it, or check this machine's clock.",
    ),
    (
        "CERTIFICATE_VERIFY_FAILED",
        "The certificate of {server} is not trusted.\nSet NATVOCAB_TLS_CA to the authority that signed it.",
    ),
    (
        "Hostname Verification",
        "The certificate of {server} is for another name.\nSet NATVOCAB_TLS_NAME to one that it has.",
    ),
    (
        "WRONG_VERSION_NUMBER",
        "{server} does not use TLS.\nUnset the NATVOCAB_TLS_ variables. "
        "To send a token beyond loopback unencrypted, also set NATVOCAB_PLAINTEXT=true.",
    ),
    *(
        (
            sign,
            "Cannot reach {server}, which closed the connection.\nIf it uses TLS, set NATVOCAB_TLS_CA. "
            "If it uses mutual TLS, also set NATVOCAB_TLS_CERT and NATVOCAB_TLS_KEY.",
        )
        for sign in ("Socket closed", "reset by peer", "Broken pipe")
    ),
)


@contextmanager
def natvocab_errors(server: str) -> Iterator[None]:
    """Raise a failed call's status as the error that it stands for."""
    try:
        yield
    except grpc.RpcError as error:
        raise _from_status(error, server) from None


def _from_status(error: grpc.RpcError, server: str) -> NatvocabError:
    trailers: dict[str, str] = dict(error.trailing_metadata() or ())  # type: ignore[arg-type]
    if kind := _BY_NAME.get(trailers.get(ERROR_TRAILER, "")):
        chosen = kind(error.details() or "")
        if isinstance(chosen, errors.Busy) and RETRY_TRAILER in trailers:
            chosen.retry_after = int(trailers[RETRY_TRAILER]) / 1000
        return chosen
    match error.code():
        case grpc.StatusCode.RESOURCE_EXHAUSTED:
            return InputError(
                f"The request is over the limit of {MAX_REQUEST_BYTES >> 20} MB. Send less at once."
            )
        case grpc.StatusCode.UNIMPLEMENTED:
            return errors.Incompatible(
                f"{server} does not have this call.\n"
                "Use the vocab service's port, and the same release of natvocab."
            )
        case grpc.StatusCode.DEADLINE_EXCEEDED:
            return errors.TimedOut(f"{server} did not answer in time.")
    details = error.details() or ""
    for sign, text in _FAILED_HANDSHAKES:
        if sign in details:
            return errors.FailedHandshake(text.format(server=server))
    return errors.Unavailable(
        f"Cannot reach {server}.\nCheck the address, or start the services with `natvocab up`."
    )
