"""The errors that cross the wire, and the status code of each."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc.defaults import MAX_REQUEST_BYTES

# A broken connection can give almost any status. This trailer shows that the server itself chose one.
ERROR_TRAILER = "natvocab-error"
RETRY_TRAILER = "retry-after-ms"


class Unauthenticated(NatvocabError):
    """There is no token, or it is wrong, expired or revoked."""


class Forbidden(NatvocabError):
    """The token's scope is too small, or it is for another dataset."""


class NotFound(NatvocabError):
    """No such dataset, image or ontology."""


class AlreadyExists(NatvocabError):
    """A dataset has that name."""


class Incompatible(NatvocabError):
    """The two sides are different releases."""


class Superseded(NatvocabError):
    """The batch was finished or withdrawn, so its chain can stop."""


class StorageFull(NatvocabError):
    """The database could not write, and nothing of the request was kept."""


class Unfinished(NatvocabError):
    """Rows are deleted, but the database's files still hold them. The message says what is left to do."""


class ServerBug(NatvocabError):
    """The server failed in a way that it did not expect. The same request would fail again."""


class Unavailable(NatvocabError):
    """Something is down. Trying again may help."""


class Busy(Unavailable):
    """The server is up, but takes no more for `retry_after` seconds."""

    def __init__(self, message: str, *, retry_after: float = 0.2) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Busy):
    """This caller has asked too much. Others are still served."""


class TimedOut(Unavailable):
    """The call's deadline passed."""


class FailedHandshake(Unavailable):
    """Something listens at the address, but TLS is set otherwise there, or it closed the connection."""


STATUS_CODES: dict[type[NatvocabError], grpc.StatusCode] = {
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    NotFound: grpc.StatusCode.NOT_FOUND,
    AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    Incompatible: grpc.StatusCode.FAILED_PRECONDITION,
    Unfinished: grpc.StatusCode.FAILED_PRECONDITION,
    Superseded: grpc.StatusCode.ABORTED,
    StorageFull: grpc.StatusCode.RESOURCE_EXHAUSTED,
    ServerBug: grpc.StatusCode.INTERNAL,
    Unavailable: grpc.StatusCode.UNAVAILABLE,
    FailedHandshake: grpc.StatusCode.UNAVAILABLE,
    Busy: grpc.StatusCode.RESOURCE_EXHAUSTED,
    RateLimited: grpc.StatusCode.RESOURCE_EXHAUSTED,
    TimedOut: grpc.StatusCode.DEADLINE_EXCEEDED,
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
        if isinstance(chosen, Busy) and RETRY_TRAILER in trailers:
            chosen.retry_after = int(trailers[RETRY_TRAILER]) / 1000
        return chosen
    match error.code():
        case grpc.StatusCode.RESOURCE_EXHAUSTED:
            return InputError(
                f"The request is over the limit of {MAX_REQUEST_BYTES >> 20} MB. Send less at once."
            )
        case grpc.StatusCode.UNIMPLEMENTED:
            return Incompatible(
                f"{server} does not have this call.\n"
                "Use the vocab service's port, and the same release of natvocab."
            )
        case grpc.StatusCode.DEADLINE_EXCEEDED:
            return TimedOut(f"{server} did not answer in time.")
    details = error.details() or ""
    for sign, text in _FAILED_HANDSHAKES:
        if sign in details:
            return FailedHandshake(text.format(server=server))
    return Unavailable(
        f"Cannot reach {server}.\nCheck the address, or start the services with `natvocab up`."
    )
