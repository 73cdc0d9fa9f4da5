"""JSON Lines: one object a line."""

import json
from typing import Any

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.frames import cell_text
from natvocab.formats.sheet import Sheet, decoded

_FIX = 'Write one object a line, as in {"image": "a.jpg", "text": "dog"}.'


def read_json_lines(data: bytes, source: str) -> Sheet:
    records: list[dict[str, Any]] = []
    rows, unreadable = [], []
    for row, line in enumerate(decoded(data, source).split("\n"), 1):
        if not line.strip():
            continue
        try:
            records.append(_parse(line))
            rows.append(row)
        except ValueError as error:
            unreadable.append((row, f"{error}. {_FIX}"))
    if unreadable and not records:
        raise InputError(f"{source}, row {unreadable[0][0]}: {unreadable[0][1]}")
    headers = list(dict.fromkeys(key for record in records for key in record))
    columns = [
        pl.Series([cell_text(record.get(key)) for record in records], dtype=pl.String) for key in headers
    ]
    return Sheet(headers, columns, pl.Series(rows, dtype=pl.Int64), unreadable)


def _parse(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
        if "\\ud" in line or "\\uD" in line:
            json.dumps(record, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise ValueError(f"the JSON is broken or cut off at character {error.colno}") from None
    except UnicodeEncodeError:
        raise ValueError("a \\u escape is only half of a character") from None
    except (RecursionError, ValueError):
        raise ValueError("a value is too long or too deeply nested") from None
    if not isinstance(record, dict):
        raise ValueError("the line is not a JSON object")
    return record
