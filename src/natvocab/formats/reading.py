"""From sources to one checked table of marks."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.formulas import unguarded
from natvocab.formats.geometry import in_fractions, settle_geometry
from natvocab.formats.headers import Wanted, attribute_names
from natvocab.formats.ids import with_mark_ids
from natvocab.formats.image_sizes import resolved_uris
from natvocab.formats.options import INPUT_COLUMNS, SIZE, ReadOptions
from natvocab.formats.rules import COORDINATES, POINT, breaches, content_rules, crowded_images, repeated_ids
from natvocab.formats.sheet import PROBLEM_SCHEMA, Sheet, as_text, row_error, trimmed
from natvocab.formats.sources import Origin, Source, open_source
from natvocab.marks import BOX, MARK_SCHEMA

_REQUIRED = ("image", "text")
_TRIMMED = ("id", "image", "annotator", "object", "image_uri", "flag", "reference")
# What points.csv adds to a mark.
_VERDICT = ("entity", "wordnet", "name", "status", "confidence", "reason")
_ADDED = (*_VERDICT, "phrase")


@dataclass(frozen=True)
class Loaded:
    """`marks` has MARK_SCHEMA and then attributes by name; `rejected` has `file`, `row` and `cause`.

    `notes` are assumptions that the user should hear of.
    """

    marks: pl.DataFrame
    rejected: pl.DataFrame
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Part:
    """Marks with the `file` (a position among the sources) and `row` of each, and the rows left out."""

    marks: pl.DataFrame
    places: pl.DataFrame
    rejected: pl.DataFrame

    def rejecting(self, found: pl.DataFrame) -> "_Part":
        if found.is_empty():
            return self
        kept = pl.repeat(True, self.marks.height, eager=True).scatter(found["index"].sort(), False)
        rejected = pl.concat([self.rejected, self.places[found["index"]].with_columns(found["cause"])])
        return _Part(self.marks.filter(kept), self.places.filter(kept), rejected)


def read_marks(sources: Sequence[Source], options: ReadOptions | None = None) -> Loaded:
    """Read and check files and data frames as one collection, in their own order."""
    options = options or ReadOptions()
    _check_distinct(sources)
    wanted = Wanted(_REQUIRED, INPUT_COLUMNS, options.columns)
    names: list[str] = []
    notes: list[str] = []
    parts = []
    for file, source in enumerate(sources):
        frame_name = "data frame" if len(sources) == 1 else f"data frame {file + 1}"
        origin, sheet = open_source(source, wanted, frame_name=frame_name)
        names.append(origin.name)
        cells, attributes = _named_columns(sheet, wanted, origin.name)
        notes += _assumptions(cells, attributes, origin.name)
        parts.append(_checked(cells, attributes, sheet, origin, file, options))
        if not options.skip_bad:
            _refuse(parts[-1].rejected, names, skippable=True)

    whole = _joined(parts)
    repeats = _with_other_place(repeated_ids(whole.marks), whole, names)
    whole = whole.rejecting(repeats)
    whole = whole.rejecting(crowded_images(whole.marks))
    if not options.skip_bad or whole.marks.is_empty():
        _refuse(whole.rejected, names, skippable=not whole.marks.is_empty())
    return Loaded(whole.marks, _with_file_names(whole.rejected.sort("file", "row"), names), tuple(notes))


def read_table(source: Source, *, required: Sequence[str], optional: Sequence[str] = ()) -> pl.DataFrame:
    """The named columns as trimmed strings, null where empty or absent, and each row's number in `row`."""
    wanted = Wanted(required, optional)
    origin, sheet = open_source(source, wanted)
    sheet = _without_guards(sheet)
    found = wanted.locate(sheet.headers, origin.name)
    if sheet.unreadable:
        raise row_error(origin.name, *sheet.unreadable[0])
    table = pl.DataFrame(
        {name: as_text(sheet.columns[place]) for name, place in found.items()} | {"row": sheet.rows}
    )
    absent = pl.lit(None, pl.String)
    columns = {name: trimmed(pl.col(name)) if name in found else absent for name in (*required, *optional)}
    return table.select(**columns, row="row")


def _check_distinct(sources: Sequence[Source]) -> None:
    if not sources:
        raise InputError("There is nothing to read. Give at least one file or data frame.")
    seen = set()
    for source in sources:
        if isinstance(source, str | os.PathLike):
            if (path := os.path.realpath(source)) in seen:
                raise InputError(f"{source} is given twice, which would count its marks twice. Give it once.")
            seen.add(path)


def _without_guards(sheet: Sheet) -> Sheet:
    if not sheet.for_spreadsheets:
        return sheet
    headers = unguarded(pl.Series(sheet.headers, dtype=pl.String)).to_list()
    return replace(sheet, headers=headers, columns=[unguarded(column) for column in sheet.columns])


def _named_columns(sheet: Sheet, wanted: Wanted, source: str) -> tuple[pl.DataFrame, list[pl.Series]]:
    """The input columns that a sheet has, and its attributes."""
    is_our_output = set(_VERDICT) <= set(sheet.headers)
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
    others = {
        place: header
        for place, header in enumerate(sheet.headers)
        if place not in found.values()
        and not (is_our_output and header in _ADDED)
        and (header.strip() or sheet.columns[place].count())
    }
    sizes = [cells[name] for name in SIZE if name in cells]
    names = attribute_names(others, {*MARK_SCHEMA, *_ADDED, *(size.name for size in sizes)})
    attributes = [*sizes, *(as_text(sheet.columns[place]).alias(name) for name, place in names.items())]
    return pl.DataFrame(cells), [column.replace("", None) for column in attributes]


def _assumptions(cells: pl.DataFrame, attributes: list[pl.Series], source: str) -> Iterator[str]:
    if "annotator" not in cells:
        yield (
            f"{source} names no annotator, so its marks count as one person's. "
            "If a column does, pass --column annotator=HEADER."
        )
    others = {column.name.lower() for column in attributes}
    if "x" in cells and BOX[0] not in cells and ({"width", "height"} <= others or {"w", "h"} <= others):
        yield (
            f"{source} has a width and a height, but x and y are read as points. "
            f"For boxes, give {', '.join(BOX)}."
        )


def _checked(
    cells: pl.DataFrame,
    attributes: list[pl.Series],
    sheet: Sheet,
    origin: Origin,
    file: int,
    options: ReadOptions,
) -> _Part:
    """One source's marks, less the rows that are bad on their own."""
    cells = cells.with_columns(
        *(trimmed(pl.col(name)) for name in _TRIMMED if name in cells), pl.col("text").fill_null("")
    )
    if "annotator" not in cells:
        cells = cells.with_columns(annotator=pl.lit(origin.stem))
    if "image_uri" in cells:
        cells = cells.with_columns(resolved_uris(cells["image_uri"], origin.folder))
    cells, rules = in_fractions(cells, sheet.rows, origin.name, options)
    marks = cells.select(
        name if name in cells else pl.lit(None, kind).alias(name) for name, kind in MARK_SCHEMA.items()
    )
    in_file = pl.lit(file, pl.UInt32).alias("file")
    part = _Part(
        settle_geometry(marks).hstack(attributes),
        sheet.rows.to_frame("row").select(in_file, "row"),
        pl.DataFrame(sheet.unreadable, schema=PROBLEM_SCHEMA, orient="row").select(in_file, "row", "cause"),
    )
    return part.rejecting(breaches(cells, content_rules() + rules))


def _joined(parts: Sequence[_Part]) -> _Part:
    marks = pl.concat([part.marks for part in parts], how="diagonal")
    attributes = sorted(set(marks.columns) - set(MARK_SCHEMA))
    return _Part(
        with_mark_ids(pl.DataFrame([marks[name] for name in (*MARK_SCHEMA, *attributes)])),
        pl.concat([part.places for part in parts]),
        pl.concat([part.rejected for part in parts]),
    )


def _with_other_place(repeats: pl.DataFrame, whole: _Part, names: Sequence[str]) -> pl.DataFrame:
    """Add to each repeated id's cause where the row that keeps the id is."""
    if repeats.is_empty():
        return repeats
    kept = whole.rejecting(repeats)
    holders = _with_file_names(kept.places, names).with_columns(kept.marks["id"])
    located = repeats.with_columns(whole.marks["id"].gather(repeats["index"])).join(holders, on="id")
    return located.select("index", cause=pl.format("{} It is also in {}, row {}.", "cause", "file", "row"))


def _with_file_names(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    return table.with_columns(file=pl.Series(names).gather(table["file"]))


def _refuse(rejected: pl.DataFrame, names: Sequence[str], *, skippable: bool) -> None:
    if rejected.is_empty():
        return
    file, row, cause = rejected.sort("file", "row").row(0)
    if not skippable:
        cause += "\nNo row can be used."
    elif rejected.height == 1:
        cause += "\nTo go on without this row, pass --skip-bad."
    else:
        cause += f"\n{rejected.height:,} rows are bad. To go on without them and list them, pass --skip-bad."
    raise row_error(names[file], row, cause)
