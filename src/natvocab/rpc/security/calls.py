"""A gRPC call's rights, from its first header to its last message."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError

from natvocab.errors import InputError
from natvocab.rpc.errors import RateLimited, Unauthenticated
from natvocab.rpc.security.credentials import host_of
from natvocab.rpc.security.gate import Gate, bearer_digest
from natvocab.rpc.security.grants import SERVICE, Grant, caller
from natvocab.rpc.security.policy import Need, need_of
from natvocab.rpc.security.seats import Seats

# An open call holds one of the server's 512 threads. These leave some for the suite's own processes.
MOST_OPEN_CALLS, MOST_OF_A_DATASET, MOST_OF_USERS = 128, 256, 448
RECHECK_SECONDS = 1.0


class Call:
    def __init__(self, gate: Gate, need: Need, digest: str, grant: Grant) -> None:
        self._gate, self._need, self._digest, self._grant = gate, need, digest, grant

    def requests(
        self, bodies: Iterator[bytes], parse: Callable[[bytes], Any], *, are_parts: bool
    ) -> Iterator[Any]:
        """Each is checked. Of the parts of one request, only the first needs to name the dataset."""
        dataset = ""
        for number, body in enumerate(bodies):
            if number and self._grant is not SERVICE:
                self._wait_for_turn()
                self._gate.look_up(self._digest)
            try:
                request = parse(body)
            except DecodeError:
                raise InputError("The request is not this call's message. Make it from protos/.") from None
            if are_parts and hasattr(request, "dataset"):
                request.dataset = dataset = request.dataset or dataset
            self._need.check(self._grant, request)
            yield request

    def _wait_for_turn(self) -> None:
        """A stream that is too fast is slowed, since refusing it would lose its place."""
        while True:
            try:
                return self._gate.charge(self._digest)
            except RateLimited as limited:
                time.sleep(limited.retry_after)


class Calls:
    """The calls that are open, by token."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._open: dict[str, dict[grpc.ServicerContext, float]] = {}
        self._seats = Seats("open calls", each=MOST_OF_A_DATASET, total=MOST_OF_USERS)
        self._lock = threading.Lock()

    @contextmanager
    def admitted(self, method: str, context: grpc.ServicerContext) -> Iterator[Call]:
        """Decides from the headers alone all that they can decide."""
        header = str(dict(context.invocation_metadata()).get("authorization", ""))
        grant = self._gate.admit(header, host_of(unquote(context.peer())))
        need, digest = need_of(method), bearer_digest(header)
        grant.require(need.scope, grant.dataset)
        caller.set(grant)
        if grant is SERVICE:
            yield Call(self._gate, need, digest, grant)
            return
        with self._lock:
            theirs = self._open.setdefault(digest, {})
            if len(theirs) >= MOST_OPEN_CALLS:
                raise RateLimited(f"The token has {MOST_OPEN_CALLS} calls open.\nEnd some, or use another.")
            theirs[context] = time.monotonic()
        try:
            with self._seats.taken(grant.dataset):
                yield Call(self._gate, need, digest, grant)
        finally:
            with self._lock:
                del theirs[context]
                if not theirs:
                    del self._open[digest]

    @contextmanager
    def ending_the_revoked(self) -> Iterator[None]:
        stopping = threading.Event()

        def patrol() -> None:
            while not stopping.wait(RECHECK_SECONDS):
                self._end_the_revoked()

        threading.Thread(target=patrol, name="revocations", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()

    def _end_the_revoked(self) -> None:
        """Short calls are left to finish: the one that revokes its own token still gets its answer."""
        before = time.monotonic() - RECHECK_SECONDS
        with self._lock:
            lasting = {
                digest: [context for context, began in theirs.items() if began < before]
                for digest, theirs in self._open.items()
            }
        for digest, contexts in lasting.items():
            # While the database is down nothing can be revoked, and the patrol must outlive that.
            with suppress(Exception):
                try:
                    if contexts:
                        self._gate.look_up(digest)
                except Unauthenticated:
                    for context in contexts:
                        context.cancel()
