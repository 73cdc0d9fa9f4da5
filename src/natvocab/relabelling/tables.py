"""Tables: other cells in the column of texts. Every row stays, with an empty cell where it has no class."""

import codecs
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from xml.sax.saxutils import escape

import msgspec
import polars as pl

from natvocab.errors import InputError
from natvocab.formats import INPUT_COLUMNS, Corpus, ReadOptions, read_corpus
from natvocab.formats.files.delimited import dialect_of
from natvocab.formats.files.frames import as_sheet, parquet_slices
from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.sources import is_packed, opened
from natvocab.formats.files.streams import CHUNK, File, blocks_of, bytes_of, chunks_of, spooled
from natvocab.formats.files.text import open_text
from natvocab.formats.files.workbook import read_workbook
from natvocab.formats.files.xml_documents import parsed_xml
from natvocab.formats.formulas import guarded
from natvocab.formats.messages import shown
from natvocab.formats.platforms.work import Export
from natvocab.formats.table import Table as Rows
from natvocab.formats.table import side_by_side
from natvocab.formats.writers.parquet import as_parquet
from natvocab.parts import in_order_of, joined, part_points
from natvocab.relabelling.cells import cells_of, spelled
from natvocab.relabelling.editing import (
    CONTROLS,
    OTHER_FORMATS,
    json_items,
    with_items,
    with_member,
)

Texts = Mapping[int, str | None]  # by the number of the row
Edit = Callable[[bytes, int], bytes]  # gives a record with another label

_CELL = re.compile(rb'(?s)<c r="([A-Z]+)(\d+)"([^>]*?)(?:/>|>(.*?)</c>)')


class ByRow:
    """Tables that follow each other by their `row`, to take rows from in turn. There is at least one."""

    def __init__(self, tables: Iterable[pl.DataFrame]) -> None:
        self._tables = (in_order_of(table, "row") for table in tables)
        self._left = next(self._tables)

    def before(self, row: int = 2**62) -> pl.DataFrame:
        taken = []
        while (cut := self._left["row"].search_sorted(row, "left")) == len(self._left):
            if (following := next(self._tables, None)) is None:
                break
            taken.append(self._left)
            self._left = following
        taken.append(self._left.head(cut))
        self._left = self._left.slice(cut)
        return joined(taken)


class Table:
    """`read` comes first. `notes` say where the new file differs in more than labels."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._source, self._options = path, shown(path), options
        self._wanted = Wanted(("image", "text"), INPUT_COLUMNS, options.columns)
        self.notes: list[str] = []

    def read(self) -> Corpus:
        """Its marks, with the ROW of each."""
        return read_corpus([self._path], self._options, on_open=self._keep)

    def _keep(self, table: Rows | Export) -> None:
        if not isinstance(table, Rows):
            raise InputError(f"{self._source}: this is an export of {table.platform}.\n{OTHER_FORMATS}")
        self._table = table
        self._column = replace(self._wanted, required=["text"]).locate(table, self._source)["text"]

    def rewritten(self, labels: ByRow, names: Sequence[str | None]) -> Iterator[bytes]:
        """`labels` has each `row` to change, with the place of its `label` among the names."""
        with opened(self._path) as file:
            if not is_packed(bytes_of(file, 0, CHUNK)):
                yield from self._text(file, labels, names)
            elif self._table.for_spreadsheets:
                texts = {row: names[label] for row, label in labels.before().iter_rows()}
                yield self._workbook(bytes_of(file), texts)
            else:
                yield from self._parquet(file, labels, pl.Series(names, dtype=pl.String))

    def _text(self, file: File, labels: ByRow, names: Sequence[str | None]) -> Iterator[bytes]:
        text, encoding = open_text(file, self._source)
        if self._table.for_spreadsheets:
            pieces = self._delimited(text, labels, names)
        elif re.match(rb"\s*(\[\s*)?\{", bytes_of(text, 0, CHUNK)):
            pieces = self._json(text, labels, names)
        else:
            lines = [CONTROLS.sub(" ", name or "").encode() for name in names]
            pieces = _with_lines(
                text, labels, lambda old, label: lines[label] + old[len(old.rstrip(b"\r\n")) :]
            )
        if encoding == "utf-8":
            return pieces
        new = spooled(pieces)
        try:
            return chunks_of(spooled(_encoded(new, encoding)))
        except UnicodeEncodeError:
            self.notes.append(f"The new file is in UTF-8, since {encoding} lacks letters of the classes.")
            return _encoded(new, "utf-8-sig")

    def _delimited(self, file: File, labels: ByRow, names: Sequence[str | None]) -> Iterator[bytes]:
        dialect = dialect_of(file, self._wanted)
        safe = guarded(pl.Series(names, dtype=pl.String).fill_null(""))
        spellings = [spelled(name, dialect, in_quotes=quotes) for name in safe for quotes in (False, True)]
        read = ByRow(side_by_side({"row": self._table.rows, "cell": self._table.columns[self._column]}))
        yield bytes_of(file, 0, dialect.offset)
        first = dialect.first_row
        for cells in cells_of(file, dialect, self._column):
            end = first + len(cells.starts)
            old, new = read.before(end), labels.before(end).unique("row", keep="last", maintain_order=True)
            self._check(cells.texts().gather(old["row"] - first), old["cell"])
            yield cells.replaced(new["row"].to_numpy() - first, new["label"].to_numpy(), spellings)
            first = end
        unfound = read.before()["cell"]
        self._check(unfound.clear(len(unfound)), unfound)

    def _json(self, file: File, labels: ByRow, names: Sequence[str | None]) -> Iterator[bytes]:
        key, values = self._table.headers[self._column], [msgspec.json.encode(name or "") for name in names]

        def edited(record: bytes, label: int) -> bytes:
            return with_member(record, key, values[label])

        if bytes_of(file, 0, CHUNK).lstrip().startswith(b"["):
            array = (text := bytes_of(file)).strip()
            records = _edited(list(map(bytes, items := json_items(array))), 1, labels, edited)
            yield text.replace(array, with_items(array, items, records))
        elif len(self._table) == 1 and self._table.whole().rows[0] == 1:  # one object may take several lines
            yield from _edited([bytes_of(file)], 1, labels, edited)
        else:
            yield from _with_lines(file, labels, edited)

    def _parquet(self, file: File, labels: ByRow, names: pl.Series) -> Iterator[bytes]:
        def edited(first: int, table: pl.DataFrame) -> pl.DataFrame:
            old, own = table.to_series(self._column), labels.before(first + len(table))
            (cells,) = as_sheet(old.to_frame(), first, self._source).columns
            new = (
                cells.alias(old.name).cast(pl.String).scatter(own["row"] - first, names.gather(own["label"]))
            )
            is_coded = old.dtype in (pl.Categorical, pl.Enum)
            return table.replace_column(self._column, new.cast(pl.Categorical) if is_coded else new)

        file.seek(0)
        metadata = {key: one for key, one in pl.read_parquet_metadata(file).items() if key != "ARROW:schema"}
        return as_parquet(map(edited, count(1, part_points()), parquet_slices(file, self._source)), metadata)

    def _workbook(self, data: bytes, texts: Texts) -> bytes:
        old, file = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
        part = _sheet_part(old, self._table.title, self._source)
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


def _with_lines(file: File, labels: ByRow, edit: Edit) -> Iterator[bytes]:
    first = 1
    for block in blocks_of(file, size=CHUNK):
        lines = block.splitlines(keepends=True)
        yield b"".join(_edited(lines, first, labels, edit))
        first += len(lines)


def _edited(records: list[bytes], first: int, labels: ByRow, edit: Edit) -> list[bytes]:
    for row, label in labels.before(first + len(records)).iter_rows():
        records[row - first] = edit(records[row - first], label)
    return records


def _encoded(utf8: File, encoding: str) -> Iterator[bytes]:
    return codecs.iterencode(codecs.iterdecode(chunks_of(utf8), "utf-8"), encoding)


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
