"""Logs as one JSON object a line, each naming the batch that it is about."""

import logging
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

current_batch: ContextVar[str | None] = ContextVar("current_batch", default=None)


def log_as_json(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_batch)
    handler.setFormatter(
        JsonFormatter(
            ["levelname", "name", "message"],
            rename_fields={"levelname": "level", "name": "logger", "exc_info": "traceback"},
            static_fields={"service": service},
            timestamp="time",
        )
    )
    # Libraries are heard only when something is wrong.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("natvocab").setLevel(level.upper())
    logging.captureWarnings(True)


def _add_batch(record: logging.LogRecord) -> bool:
    if batch := current_batch.get():
        record.batch = batch
    return True
