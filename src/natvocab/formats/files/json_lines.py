"""JSON Lines: one object a line."""

import io
import json
from collections.abc import Iterable
from typing import Any

import polars as pl

from natvocab.formats.files.frames import cell_text, read_polars
from natvocab.formats.messages import row_error
from natvocab.formats.options import INPUT_COLUMNS
from natvocab.formats.sheet import Sheet
from natvocab.submissions.rules import check_attributes, check_density

_FIX = 'Write one object a line, as in {"image": "a.jpg", "text": "dog"}.'


def read_json_lines(data: bytes, source: str) -> Sheet:
    if regular := _read_regular(data, source):
        return regular
    return read_json_records(enumerate(io.StringIO(data.decode(), newline=None), 1), source)


def _read_regular(data: bytes, source: str) -> Sheet | None:
    """Polars is several times quicker, but numbers no lines and rewrites nested values."""
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    try:
        schema = pl.scan_ndjson(data, infer_schema_length=None).collect_schema()
        if any(kind.is_nested() for kind in schema.values()):
            return None
        check_attributes(source, len(schema.keys() - INPUT_COLUMNS))
        check_density(source, lines, len(schema), lambda: data.count(b":"))
        table = pl.read_ndjson(data, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if table.height != lines:
        return None
    # It turns half of a surrogate pair into NUL.
    if any(column.str.contains("\0", literal=True).any() for column in table if column.dtype == pl.String):
        return None
    return read_polars(table, source)


def read_json_records(texts: Iterable[tuple[int, str]], source: str) -> Sheet:
    """Numbered objects, each as JSON text."""
    records: list[dict[str, Any]] = []
    rows, unreadable = [], []
    for row, text in texts:
        if not text.strip():
            continue
        try:
            records.append(_parse(text.rstrip()))
            rows.append(row)
        except ValueError as error:
            unreadable.append((row, f"{error}. {_FIX}"))
    if unreadable and not records:
        raise row_error(source, *unreadable[0])
    headers = list(dict.fromkeys(key for record in records for key in record))
    check_attributes(source, len(set(headers) - set(INPUT_COLUMNS)))
    check_density(source, len(records), len(headers), lambda: sum(map(len, records)))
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
