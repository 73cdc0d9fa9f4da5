"""A table's cells as marks, or as plain strings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.headers import Wanted, is_our_output
from natvocab.formats.files.sources import Origin
from natvocab.formats.files.usual_headers import plain
from natvocab.formats.formulas import unguarded
from natvocab.formats.messages import row_error
from natvocab.formats.options import BBOX, BOX_SIZE, SIZE, ReadOptions
from natvocab.formats.sheet import as_numbers, as_text
from natvocab.formats.table import Column, Table
from natvocab.formats.tables.geometry import in_fractions
from natvocab.formats.tables.image_sizes import resolved_uris
from natvocab.formats.tables.place_columns import Places, find_places
from natvocab.formats.tables.place_headers import unread_places
from natvocab.formats.tables.scores import (
    SCORE_RULE,
    are_low,
    are_scores,
    low_score_notes,
    passing_over,
    score_notes,
    without_blanks,
)
from natvocab.languages import LANGUAGE
from natvocab.marks import BOX, MARK_SCHEMA, OUTLINE, SCORE
from natvocab.progress import reported
from natvocab.submissions.model import Submissions, with_composed_images
from natvocab.submissions.rules import (
    ADDED_COLUMNS,
    CAST_COLUMNS,
    COORDINATES,
    POINT,
    Rule,
    breaches,
    check_attributes,
    conforming,
    content_rules,
    settle_geometry,
    unknown_languages,
)

_TRIMMED = ("id", "image", "annotator", "object", "image_uri", "flag", "reference")
_OF_PLACES = (*COORDINATES, BBOX, *BOX_SIZE)


def submissions_from_table(
    table: Table, origin: Origin, wanted: Wanted, options: ReadOptions
) -> Iterator[Submissions]:
    """One source's marks, a block at a time, less the rows that are bad on their own."""
    cells, attributes, places, assumed = _named_columns(table, wanted, origin.name, options)
    cells |= {name: cells[name].map(_trimmed) for name in _TRIMMED if name in cells}
    cells["text"] = cells["text"].map(_filled)
    # Null where the file names nobody, and empty where a column that is surely the annotator's lacks a name.
    if is_unsigned := "annotator" not in cells:
        cells["annotator"] = table.rows.map(lambda rows: pl.Series(dtype=pl.String).clear(len(rows)))
    elif plain(wanted.header_of("annotator")) in map(plain, table.headers):
        cells["annotator"] = cells["annotator"].map(_filled)
    elif unnamed := cells["annotator"].null_count():
        assumed.append(f"rows that name no annotator, and count as one person's: {unnamed:,}.")
    if "image_uri" in cells:
        cells["image_uri"] = cells["image_uri"].map(partial(resolved_uris, folder=origin.folder))
    fractions, rules, of_boxes = in_fractions(cells, places, table.rows, origin, options)
    notes = [*table.notes, *assumed, *of_boxes]
    if scores := cells[SCORE].map(as_numbers) if SCORE in cells else None:
        notes += [*low_score_notes(scores, options), *score_notes(scores, options)]
        rules.append(SCORE_RULE)
    notes = [f"{origin.name}: {note}" for note in notes]
    if is_unsigned:
        notes.append(
            f"{origin.name} names no annotator, so its marks count as one person's. "
            "If a column does, pass --column annotator=HEADER."
        )

    def block(at: int) -> Submissions:
        table.load(at)
        given, rows = pl.DataFrame({name: column[at] for name, column in cells.items()}), table.rows[at]
        given = given.with_columns(fractions[at].get_columns() if fractions else [])
        others = {name: column[at] for name, column in attributes.items()}
        if scores and not (kept := ~are_low(scores[at], options)).all():
            given, rows = given.filter(kept), rows.filter(kept)
            others = {name: one.filter(kept) for name, one in others.items()}
        read = _checked(given, others, rows, rules, origin, () if at else table.unreadable)
        return read if at else read.noting(*notes)

    return map(block, reported(range(count := len(table.rows.heights)), count))


def _checked(
    cells: pl.DataFrame,
    attributes: Mapping[str, pl.Series],
    rows: pl.Series,
    rules: list[Rule],
    origin: Origin,
    unreadable: Sequence[tuple[int, str]],
) -> Submissions:
    marks = settle_geometry(conforming(cells, MARK_SCHEMA))
    read = origin.own(Submissions.of_table(marks, attributes, rows), unreadable)
    bad = breaches(cells.with_columns(read.marks["annotator"]), content_rules() + rules)
    if LANGUAGE in attributes:
        bad = pl.concat([bad, unknown_languages(attributes[LANGUAGE])]).unique("index", keep="first")
    return read.rejecting(bad.sort("index"))


def strings_from_table(table: Table, source: str, wanted: Wanted) -> pl.DataFrame:
    table = _without_guards(table)
    found = wanted.locate(table, source)
    if table.unreadable:
        raise row_error(source, *table.unreadable[0])
    sheet, absent = table.whole(), pl.lit(None, pl.String)
    columns = {
        name: _trimmed(as_text(sheet.columns[found[name]])) if name in found else absent
        for name in (*wanted.required, *wanted.optional)
    }
    strings = sheet.rows.to_frame("row").with_columns(**columns).select(*columns, "row")
    return with_composed_images(strings) if "image" in strings else strings


def _trimmed(cells: pl.Series) -> pl.Series:
    return _emptied(cells.str.strip_chars())


def _emptied(cells: pl.Series) -> pl.Series:
    return cells.replace("", None) if (cells == "").any() else cells


def _filled(cells: pl.Series) -> pl.Series:
    return cells.fill_null("")


def _without_guards(table: Table) -> Table:
    if not table.for_spreadsheets:
        return table
    headers = unguarded(pl.Series(table.headers, dtype=pl.String)).to_list()
    return replace(table, headers=headers, columns=[column.map(unguarded) for column in table.columns])


def _named_columns(
    table: Table, wanted: Wanted, source: str, options: ReadOptions
) -> tuple[dict[str, Column], dict[str, Column], Places, list[str]]:
    """The input columns that a table has, its attributes, where its places were, and what was assumed."""
    if is_ours := is_our_output(table.headers):
        table = _without_guards(table)
    if not len(table) and not table.unreadable:
        raise InputError(f"{source}: there are no marks under the header. Export it again, or leave it out.")
    found = wanted.locate(table, source)
    notes = []
    if SCORE in found and not are_scores(column := table.columns[found[SCORE]]):
        notes = passing_over(table.headers[found.pop(SCORE)], column, source, options)
    is_exact = is_ours or options.box_format == "none"
    places = find_places(table, found, options, exact=is_exact)
    _check_whole(places, found, table, wanted, source)

    is_unsigned = "annotator" in found and not table.columns[found["annotator"]].count() and len(table) > 0
    passed_over = (*_OF_PLACES, *["annotator"] * is_unsigned)
    cells = {name: table.columns[at].map(as_text) for name, at in found.items() if name not in passed_over}
    if SCORE in cells:
        cells[SCORE] = cells[SCORE].map(without_blanks)
    cells |= {name: one.map(as_text) if name in SIZE else one for name, one in places.cells.items()}
    is_cast = set(CAST_COLUMNS) <= set(table.headers)
    written = (*ADDED_COLUMNS, *(CAST_COLUMNS if is_cast else ()))
    others = {
        place: header
        for place, header in enumerate(table.headers)
        if place not in {*found.values(), *places.used}
        and not (is_ours and header in written)
        and (header.strip() or table.columns[place].count())
    }
    check_attributes(source, len(others))
    headers = {
        name: table.headers[at].strip() for name, at in found.items() if name in cells
    } | places.headers
    notes = [*_under_other_headers(headers, wanted), *notes]
    if not is_exact:
        is_needed = not places.cells and not ("object" in cells and cells["object"].count())
        notes += unread_places(
            {at: (others[at], table.columns[at]) for at in others}, source, is_needed=is_needed
        )
    known = {name: cells[name] for name in (*SIZE, LANGUAGE) if name in cells}
    if SCORE in cells:
        known[SCORE] = cells[SCORE].map(as_numbers).map(as_text)
    if places.are_outlines:
        known[OUTLINE] = places.cells[BOX[0]].map(_flagged)
        notes.append("its outlines are read as the boxes around them.")
    names = _attribute_names(others, {*MARK_SCHEMA, *ADDED_COLUMNS, SCORE, *known})
    attributes = known | {name: table.columns[place].map(as_text) for name, place in names.items()}
    return cells, {name: one.map(_emptied) for name, one in attributes.items()}, places, notes


def _flagged(cells: pl.Series) -> pl.Series:
    return pl.select(pl.when(cells.is_not_null()).then(pl.lit("1"))).to_series()


def _check_whole(places: Places, found: Mapping[str, int], table: Table, wanted: Wanted, source: str) -> None:
    """A column of a point or a box is no use without the others."""
    if BBOX in found and found[BBOX] not in places.used:
        raise InputError(
            f"{source}: the cells under {table.headers[found[BBOX]]!r} do not hold four numbers. "
            "Give each box a row, with a cell such as [10, 20, 110, 220]."
        )
    for shape in (POINT, BOX, (*BOX_SIZE, *POINT)):
        if any(name in found and found[name] not in places.used for name in shape):
            absent = next((name for name in shape if name not in found), None)
            if absent:
                raise wanted.missing(absent, table.headers, source)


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
