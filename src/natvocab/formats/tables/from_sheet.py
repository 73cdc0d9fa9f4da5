"""A sheet's cells as marks, or as a plain table of strings."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.sources import Origin
from natvocab.formats.formulas import unguarded
from natvocab.formats.messages import row_error
from natvocab.formats.options import SIZE, ReadOptions
from natvocab.formats.sheet import Sheet, as_text
from natvocab.formats.tables.geometry import in_fractions
from natvocab.formats.tables.image_sizes import resolved_uris
from natvocab.languages import LANGUAGE
from natvocab.marks import BOX, MARK_SCHEMA
from natvocab.submissions.model import Submissions
from natvocab.submissions.rules import (
    ADDED_COLUMNS,
    CAST_COLUMNS,
    COORDINATES,
    POINT,
    VERDICT_COLUMNS,
    breaches,
    check_attributes,
    conforming,
    content_rules,
    settle_geometry,
    unknown_languages,
)

_TRIMMED = ("id", "image", "annotator", "object", "image_uri", "flag", "reference")


def submissions_from_sheet(sheet: Sheet, origin: Origin, wanted: Wanted, options: ReadOptions) -> Submissions:
    """One source's marks, less the rows that are bad on their own."""
    cells, attributes = _named_columns(sheet, wanted, origin.name)
    notes = [*(f"{origin.name}: {note}" for note in sheet.notes), *_assumed(cells, attributes, origin.name)]
    cells = cells.with_columns(
        *(_trimmed(pl.col(name)) for name in _TRIMMED if name in cells), pl.col("text").fill_null("")
    )
    # Null where the file names nobody at all, and empty in a row that lacks its name.
    annotator = pl.col("annotator").fill_null("") if "annotator" in cells else pl.lit(None, pl.String)
    cells = cells.with_columns(annotator=annotator)
    if "image_uri" in cells:
        cells = cells.with_columns(resolved_uris(cells["image_uri"], origin.folder))
    cells, rules = in_fractions(cells, sheet.rows, origin.name, options.allowing(origin.folder))
    marks = settle_geometry(conforming(cells, MARK_SCHEMA))
    read = origin.own(Submissions.of_table(marks, attributes, sheet.rows), sheet.unreadable).noting(*notes)
    bad = breaches(cells.with_columns(read.marks["annotator"]), content_rules() + rules)
    if LANGUAGE in attributes:
        bad = pl.concat([bad, unknown_languages(attributes[LANGUAGE])]).unique("index", keep="first")
    return read.rejecting(bad.sort("index"))


def strings_from_sheet(sheet: Sheet, source: str, wanted: Wanted) -> pl.DataFrame:
    sheet = _without_guards(sheet)
    found = wanted.locate(sheet.headers, source)
    if sheet.unreadable:
        raise row_error(source, *sheet.unreadable[0])
    table = pl.DataFrame(
        {name: as_text(sheet.columns[place]) for name, place in found.items()} | {"row": sheet.rows}
    )
    absent = pl.lit(None, pl.String)
    names = (*wanted.required, *wanted.optional)
    columns = {name: _trimmed(pl.col(name)) if name in found else absent for name in names}
    return table.select(**columns, row="row")


def _trimmed(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().replace("", None)


def _without_guards(sheet: Sheet) -> Sheet:
    if not sheet.for_spreadsheets:
        return sheet
    headers = unguarded(pl.Series(sheet.headers, dtype=pl.String)).to_list()
    return replace(sheet, headers=headers, columns=[unguarded(column) for column in sheet.columns])


def _named_columns(sheet: Sheet, wanted: Wanted, source: str) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """The input columns that a sheet has, and its attributes."""
    is_our_output = set(VERDICT_COLUMNS) <= set(sheet.headers)
    if is_our_output:
        sheet = _without_guards(sheet)
    if sheet.rows.is_empty() and not sheet.unreadable:
        raise InputError(f"{source}: there are no marks under the header. Export it again, or leave it out.")
    found = wanted.locate(sheet.headers, source)
    for shape in (POINT, BOX):
        if 0 < len(absent := [name for name in shape if name not in found]) < len(shape):
            raise wanted.missing(absent[0], sheet.headers, source)

    cells = {name: sheet.columns[place].alias(name) for name, place in found.items()}
    cells |= {name: as_text(column) for name, column in cells.items() if name not in COORDINATES}
    if "annotator" in cells and cells["annotator"].null_count() == len(sheet.rows) > 0:
        del cells["annotator"]
    is_cast = set(CAST_COLUMNS) <= set(sheet.headers)
    written = (*ADDED_COLUMNS, *(CAST_COLUMNS if is_cast else ()))
    others = {
        place: header
        for place, header in enumerate(sheet.headers)
        if place not in found.values()
        and not (is_our_output and header in written)
        and (header.strip() or sheet.columns[place].count())
    }
    check_attributes(source, len(others))
    known = {name: cells[name] for name in (*SIZE, LANGUAGE) if name in cells}
    names = _attribute_names(others, {*MARK_SCHEMA, *ADDED_COLUMNS, *known})
    attributes = known | {name: as_text(sheet.columns[place]) for name, place in names.items()}
    return pl.DataFrame(cells), {name: one.alias("").replace("", None) for name, one in attributes.items()}


def _assumed(cells: pl.DataFrame, attributes: Collection[str], source: str) -> Iterator[str]:
    if "annotator" not in cells:
        yield (
            f"{source} names no annotator, so its marks count as one person's. "
            "If a column does, pass --column annotator=HEADER."
        )
    others = {name.lower() for name in attributes}
    if "x" in cells and BOX[0] not in cells and ({"width", "height"} <= others or {"w", "h"} <= others):
        yield (
            f"{source} has a width and a height, but x and y are read as points. "
            f"For boxes, give {', '.join(BOX)}."
        )


def _attribute_names(headers: Mapping[int, str], reserved: Collection[str]) -> dict[str, int]:
    """A distinct name for each header, by position, that is none of the reserved ones."""
    given = {header.strip() for header in headers.values()}
    names: dict[str, int] = {}
    copies: dict[str, int] = {}
    for place, header in headers.items():
        stem = header.strip() or f"column_{place + 1}"
        if stem in reserved:
            stem = f"input_{stem}"
        name = stem
        while name in names or (name != header.strip() and name in given):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        names[name] = place
    return names
