"""Messages for scripts to read."""

import json

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message


def as_json_line(message: Message) -> str:
    """Protobuf's JSON, in which a 64-bit integer is a string, with zero values written out."""
    fields = MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    return json.dumps(fields)
