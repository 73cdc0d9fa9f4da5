"""An analysis's options as an AnalyzeRequest, and back. Files travel as tables, never as paths."""

from typing import Any

from natvocab.rpc.messages.records import as_record
from natvocab.v1.vocabulary_pb2 import AnalyzeRequest

_NOT_OPTIONS = ("dataset", "analysis", "csv")


def decode_options(request: AnalyzeRequest) -> dict[str, Any]:
    """Those that are present. The others keep the analysis's defaults."""
    record = as_record(request)
    return {
        field.name: record[field.name] for field, _ in request.ListFields() if field.name not in _NOT_OPTIONS
    }
