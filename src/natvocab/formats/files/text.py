"""Bytes to text. UTF-8 and UTF-16 show what they are; a code page does not, and is never guessed at."""

import json
import re

from natvocab.errors import InputError

_SHOWN = 20


def decoded(data: bytes, source: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding)
        lines = re.split(r"\r\n?|\n", before)
        raise InputError(
            f"{source}, line {len(lines)}: the text is not {error.encoding.upper()} after "
            f"{lines[-1][-_SHOWN:]!r}. The file is damaged, or in a code page such as Windows-1252, and "
            'nothing in it says which. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def as_utf8(data: bytes, source: str) -> bytes:
    """For parsers that take bytes. What should be UTF-8 already is theirs to check, which saves a pass."""
    return data if json.detect_encoding(data) == "utf-8" else decoded(data, source).encode()
