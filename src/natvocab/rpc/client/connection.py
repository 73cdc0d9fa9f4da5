"""A client's channel and stubs, and the waiting out of outages."""

import copy
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import grpc
import tenacity
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass

from natvocab.errors import InputError
from natvocab.rpc.channels import natvocab_errors, open_channel, sending_token
from natvocab.rpc.defaults import DEFAULT_DATASET, default_address
from natvocab.rpc.errors import Busy, FailedHandshake, RateLimited, Unavailable
from natvocab.rpc.messages.parts import in_parts
from natvocab.rpc.messages.records import Record, as_message, as_record
from natvocab.rpc.security.credentials import Credentials
from natvocab.v1.annotations_pb2_grpc import AnnotationsServiceStub
from natvocab.v1.annotators_pb2_grpc import AnnotatorsServiceStub
from natvocab.v1.backups_pb2_grpc import BackupsServiceStub
from natvocab.v1.browse_pb2_grpc import BrowseServiceStub
from natvocab.v1.classes_pb2_grpc import ClassesServiceStub
from natvocab.v1.connections_pb2_grpc import ConnectionsServiceStub
from natvocab.v1.datasets_pb2_grpc import DatasetsServiceStub
from natvocab.v1.releases_pb2_grpc import ReleasesServiceStub
from natvocab.v1.review_pb2_grpc import ReviewServiceStub
from natvocab.v1.suggestions_pb2_grpc import SuggestionsServiceStub
from natvocab.v1.tasks_pb2_grpc import TasksServiceStub
from natvocab.v1.tokens_pb2_grpc import TokensServiceStub
from natvocab.v1.vocabulary_pb2_grpc import VocabularyServiceStub

# Where a program has set no logging up, Python prints warnings on standard error.
log = logging.getLogger("natvocab.client")

R = TypeVar("R")
T = TypeVar("T")

CALL_SECONDS, STREAM_SECONDS = 120, 3_600
# A server that has never answered gets time to restart, unless its TLS does not match.
_FIRST_CONTACT_SECONDS, _HANDSHAKE_SECONDS = 60, 3
_QUIET_SECONDS = 1


class Transport:
    def __init__(
        self,
        server: str | None = None,
        *,
        dataset: str = DEFAULT_DATASET,
        patience: float = 300,
        credentials: Credentials | None = None,
        gateway: str | None = None,
    ) -> None:
        self.server, self.dataset = server or default_address("vocab"), dataset
        self._patience, self._has_answered, self._gateway_address = patience, False, gateway
        self.credentials = credentials or Credentials.from_environment()
        self._use(open_channel(self.server, self.credentials))

    def _use(self, channel: grpc.Channel) -> None:
        self._channel = channel
        # For `ask`.
        self.browse = BrowseServiceStub(channel)
        self.connections = ConnectionsServiceStub(channel)
        self.releases = ReleasesServiceStub(channel)
        self.review = ReviewServiceStub(channel)
        self.tasks = TasksServiceStub(channel)
        self.tokens = TokensServiceStub(channel)
        others = (
            BackupsServiceStub,
            ClassesServiceStub,
            DatasetsServiceStub,
            SuggestionsServiceStub,
            VocabularyServiceStub,
        )
        stubs = [self.browse, self.connections, self.releases, self.review, self.tasks, self.tokens]
        stubs += (stub(channel) for stub in (AnnotationsServiceStub, AnnotatorsServiceStub, *others))
        self._rpcs: dict[str, Any] = {name: rpc for stub in stubs for name, rpc in vars(stub).items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def of(self, dataset: str) -> Self:
        """A client of another dataset on the same connection."""
        other = copy.copy(self)
        other.dataset = dataset
        return other

    def with_token(self, token: str) -> Self:
        """A client with another token on the same connection. Pass its own stubs to its `ask`."""
        needs_tls = Credentials(token, self.credentials.tls).encrypts(self.server)
        if needs_tls and not self.credentials.encrypts(self.server):
            raise InputError(f"The connection to {self.server} is not encrypted.\nOpen one with the token.")
        other = copy.copy(self)
        other._use(sending_token(self._channel, token))
        return other

    def call(self, rpc: str, /, **fields: Any) -> Record:
        """Make any call that has one answer, such as `call("GetEntity", entity=...)`, in plain Python."""
        request, method = self._request(rpc, **fields), self._rpcs[rpc]
        if isinstance(method, grpc.StreamUnaryMultiCallable):  # its tables may not fit in one message
            return as_record(self._retried(lambda: method(in_parts(request), timeout=STREAM_SECONDS)))
        if not isinstance(method, grpc.UnaryUnaryMultiCallable):
            raise InputError(f"{rpc} answers with a stream.\nUse the client's own method for it.")
        return as_record(self._call(method, request))

    def items(self, rpc: str, /, **fields: Any) -> Iterator[Record]:
        """Like `call`, for a List call: the items of every page, which are the answer's first field."""
        request = self._request(rpc, **fields)
        if not hasattr(request, "page_token"):
            raise InputError(f"{rpc} is no List call.\nMake it with `call`.")
        while True:
            page = self._call(self._rpcs[rpc], request)
            yield from map(as_record, getattr(page, page.DESCRIPTOR.fields[0].name))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def ask(self, method: "grpc.UnaryUnaryMultiCallable[R, T]", request: R) -> T:
        """Make a call of one of the public stubs, such as `review`, on this client's dataset."""
        if hasattr(request, "dataset"):
            request.dataset = self.dataset
        return self._call(method, request)

    def _streamed(self, rpc: str, read: Callable[[Iterator[Any]], T], seconds: float, /, **fields: Any) -> T:
        """What `read` makes of a call's stream of answers. After an outage it starts over."""
        request = self._request(rpc, **fields)
        return self._retried(lambda: read(self._rpcs[rpc](request, timeout=seconds)))

    def _request(self, rpc: str, /, **fields: Any) -> Any:
        if rpc not in self._rpcs:
            raise InputError(f"The vocab service has no call {rpc!r}.\nUse a name such as GetEntity.")
        descriptor = descriptor_pool.Default().FindMessageTypeByName(f"natvocab.v1.{rpc}Request")
        ours = {"dataset": self.dataset} if "dataset" in descriptor.fields_by_name else {}
        return as_message(GetMessageClass(descriptor), ours | fields)

    def _reach(self) -> None:
        """Wait for a first answer, so that a long call which fails later gets the full `patience`."""
        self.call("ListDatasets", page_size=1)

    def _call(self, method: "grpc.UnaryUnaryMultiCallable[Any, T]", request: object) -> T:
        return self._retried(lambda: method(request, timeout=CALL_SECONDS))

    def _retried(self, call: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                with natvocab_errors(self.server):
                    answer = call()
            except Busy:
                self._has_answered = True
                raise
            self._has_answered = True
            return answer

        return wait_out(attempt, self._patience, has_answered=lambda: self._has_answered)


def wait_out(
    call: Callable[[], T], patience: float, *, has_answered: Callable[[], bool] = lambda: False
) -> T:
    """Call again while it is Unavailable. The cause is logged early, since it may be a wrong address."""
    failed_time, has_warned = 0.0, False

    def is_hopeless(state: tenacity.RetryCallState) -> bool:
        """Patience runs from the first failure, however long the call had gone well."""
        nonlocal failed_time, has_warned
        failed_time = failed_time or time.monotonic()
        waited, error = time.monotonic() - failed_time, state.outcome and state.outcome.exception()
        first_contact = _HANDSHAKE_SECONDS if isinstance(error, FailedHandshake) else _FIRST_CONTACT_SECONDS
        limit = patience if has_answered() else min(patience, first_contact)
        if _QUIET_SECONDS <= waited < limit and limit > _HANDSHAKE_SECONDS and not has_warned:
            log.warning("%s\nTrying again for up to %g s.", error, limit)
            has_warned = True
        return waited >= limit

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Unavailable),
        wait=tenacity.wait_combine(tenacity.wait_random_exponential(0.1, max=1), _as_long_as_asked),
        stop=is_hopeless,
        reraise=True,
    )(call)


def _as_long_as_asked(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return error.retry_after if isinstance(error, RateLimited) else 0
