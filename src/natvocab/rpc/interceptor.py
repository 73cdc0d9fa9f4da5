"""What happens around every call: errors become status codes, and the call is timed and logged."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from prometheus_client import Counter, Histogram

from natvocab.errors import InputError, NatvocabError
from natvocab.rpc.channels import BATCH_HEADER
from natvocab.rpc.errors import (
    ERROR_TRAILER,
    RETRY_AFTER_MS,
    STATUS_CODES,
    Busy,
    ServerBug,
    TimedOut,
    Unavailable,
)
from natvocab.rpc.logs import current_batch

log = logging.getLogger("natvocab.rpc")

_CALLS = Counter("natvocab_rpc_calls", "Finished calls.", ["method", "code"])
_SECONDS = Histogram("natvocab_rpc_seconds", "How long calls took.", ["method"])

# A status travels in a header, which gRPC limits to 8 kB, and a character can take 12 bytes there.
_MAX_MESSAGE_LENGTH = 600

_HANDLER_KINDS: dict[tuple[bool, bool], tuple[str, Callable[..., Any]]] = {
    (False, False): ("unary_unary", grpc.unary_unary_rpc_method_handler),
    (False, True): ("unary_stream", grpc.unary_stream_rpc_method_handler),
    (True, False): ("stream_unary", grpc.stream_unary_rpc_method_handler),
    (True, True): ("stream_stream", grpc.stream_stream_rpc_method_handler),
}


class Interceptor(grpc.ServerInterceptor):
    def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Any], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = continuation(details)
        if handler is None or not details.method.startswith("/natvocab."):
            return handler
        kind, make_handler = _HANDLER_KINDS[handler.request_streaming, handler.response_streaming]
        method, name = getattr(handler, kind), details.method.rpartition(".")[2]

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with _observed(name, context):
                return method(request, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with _observed(name, context):
                yield from method(request, context)

        return make_handler(
            stream if handler.response_streaming else answer,
            handler.request_deserializer,
            handler.response_serializer,
        )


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
        retry = [("retry-after-ms", str(RETRY_AFTER_MS))] if isinstance(shown, Busy) else []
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
