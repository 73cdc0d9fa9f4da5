"""Bytes to text."""

import json
import re

import polars as pl

from natvocab.errors import InputError

_SHOWN = 20
# What Excel's plain "CSV" is on Western, Cyrillic and East Asian Windows.
_CODE_PAGES = ("cp1252", "cp1251", "cp932", "gb18030", "cp949")


def decoded(data: bytes, source: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding)
        lines = re.split(r"\r\n?|\n", before)
        raise InputError(
            f"{source}, line {len(lines)}: the text is not {error.encoding.upper()} after "
            f"{lines[-1][-_SHOWN:]!r}. The file is damaged, or in an unusual code page. "
            'Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def as_utf8(data: bytes, source: str) -> bytes:
    """For parsers that take bytes. What should be UTF-8 already is theirs to check, which saves a pass."""
    return data if json.detect_encoding(data) == "utf-8" else decoded(data, source).encode()


def from_code_page(data: bytes) -> tuple[bytes, list[str]]:
    """A spreadsheet's text as UTF-8, with a note if it was in a code page. Anything else stays as it is."""
    if not (encoding := code_page(data)):
        return data, []
    return data.decode(encoding).encode(), [f"read as {encoding}. If letters look wrong, save it as UTF-8."]


def code_page(data: bytes) -> str | None:
    if _is_utf8(data):
        return None
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_CODE_PAGES, no_match_encoding=None)
    try:
        data.decode(encoding := found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        return None
    return encoding


def _is_utf8(data: bytes) -> bool:
    """Even if damaged: as a code page, every accented letter would be wrong."""
    try:
        pl.Series([data]).cast(pl.String)  # ten times as quick as decoding
    except pl.exceptions.ComputeError:
        sound = data.decode(errors="ignore")
        return len(data) - len(sound.encode()) <= len(sound) - len(sound.encode("ascii", "ignore"))
    return True
