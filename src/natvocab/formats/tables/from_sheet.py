"""A sheet's cells as marks, or as a plain table of strings."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.headers import Wanted, is_our_output
from natvocab.formats.files.sources import Origin
from natvocab.formats.files.usual_headers import plain
from natvocab.formats.formulas import unguarded
from natvocab.formats.messages import row_error
from natvocab.formats.options import BBOX, BOX_SIZE, SIZE, ReadOptions
from natvocab.formats.sheet import Sheet, as_numbers, as_text
from natvocab.formats.tables.geometry import in_fractions
from natvocab.formats.tables.image_sizes import resolved_uris
from natvocab.formats.tables.place_columns import Places, find_places
from natvocab.formats.tables.place_headers import unread_places
from natvocab.formats.tables.scores import SCORE_RULE, are_scores, passing_over, scored_rows, without_blanks
from natvocab.languages import LANGUAGE
from natvocab.marks import BOX, MARK_SCHEMA, OUTLINE, SCORE
from natvocab.submissions.model import Submissions, with_composed_images
from natvocab.submissions.rules import (
    ADDED_COLUMNS,
    CAST_COLUMNS,
    COORDINATES,
    POINT,
    breaches,
    check_attributes,
    conforming,
    content_rules,
    settle_geometry,
    unknown_languages,
)

_TRIMMED = ("id", "image", "annotator", "object", "image_uri", "flag", "reference")
_OF_PLACES = (*COORDINATES, BBOX, *BOX_SIZE)


def submissions_from_sheet(sheet: Sheet, origin: Origin, wanted: Wanted, options: ReadOptions) -> Submissions:
    """One source's marks, less the rows that are bad on their own."""
    cells, attributes, places, assumed = _named_columns(sheet, wanted, origin.name, options)
    is_unsigned = "annotator" not in cells
    cells = cells.with_columns(
        *(_trimmed(pl.col(name)) for name in _TRIMMED if name in cells), pl.col("text").fill_null("")
    )
    # Null where the file names nobody, and empty where a column that is surely the annotator's lacks a name.
    if is_unsigned:
        cells = cells.with_columns(annotator=pl.lit(None, pl.String))
    elif plain(wanted.header_of("annotator")) in map(plain, sheet.headers):
        cells = cells.with_columns(pl.col("annotator").fill_null(""))
    elif unnamed := cells["annotator"].null_count():
        assumed.append(f"rows that name no annotator, and count as one person's: {unnamed:,}.")
    if "image_uri" in cells:
        cells = cells.with_columns(resolved_uris(cells["image_uri"], origin.folder))
    cells, rules, of_boxes = in_fractions(cells, places, sheet.rows, origin, options)
    rows, notes = sheet.rows, [*sheet.notes, *assumed, *of_boxes]
    if SCORE in cells:
        kept, of_scores = scored_rows(cells[SCORE], options)
        cells, rows, notes, rules = (
            cells.filter(kept),
            rows.filter(kept),
            notes + of_scores,
            [*rules, SCORE_RULE],
        )
        attributes = {name: one.filter(kept) for name, one in attributes.items()}
    notes = [f"{origin.name}: {note}" for note in notes]
    if is_unsigned:
        notes.append(
            f"{origin.name} names no annotator, so its marks count as one person's. "
            "If a column does, pass --column annotator=HEADER."
        )
    marks = settle_geometry(conforming(cells, MARK_SCHEMA))
    read = origin.own(Submissions.of_table(marks, attributes, rows), sheet.unreadable).noting(*notes)
    bad = breaches(cells.with_columns(read.marks["annotator"]), content_rules() + rules)
    if LANGUAGE in attributes:
        bad = pl.concat([bad, unknown_languages(attributes[LANGUAGE])]).unique("index", keep="first")
    return read.rejecting(bad.sort("index"))


def strings_from_sheet(sheet: Sheet, source: str, wanted: Wanted) -> pl.DataFrame:
    sheet = _without_guards(sheet)
    found = wanted.locate(sheet, source)
    if sheet.unreadable:
        raise row_error(source, *sheet.unreadable[0])
    table = pl.DataFrame(
        {name: as_text(sheet.columns[place]) for name, place in found.items()} | {"row": sheet.rows}
    )
    absent = pl.lit(None, pl.String)
    names = (*wanted.required, *wanted.optional)
    columns = {name: _trimmed(pl.col(name)) if name in found else absent for name in names}
    table = table.select(**columns, row="row")
    return with_composed_images(table) if "image" in table else table


def _trimmed(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().replace("", None)


def _without_guards(sheet: Sheet) -> Sheet:
    if not sheet.for_spreadsheets:
        return sheet
    headers = unguarded(pl.Series(sheet.headers, dtype=pl.String)).to_list()
    return replace(sheet, headers=headers, columns=[unguarded(column) for column in sheet.columns])


def _named_columns(
    sheet: Sheet, wanted: Wanted, source: str, options: ReadOptions
) -> tuple[pl.DataFrame, dict[str, pl.Series], Places, list[str]]:
    """The input columns that a sheet has, its attributes, where its places were, and what was assumed."""
    if is_ours := is_our_output(sheet.headers):
        sheet = _without_guards(sheet)
    if sheet.rows.is_empty() and not sheet.unreadable:
        raise InputError(f"{source}: there are no marks under the header. Export it again, or leave it out.")
    found = wanted.locate(sheet, source)
    notes = []
    if SCORE in found and not are_scores(column := sheet.columns[found[SCORE]]):
        notes = passing_over(sheet.headers[found.pop(SCORE)], column, source, options)
    is_exact = is_ours or options.box_format == "none"
    places = find_places(sheet, found, options, exact=is_exact)
    _check_whole(places, found, sheet, wanted, source)

    cells = {
        name: as_text(sheet.columns[at]).alias(name) for name, at in found.items() if name not in _OF_PLACES
    }
    if SCORE in cells:
        cells[SCORE] = without_blanks(cells[SCORE])
    cells |= {name: as_text(one) if name in SIZE else one for name, one in places.cells.items()}
    if "annotator" in cells and cells["annotator"].null_count() == len(sheet.rows) > 0:
        del cells["annotator"]
    is_cast = set(CAST_COLUMNS) <= set(sheet.headers)
    written = (*ADDED_COLUMNS, *(CAST_COLUMNS if is_cast else ()))
    others = {
        place: header
        for place, header in enumerate(sheet.headers)
        if place not in {*found.values(), *places.used}
        and not (is_ours and header in written)
        and (header.strip() or sheet.columns[place].count())
    }
    check_attributes(source, len(others))
    headers = {
        name: sheet.headers[at].strip() for name, at in found.items() if name in cells
    } | places.headers
    notes = [*_under_other_headers(headers, wanted), *notes]
    if not is_exact:
        is_needed = not places.cells and not ("object" in cells and cells["object"].count())
        notes += unread_places(
            {at: (others[at], sheet.columns[at]) for at in others}, source, is_needed=is_needed
        )
    known = {name: cells[name] for name in (*SIZE, LANGUAGE) if name in cells}
    if SCORE in cells:
        known[SCORE] = as_text(as_numbers(cells[SCORE]))
    if places.are_outlines:
        known[OUTLINE] = pl.select(pl.when(places.cells[BOX[0]].is_not_null()).then(pl.lit("1"))).to_series()
        notes.append("its outlines are read as the boxes around them.")
    names = _attribute_names(others, {*MARK_SCHEMA, *ADDED_COLUMNS, SCORE, *known})
    attributes = known | {name: as_text(sheet.columns[place]) for name, place in names.items()}
    attributes = {name: one.alias("").replace("", None) for name, one in attributes.items()}
    return pl.DataFrame(cells), attributes, places, notes


def _check_whole(places: Places, found: Mapping[str, int], sheet: Sheet, wanted: Wanted, source: str) -> None:
    """A column of a point or a box is no use without the others."""
    if BBOX in found and found[BBOX] not in places.used:
        raise InputError(
            f"{source}: the cells under {sheet.headers[found[BBOX]]!r} do not hold four numbers. "
            "Give each box a row, with a cell such as [10, 20, 110, 220]."
        )
    for shape in (POINT, BOX, (*BOX_SIZE, *POINT)):
        if any(name in found and found[name] not in places.used for name in shape):
            absent = next((name for name in shape if name not in found), None)
            if absent:
                raise wanted.missing(absent, sheet.headers, source)


def _under_other_headers(headers: Mapping[str, str], wanted: Wanted) -> Iterator[str]:
    guessed = {name: one for name, one in headers.items() if plain(one) != plain(wanted.header_of(name))}
    shapes = {"the box": BOX, "the point": POINT, "the image's size": SIZE}
    groups = {f"the {name}": (name,) for name in guessed if name not in (*COORDINATES, *SIZE)} | shapes
    read = []
    for what, names in groups.items():
        if guessed.keys() & names:
            shown = dict.fromkeys(repr(headers[name]) for name in names if name in headers)
            read.append(f"{what} from {', '.join(shown)}")
    if read:
        yield f"took {'; '.join(read)}. To choose others, pass --column NAME=HEADER."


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
