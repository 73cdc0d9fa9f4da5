"""JSON Lines: one object a line."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from natvocab.formats.files.frames import as_sheet, cell_text
from natvocab.formats.files.streams import CHUNK, File, blocks_of
from natvocab.formats.messages import row_error
from natvocab.formats.options import INPUT_COLUMNS
from natvocab.formats.sheet import Sheet
from natvocab.formats.table import Table
from natvocab.parts import part_points
from natvocab.submissions.rules import check_attributes, check_density

_FIX = 'Write one object a line, as in {"image": "a.jpg", "text": "dog"}.'
_RECORD_COST = 5  # as Python's objects, in rows of a table
# Any other flat kind is a longer integer.
_EXAMPLES = {pl.Null: None, pl.Boolean: True, pl.Int64: 1, pl.Float64: 0.5, pl.String: "a"}


class _IrregularError(Exception):
    pass


def read_json_lines(file: File, source: str) -> Table:
    with suppress(_IrregularError, pl.exceptions.PolarsError):
        return Table.of(_regular_sheets(file, source))
    texts = (io.StringIO(block.decode(), newline=None) for block in blocks_of(file, size=CHUNK))
    return read_json_records(enumerate((line for text in texts for line in text), 1), source)


def _regular_sheets(file: File, source: str) -> Iterator[Sheet]:
    """Polars is several times quicker, but numbers no lines and rewrites nested values."""
    schemas, heights = list[pl.Schema](), list[int]()
    for block in blocks_of(file):
        heights.append(block.count(b"\n") + (not block.endswith(b"\n")))
        schemas.append(_schema_of(block))
        if any(kind.is_nested() for kind in schemas[-1].values()):
            raise _IrregularError
    schema = _common(schemas)
    check_attributes(source, len(schema.keys() - INPUT_COLUMNS))
    check_density(source, sum(heights), len(schema), lambda: sum(one.count(b":") for one in blocks_of(file)))
    first = 1
    for block, height in zip(blocks_of(file), heights, strict=True):
        table = pl.read_ndjson(block, schema=schema)
        # It turns half of a surrogate pair into NUL, and would read a key like ^a$ as a pattern.
        texts = (column.alias("cells") for column in table if column.dtype == pl.String)
        if table.height != height or any(one.str.contains("\0", literal=True).any() for one in texts):
            raise _IrregularError
        yield as_sheet(table, first, source)
        first += height


def _schema_of(lines: bytes) -> pl.Schema:
    return pl.scan_ndjson(lines, infer_schema_length=None).collect_schema()


def _common(schemas: list[pl.Schema]) -> pl.Schema:
    """What Polars would infer from all the blocks: it is shown a line like each."""
    if all(one == schemas[0] for one in schemas):
        return schemas[0]
    examples = ({name: _EXAMPLES.get(type(kind), 2**64) for name, kind in one.items()} for one in schemas)
    return _schema_of("\n".join(map(json.dumps, examples)).encode())


def read_json_records(texts: Iterable[tuple[int, str]], source: str) -> Table:
    """Numbered objects, each as JSON text."""
    return Table.of(_record_sheets(((row, text) for row, text in texts if text.strip()), source))


def _record_sheets(texts: Iterator[tuple[int, str]], source: str) -> Iterator[Sheet]:
    headers: dict[str, None] = {}
    unreadable: list[tuple[int, str]] = []
    count = filled = 0
    while some := list(islice(texts, part_points() // _RECORD_COST + 1)):
        records, rows = list[dict[str, Any]](), list[int]()
        for row, text in some:
            try:
                records.append(_parse(text.rstrip()))
                rows.append(row)
            except ValueError as error:
                unreadable.append((row, f"{error}. {_FIX}"))
        headers |= dict.fromkeys(key for record in records for key in record)
        count, filled = count + len(records), filled + sum(map(len, records))
        check_attributes(source, len(headers.keys() - INPUT_COLUMNS))
        check_density(source, count, len(headers), partial(int, filled))
        columns = [
            pl.Series([cell_text(one.get(key)) for one in records], dtype=pl.String) for key in headers
        ]
        yield Sheet(list(headers), columns, pl.Series(rows, dtype=pl.Int64))
    if unreadable and not count:
        raise row_error(source, *unreadable[0])
    columns = [pl.Series(dtype=pl.String) for _ in headers]
    yield Sheet(list(headers), columns, pl.Series(dtype=pl.Int64), unreadable)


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
