"""Tables: other cells in the column of texts. Every row stays, with an empty cell where it has no class."""

import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from xml.sax.saxutils import escape

import msgspec
import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.delimited import split_at_column
from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.sources import is_packed, open_sources
from natvocab.formats.files.text import read_text
from natvocab.formats.files.workbook import read_workbook
from natvocab.formats.files.xml_documents import parsed_xml
from natvocab.formats.formulas import guarded
from natvocab.formats.messages import shown
from natvocab.formats.table import Table as Rows
from natvocab.relabelling.editing import (
    CONTROLS,
    OTHER_FORMATS,
    json_items,
    with_items,
    with_member,
)

Texts = Mapping[int, str | None]  # by the number of the row

_CELL = re.compile(rb'(?s)<c r="([A-Z]+)(\d+)"([^>]*?)(?:/>|>(.*?)</c>)')


class Table:
    """`data` is the file, unpacked. `notes` say where the new one differs in more than labels."""

    def __init__(self, path: Path, data: bytes, wanted: Wanted) -> None:
        self._data, self._source, self._wanted = data, shown(path), wanted
        ((_, sheet),) = open_sources([path], wanted)
        if not isinstance(sheet, Rows):
            raise InputError(f"{self._source}: this is an export of {sheet.platform}.\n{OTHER_FORMATS}")
        self._sheet = sheet.whole()
        self._column = replace(wanted, required=["text"]).locate(sheet, self._source)["text"]
        self.notes: list[str] = []

    def rewritten(self, rows: pl.Series, labels: pl.Series) -> bytes:
        texts = dict(zip(rows.to_list(), labels.to_list(), strict=True))
        if is_packed(self._data):
            return self._workbook(texts) if self._sheet.for_spreadsheets else self._parquet(texts)
        text, encoding = read_text(self._data, self._source)
        if not self._sheet.for_spreadsheets and re.match(rb"\s*(\[\s*)?\{", text):
            new = self._json(text, texts)
        else:
            new = (self._delimited if self._sheet.for_spreadsheets else _lines)(text, texts)
        try:
            return new.decode().encode(encoding)
        except UnicodeEncodeError:
            self.notes.append(f"The new file is in UTF-8, since {encoding} lacks letters of the classes.")
            return new.decode().encode("utf-8-sig")

    def _delimited(self, text: bytes, texts: Texts) -> bytes:
        cells = split_at_column(text, self._wanted, self._column)
        found = pl.Series(cells.pieces[2::4], dtype=pl.Binary).cast(pl.String)
        self._check(
            found.gather(self._sheet.rows - cells.first_row, null_on_oob=True),
            self._sheet.columns[self._column],
        )
        names = pl.Series(list({*texts.values()} - {None}), dtype=pl.String)
        safe = {None: "", **dict(zip(names, guarded(names), strict=True))}
        plain, quoted = (
            {name: cells.spelled(one, quote) for name, one in safe.items()} for quote in (False, True)
        )
        pieces, first = cells.pieces, 2 - 4 * cells.first_row
        for row, name in texts.items():
            at = first + 4 * row
            pieces[at] = quoted[name] if pieces[at].startswith(b'"') else plain[name]
        return b"".join([cells.above, *pieces])

    def _json(self, text: bytes, texts: Texts) -> bytes:
        key = self._sheet.headers[self._column]
        array = text.strip()
        items = json_items(array) if array.startswith(b"[") else None
        if items is not None:
            records = list(map(bytes, items))
        else:  # one object may take several lines
            records = [text] if self._sheet.rows.to_list() == [1] else text.splitlines(keepends=True)
        spelled = {name: msgspec.json.encode(name or "") for name in set(texts.values())}
        for row, name in texts.items():
            records[row - 1] = with_member(records[row - 1], key, spelled[name])
        return b"".join(records) if items is None else text.replace(array, with_items(array, items, records))

    def _parquet(self, texts: Texts) -> bytes:
        table, file = pl.read_parquet(io.BytesIO(self._data)), io.BytesIO()
        old = table.to_series(self._column)
        new = old.cast(pl.String).scatter(
            [row - 1 for row in texts], pl.Series(list(texts.values()), dtype=pl.String)
        )
        table.replace_column(
            self._column, new.cast(pl.Categorical) if old.dtype in (pl.Categorical, pl.Enum) else new
        )
        metadata = pl.read_parquet_metadata(io.BytesIO(self._data))
        table.write_parquet(
            file, metadata={key: one for key, one in metadata.items() if key != "ARROW:schema"}
        )
        return file.getvalue()

    def _workbook(self, texts: Texts) -> bytes:
        old, file = zipfile.ZipFile(io.BytesIO(self._data)), io.BytesIO()
        part = _sheet_part(old, self._sheet.title, self._source)
        with zipfile.ZipFile(file, "w") as new:
            for member in old.infolist():
                content = old.read(member)
                new.writestr(member, self._cells(content, texts) if member.filename == part else content)
        sheet = read_workbook(file.getvalue(), self._source, self._wanted)
        written = dict(zip(sheet.rows, sheet.columns[self._column], strict=True))
        self._check(
            pl.Series(list(map(written.get, texts)), dtype=pl.String),
            pl.Series(list(texts.values()), dtype=pl.String),
        )
        return file.getvalue()

    def _cells(self, sheet: bytes, texts: Texts) -> bytes:
        """Text in the cell itself needs no change to the shared strings, and is never a formula."""
        filled = {letters for letters, _, _, content in _CELL.findall(sheet) if content}
        column = min(map(_column_number, filled), default=0) + self._column
        ours = {letters for letters in filled if _column_number(letters) == column}

        def cell(found: re.Match[bytes]) -> bytes:
            letters, row, attributes, content = found.groups()
            if letters not in ours or int(row) not in texts or b"<f" in (content or b""):
                return found[0]
            text = escape(CONTROLS.sub(" ", texts[int(row)] or "")).encode()
            style = b"".join(re.findall(rb' s="\d+"', attributes))
            return b'<c r="%s%s"%s t="inlineStr"><is><t>%s</t></is></c>' % (letters, row, style, text)

        return _CELL.sub(cell, sheet)

    def _check(self, found: pl.Series, meant: pl.Series) -> None:
        """Reading and editing find cells in different ways, and a label must never go in another row."""
        differs = found.ne_missing(meant)
        first, second = (
            one.filter(differs).fill_null("").str.replace_all(r'["\s]', "") for one in (found, meant)
        )
        if not first.equals(second):
            raise InputError(
                f"{self._source}: its labels cannot be changed in place, since it has formulas for them, or "
                "unusual quotes or line ends.\nSave it as CSV from a spreadsheet, and give that file."
            )


def _lines(text: bytes, texts: Texts) -> bytes:
    """A list with a name a line."""
    pieces = re.split(rb"(\r\n?|\n)", text)
    for row, name in texts.items():
        pieces[2 * (row - 1)] = CONTROLS.sub(" ", name or "").encode()
    return b"".join(pieces)


def _sheet_part(book: zipfile.ZipFile, title: str, source: str) -> str | None:
    sheets, links = (
        parsed_xml(book.read(f"xl/{name}"), source) for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    ids = {
        value
        for one in sheets.iterfind(".//{*}sheet")
        if one.get("name") == title
        for key, value in one.items()
        if key.endswith("}id")
    }
    targets = (one.get("Target", "") for one in links if one.get("Id") in ids)
    return next((one[1:] if one.startswith("/") else f"xl/{one}" for one in targets), None)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
