"""A list of names, perhaps with counts, as marks: each row is an image of its own."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.sources import Origin
from natvocab.formats.files.usual_headers import USUAL, plain
from natvocab.formats.sheet import Sheet, as_text
from natvocab.formats.table import Table
from natvocab.formats.tables.place_headers import role_of
from natvocab.languages import LANGUAGE
from natvocab.marks import COUNT, LISTED
from natvocab.submissions.rules import Rule, breaches, quoted

_MOST = 10**9
# A table with such a header is more likely annotations whose image column has another name.
_OF_ANNOTATIONS = re.compile(
    r"(?i)image|img|file|photo|pic|frame|ur[il]|path|subject|annotator|worker|user|object$|box|^\W*[xy](\d|\W|_|m|$)"
)


def with_images(table: Table, origin: Origin, renamed: Mapping[str, str]) -> Table:
    """Add an image and an annotator to each row of a list. Any other table stays as it is."""
    found = Wanted((), ("text", COUNT, LANGUAGE), renamed).locate(table, origin.name)
    others = [header for place, header in enumerate(table.headers) if place not in found.values()]
    if set(found) - {COUNT, LANGUAGE} != {"text"} or any(map(_is_of_annotations, others)):
        return table
    sheets = (_with_counts(one, found[COUNT]) if COUNT in found else one for one in table.sheets())
    notes = ["there is no image column, so this is read as a list of names."] * bool(others)
    return replace(Table.of(_as_marks(sheet, origin) for sheet in sheets), notes=[*table.notes, *notes])


def _as_marks(sheet: Sheet, origin: Origin) -> Sheet:
    # Padded, so that results keep the list's order.
    images = f"{origin.stand_in}:" + sheet.rows.cast(pl.String).str.zfill(7)
    return replace(
        sheet,
        headers=[*sheet.headers, "image", "annotator"],
        columns=[*sheet.columns, images, pl.repeat(LISTED, len(images), eager=True)],
    )


def _is_of_annotations(header: str) -> bool:
    is_place = role_of(header) not in (None, "point", "width", "height")
    return (
        is_place or USUAL.get(plain(header)) in ("image", "annotator") or bool(_OF_ANNOTATIONS.search(header))
    )


def _with_counts(sheet: Sheet, place: int) -> Sheet:
    """With plain digits in the column at `place`, less the rows that have no count."""
    typed = as_text(sheet.columns[place]).str.strip_chars().fill_null("")
    grouped = typed.str.extract(r"^(\d+|\d{1,3}(?:[,\s'_]\d{3})+|[1-9]\d{0,2}(?:\.\d{3})+)(?:[.,]00?)?$")
    counts = grouped.str.replace_all(r"\D", "").cast(pl.Int64, strict=False)
    is_bad = (counts.is_null() | (counts > _MOST)).fill_null(True)
    cause = pl.format(f"the count is {{}}. Give a whole number from 0 to {_MOST:,}.", quoted(pl.col("typed")))
    bad = breaches(pl.DataFrame({"typed": typed, "is_bad": is_bad}), [Rule(pl.col("is_bad"), cause)])
    headers, columns = list(sheet.headers), list(sheet.columns)
    headers[place], columns[place] = COUNT, counts.cast(pl.String)
    return replace(
        sheet,
        headers=headers,
        columns=[column.filter(~is_bad) for column in columns],
        rows=sheet.rows.filter(~is_bad),
        unreadable=sorted([*sheet.unreadable, *zip(sheet.rows.filter(is_bad), bad["cause"], strict=True)]),
    )
