"""An analysis's options as an AnalyzeRequest, and back. Files travel as tables, never as paths."""

from collections.abc import Mapping
from typing import Any

from natvocab.analysis.catalog import find
from natvocab.analysis.inputs import READERS
from natvocab.errors import InputError
from natvocab.rpc.messages.tables import decode_table, encode_table
from natvocab.v1.vocabulary_pb2 import AnalyzeRequest

_NOT_OPTIONS = ("dataset", "analysis", "csv")


def encode_request(dataset: str, analysis: str, options: Mapping[str, Any]) -> AnalyzeRequest:
    find(analysis).check(options)
    fields: dict[str, Any] = {
        name: encode_table(READERS[name](value)) if name in READERS else value
        for name, value in options.items()
    }
    for name, value in options.items():
        if isinstance(value, str) and AnalyzeRequest.DESCRIPTOR.fields_by_name[name].is_repeated:
            fields[name] = [value]
    try:
        return AnalyzeRequest(dataset=dataset, analysis=analysis, **fields)
    except (TypeError, ValueError) as error:
        raise InputError(f"An option cannot be sent: {error}.\nCheck its type and size.") from None


def decode_options(request: AnalyzeRequest) -> dict[str, Any]:
    """Those that are present. The others keep the analysis's defaults."""
    return {
        field.name: decode_table(value)
        if field.name in READERS
        else list(value)
        if field.is_repeated
        else value
        for field, value in request.ListFields()
        if field.name not in _NOT_OPTIONS
    }
