"""Excel workbooks. The table may be on any sheet, and anywhere near its top."""

import io
import zipfile
from collections.abc import Iterator

import fastexcel
import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.headers import HEAD_ROWS, Wanted
from natvocab.formats.files.unpacking import DAMAGED_ZIP, Unpacker, open_member
from natvocab.formats.sheet import Sheet, numbered_from

# The reader allocates the whole rectangle around a sheet's cells, however few are filled.
_EMPTY_CELLS, _CELLS_PER_FILLED = 5_000_000, 10
_DAMAGED = (*DAMAGED_ZIP, fastexcel.FastExcelError)


def read_workbook(data: bytes, source: str, wanted: Wanted) -> Sheet:
    try:
        parts = _checked_sheets(data, source)
        errors = sum(part.count(b' t="e"') for part in parts)
        book = fastexcel.read_excel(data)
        tables = {name: _cells(book, name) for name in book.sheet_names}
    except InputError:
        raise
    except _DAMAGED:
        raise InputError(
            f"{source}: the workbook is cut off or damaged. Save it again, as xlsx or CSV."
        ) from None
    headers = {name: _header(table, wanted) for name, table in tables.items() if len(table)}
    if not headers:
        raise InputError(f"{source}: the workbook is empty. Export it again, or leave it out.")
    name = max(headers, key=lambda name: headers[name][0])
    (known, _), row = headers[name]
    if known > 1 and len(rivals := [other for other in headers if headers[other][0][0] == known]) > 1:
        raise InputError(
            f"{source}: the sheets {rivals[0]!r} and {rivals[1]!r} both have the columns. "
            "Save each sheet that you want as a file of its own."
        )
    body = tables[name].slice(row + 1)
    notes = [f"read the sheet {name!r} and no other."] * (len(headers) > 1)
    if errors:
        notes.append(f"cells in the workbook with an error such as #N/A, which count as empty: {errors:,}.")
    names = [cell or "" for cell in tables[name].row(row)]
    rows = numbered_from(row + 2, len(body))
    return Sheet(names, body.get_columns(), rows, for_spreadsheets=True, title=name, notes=notes)


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    return pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))


def _header(table: pl.DataFrame, wanted: Wanted) -> tuple[tuple[int, int], int]:
    """The best score of an early row as a header, and that row."""
    scores = [wanted.header_score([cell or "" for cell in row]) for row in table.head(HEAD_ROWS).iter_rows()]
    return max(scores), scores.index(max(scores))


def _checked_sheets(data: bytes, source: str) -> Iterator[bytes]:
    """Each sheet's XML, refusing a workbook that would take too much memory."""
    packed = io.BytesIO(data)
    archive, unpacker = zipfile.ZipFile(packed), Unpacker(packed, source)
    for member in archive.infolist():
        member.file_size = 2**62  # the stated size may lie, and would cut the count short
        part = b"".join(unpacker.chunks(open_member(archive, member, source)))
        if b"sheetData" not in part:
            continue
        if _is_sparse(part):
            raise InputError(
                f"{source}: a cell lies far from the rest of its sheet. Delete it (Ctrl+End finds it), "
                "or save the sheet as CSV."
            )
        yield part


def _is_sparse(sheet: bytes) -> bool:
    text = pl.Series([sheet.decode(errors="replace")])
    places = text.str.extract_all(r"""\sr\s*=\s*["'][A-Za-z]*\d+""").explode().drop_nulls()
    references = places.str.strip_chars_start(" \t\r\nr=").str.slice(1)
    letters = references.str.strip_chars_end("0123456789")
    rows = references.str.slice(letters.str.len_bytes()).cast(pl.Float64).max()
    columns = max((_column_number(each) for each in letters.unique()), default=0)
    return isinstance(rows, float) and rows * columns > _EMPTY_CELLS + _CELLS_PER_FILLED * len(places)


def _column_number(letters: str) -> int:
    return sum(
        (ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[:-9:-1])
    )
