"""What happens around every call: it is admitted, timed and logged, and its errors become status codes."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

import grpc
from prometheus_client import Counter, Histogram

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc.channels import BATCH_HEADER, ERROR_TRAILER, RETRY_TRAILER, STATUS_CODES
from natvocab.rpc.errors import Busy, ServerBug, TimedOut, Unavailable
from natvocab.rpc.security.calls import Call, OpenCalls
from natvocab.rpc.serving.logs import current_batch

log = logging.getLogger("natvocab.rpc")

_CALLS = Counter("natvocab_rpc_calls", "Finished calls.", ["method", "code"])
_SECONDS = Histogram("natvocab_rpc_seconds", "How long calls took.", ["method"])

# A status travels in a header, which gRPC limits to 8 kB, and a character can take 12 bytes there.
_MAX_MESSAGE_LENGTH = 600

_OPEN_TO_ALL = "/grpc.health.v1.Health/"


class Interceptor(grpc.ServerInterceptor):
    def __init__(self, calls: OpenCalls) -> None:
        self._calls = calls

    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Any], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = continuation(details)
        if handler is None or details.method.startswith(_OPEN_TO_ALL):
            return handler
        name = details.method.rpartition(".")[2]
        method = handler.unary_unary or handler.unary_stream or handler.stream_unary or handler.stream_stream

        def run(call: Call, bodies: Iterator[bytes], context: grpc.ServicerContext) -> Any:
            requests = call.requests(
                _to_the_end(bodies), handler.request_deserializer, are_parts=not handler.response_streaming
            )
            return method(requests if handler.request_streaming else _only(requests), context)

        def answer(bodies: Iterator[bytes], context: grpc.ServicerContext) -> Any:
            with _observed(name, context), self._calls.admitted(name, context) as call:
                return run(call, bodies, context)

        def stream(bodies: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[Any]:
            with _observed(name, context), self._calls.admitted(name, context) as call:
                yield from run(call, bodies, context)

        # Every request is taken as a stream of bytes, so that none is read before its caller is known.
        if handler.response_streaming:
            return grpc.stream_stream_rpc_method_handler(stream, None, handler.response_serializer)
        return grpc.stream_unary_rpc_method_handler(answer, None, handler.response_serializer)


def _to_the_end(bodies: Iterator[bytes]) -> Iterator[bytes]:
    """gRPC may end a broken stream as if it were whole, and admit that it broke only at the next read."""
    yield from bodies
    next(bodies, None)


def _only(requests: Iterator[Any]) -> Any:
    for request in requests:
        return request
    raise InputError("The call has no request. Send one.")


@contextmanager
def _observed(method: str, context: grpc.ServicerContext) -> Iterator[None]:
    started, code = time.perf_counter(), grpc.StatusCode.OK
    batch = dict(context.invocation_metadata()).get(BATCH_HEADER)
    current_batch.set(None if batch is None else str(batch))
    try:
        if context.time_remaining() <= 0:
            raise TimedOut("The deadline passed before the call began.")
        yield
    except (grpc.RpcError, GeneratorExit):  # the caller went away
        code = grpc.StatusCode.CANCELLED
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        shown = _fit_to_show(error)
        code = STATUS_CODES[type(shown)]
        retry = [(RETRY_TRAILER, str(ceil(shown.retry_after * 1000)))] if isinstance(shown, Busy) else []
        context.set_trailing_metadata(((ERROR_TRAILER, type(shown).__name__), *retry))
        context.abort(code, str(shown)[:_MAX_MESSAGE_LENGTH])
    finally:
        seconds = time.perf_counter() - started
        _CALLS.labels(method, code.name).inc()
        _SECONDS.labels(method).observe(seconds)
        log.info("call", extra={"method": method, "code": code.name, "seconds": round(seconds, 4)})


def _fit_to_show(error: BaseException) -> NatvocabError:
    if isinstance(error, NatvocabError):
        return error if type(error) in STATUS_CODES else InputError(str(error))
    log.error("The call failed", exc_info=error)
    # These say nothing about the request, so they must not get an image parked.
    kind = Unavailable if isinstance(error, MemoryError | OSError) else ServerBug
    return kind(f"The server failed with {type(error).__name__}. Its log has the details.")
