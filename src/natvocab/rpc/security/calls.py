"""A gRPC call's rights, from its first header to its last message."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError

from natvocab.errors import InputError
from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.errors import RateLimited, Unauthenticated
from natvocab.rpc.security.authentication import Authenticator, bearer_digest
from natvocab.rpc.security.credentials import host_of
from natvocab.rpc.security.limits import Quota
from natvocab.rpc.security.policy import SERVICE, Grant, Need, Scope, caller, need_of

# An open call holds one of the server's threads. Users' calls get at most 768 of them and silent calls,
# which have sent no request yet, 128. That leaves 128 for the workers.
THREADS, MOST_OF_USERS, MOST_SILENT = 1024, 768, 128
MOST_OPEN_CALLS, MOST_OF_A_DATASET = 128, 256
# These stay open as long as their callers like, so each kind gets only a part of those shares.
_LASTING = ("AnnotationsService/SubmitStream", "AnnotationsService/Wait", "VocabularyService/Watch")
RECHECK_SECONDS = 1.0
# The requests that calls hold at once. A call with less than _FREE_BYTES is never refused for others' sake.
_BYTES_OF_A_DATASET, _BYTES_OF_USERS, _FREE_BYTES = 320 * 2**20, 512 * 2**20, 2 * 2**20
# These are done with each request before the next. Other streams are joined into one.
_ONE_BY_ONE = ("AnnotationsService/SubmitStream", "BackupsService/Restore")


@dataclass(frozen=True)
class Call:
    """An admitted call. `_count` is given each request and its size, before the servicer sees it."""

    _authenticator: Authenticator
    _need: Need
    _digest: str
    _grant: Grant
    _count: Callable[[object, int], None]

    def requests(
        self, bodies: Iterator[bytes], parse: Callable[[bytes], Any], *, are_parts: bool
    ) -> Iterator[Any]:
        """Each is checked. Of the parts of one request, only the first needs to name the dataset."""
        dataset = ""
        for number, body in enumerate(bodies):
            if number and self._grant is not SERVICE:
                self._wait_for_turn()
                self._authenticator.look_up(self._digest)
            try:
                request = parse(body)
            except DecodeError:
                raise InputError("The request is not this call's message. Make it from protos/.") from None
            if are_parts and hasattr(request, "dataset"):
                request.dataset = dataset = request.dataset or dataset
            self._need.check(self._grant, request)
            self._count(request, len(body))
            yield request

    def _wait_for_turn(self) -> None:
        """A stream that is too fast is slowed, since refusing it would lose its place."""
        while True:
            try:
                return self._authenticator.charge(self._digest)
            except RateLimited as limited:
                time.sleep(limited.retry_after)


class OpenCalls:
    """Admits calls, and counts the open ones so that no token and no dataset takes all threads."""

    def __init__(self, authenticator: Authenticator) -> None:
        self._authenticator = authenticator
        self._open: dict[str, dict[grpc.ServicerContext, float]] = {}  # by token, with the times they began
        self._silent: dict[grpc.ServicerContext, float] = {}  # their dataset is not known yet
        self._quota = Quota("open calls", each=MOST_OF_A_DATASET, total=MOST_OF_USERS)
        self._bytes = Quota("bytes of requests", each=_BYTES_OF_A_DATASET, total=_BYTES_OF_USERS)
        self._lasting = {
            method: Quota(f"calls of {method.partition('/')[2]}", each=192, total=384) for method in _LASTING
        }
        self._lock = threading.Lock()

    @contextmanager
    def admitted(self, method: str, context: grpc.ServicerContext) -> Iterator[Call]:
        """Decides from the headers alone all that they can decide."""
        header = str(dict(context.invocation_metadata()).get("authorization", ""))
        grant = self._authenticator.authenticate(header, host_of(unquote(context.peer())))
        need, digest = need_of(method), bearer_digest(header)
        grant.require(need.scope, grant.dataset)
        caller.set(grant)
        # Workers are never limited, since users wait for their results. GetDataset gives them the ontology.
        if need.scope is Scope.SERVICE or (grant is SERVICE and method == "DatasetsService/GetDataset"):
            yield Call(self._authenticator, need, digest, grant, lambda *_: None)
            return

        received: int | None = None

        def count(request: object, size: int) -> None:
            nonlocal received
            named = getattr(request, "dataset", grant.dataset)
            dataset = DEFAULT_DATASET if named == "" else named
            if received is None:
                self._forget_silence(context)
                for quota in filter(None, (self._lasting.get(method), self._quota)):
                    held.enter_context(quota.taken(dataset))
            if received is None or method in _ONE_BY_ONE:
                held_bytes.close()
                received = 0
            received += size
            if received > _FREE_BYTES:
                held_bytes.close()
                held_bytes.enter_context(self._bytes.taken(dataset, received))

        with ExitStack() as held, ExitStack() as held_bytes:
            if grant is not SERVICE:
                held.enter_context(self._counted(digest, context))
            with self._lock:
                self._silent[context] = time.monotonic()
            held.callback(self._forget_silence, context)
            yield Call(self._authenticator, need, digest, grant, count)

    @contextmanager
    def cancelling(self) -> Iterator[None]:
        """Meanwhile a thread cancels calls that send no request, and those whose token is revoked."""
        stopping = threading.Event()

        def recheck() -> None:
            while not stopping.wait(RECHECK_SECONDS):
                self._end_the_silent()
                self._end_the_revoked()

        threading.Thread(target=recheck, name="recheck", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()

    @contextmanager
    def _counted(self, digest: str, context: grpc.ServicerContext) -> Iterator[None]:
        with self._lock:
            theirs = self._open.setdefault(digest, {})
            if len(theirs) >= MOST_OPEN_CALLS:
                raise RateLimited(f"The token has {MOST_OPEN_CALLS} calls open.\nEnd some, or use another.")
            theirs[context] = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                del theirs[context]
                if not theirs:
                    del self._open[digest]

    def _forget_silence(self, context: grpc.ServicerContext) -> None:
        with self._lock:
            self._silent.pop(context, None)

    def _end_the_silent(self) -> None:
        """Cancel the oldest. Refusing the newest would refuse everybody, since every call starts silent."""
        before = time.monotonic() - RECHECK_SECONDS
        with self._lock:
            silent = [context for context, began in self._silent.items() if began < before]
        for context in silent[:-MOST_SILENT]:
            context.cancel()

    def _end_the_revoked(self) -> None:
        """Short calls are left to finish: the one that revokes its own token still gets its answer."""
        before = time.monotonic() - RECHECK_SECONDS
        with self._lock:
            lasting = {
                digest: [context for context, began in theirs.items() if began < before]
                for digest, theirs in self._open.items()
            }
        for digest, contexts in lasting.items():
            # While the database is down nothing can be revoked, and this thread must outlive that.
            with suppress(Exception):
                try:
                    if contexts:
                        self._authenticator.look_up(digest)
                except Unauthenticated:
                    for context in contexts:
                        context.cancel()
