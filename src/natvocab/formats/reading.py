"""From sources to one checked table of marks."""

import gc
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.formulas import unguarded
from natvocab.formats.geometry import in_fractions, settle_geometry
from natvocab.formats.headers import Wanted, attribute_names
from natvocab.formats.ids import with_mark_ids
from natvocab.formats.image_sizes import resolved_uris
from natvocab.formats.options import INPUT_COLUMNS, SIZE, ReadOptions
from natvocab.formats.overlap import matched_by_file_name, overlap_notes
from natvocab.formats.rules import COORDINATES, POINT, breaches, content_rules, crowded_images, repeated_ids
from natvocab.formats.sheet import PROBLEM_SCHEMA, Sheet, as_text, row_error, trimmed
from natvocab.formats.sources import IMAGE_DATA, Origin, Source, open_source
from natvocab.marks import BOX, MARK_SCHEMA

_REQUIRED = ("image", "text")
_TRIMMED = ("id", "image", "annotator", "object", "image_uri", "flag", "reference")
# What points.csv adds to a mark, so no attribute can have these names.
_VERDICT = ("entity", "wordnet", "name", "status", "confidence", "reason")
ADDED_COLUMNS = (*_VERDICT, "phrase")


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


def read_marks(
    sources: Sequence[Source],
    options: ReadOptions | None = None,
    *,
    pseudonyms: Callable[[set[str]], dict[str, str]] | None = None,
) -> Loaded:
    """Read and check files and data frames as one collection, in their own order.

    `pseudonyms` replaces the annotators whom a platform gave by name or address. It does so before ids are
    derived, so that no id gives a name away.
    """
    options = options or ReadOptions()
    _check_distinct(sources)
    sources, image_data = _apart_from_image_data(sources)
    wanted = Wanted(_REQUIRED, INPUT_COLUMNS, options.columns)
    names: list[str] = []
    notes: list[str] = []
    personal: set[str] = set()
    stems = Counter(
        Path(os.fspath(one).removesuffix(".gz")).stem for one in sources if isinstance(one, str | os.PathLike)
    )
    parts, exports = [], []
    for file, source in enumerate(sources):
        frame_name = "data frame" if len(sources) == 1 else f"data frame {file + 1}"
        with _collector_paused():
            origin, read = open_source(source, wanted, frame_name=frame_name, image_data=image_data)
            if isinstance(read, Sheet):
                cells, attributes = _named_columns(read, wanted, origin.name)
                notes += [f"{origin.name}: {note}" for note in read.notes]
                notes += _assumptions(cells, attributes, origin.name)
                parts.append(_checked(cells, attributes, read, origin, file, options))
            else:
                from natvocab.formats.platforms.loading import load_export

                export = load_export(read, origin.name, origin.folder, _stand_in(origin, stems), options)
                notes += [f"{origin.name}: {note}" for note in export.notes]
                personal |= export.personal
                exports.append(file)
                part = _part(export.marks, export.rows, read.unreadable, file)
                parts.append(part.rejecting(breaches(export.marks, content_rules())))
            del read
        names.append(origin.name)
        if origin.encoding:
            notes.append(
                f'{origin.name}: read as {origin.encoding}. If letters look wrong, save it as "CSV UTF-8".'
            )
        if not options.skip_bad:
            _refuse(parts[-1].rejected, names, skippable=True)

    whole = _joined(parts)
    if options.match_file_names:
        images, unmatched = matched_by_file_name(whole.marks, whole.places["file"])
        whole, notes = replace(whole, marks=whole.marks.with_columns(images)), notes + unmatched
    if pseudonyms and personal:
        annotators = whole.marks["annotator"].replace(pseudonyms(personal))
        whole = replace(whole, marks=whole.marks.with_columns(annotators))
    whole = _with_distinct_ids(whole, exports, names)
    whole = whole.rejecting(crowded_images(whole.marks))
    if not options.skip_bad or whole.marks.is_empty():
        _refuse(whole.rejected, names, skippable=not whole.marks.is_empty())
    if len(sources) > 1:
        notes += overlap_notes(whole.marks, whole.places["file"], names, matched=options.match_file_names)
    rejected = _with_file_names(whole.rejected.sort("file", "row"), names)
    return Loaded(whole.marks, rejected, tuple(notes))


def read_table(source: Source, *, required: Sequence[str], optional: Sequence[str] = ()) -> pl.DataFrame:
    """The named columns as trimmed strings, null where empty or absent, and each row's number in `row`."""
    wanted = Wanted(required, optional)
    origin, sheet = open_source(source, wanted)
    if not isinstance(sheet, Sheet):
        raise InputError(f"{origin.name} holds annotations. Give a table of {', '.join(required)}.")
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


def _apart_from_image_data(sources: Sequence[Source]) -> tuple[Sequence[Source], list[Path]]:
    """The sources of marks, and the files that only give their images' sizes."""
    paths = [Path(source) if isinstance(source, str | os.PathLike) else Path() for source in sources]
    marks = [source for source, path in zip(sources, paths, strict=True) if path.name not in IMAGE_DATA]
    if not any(path.name.startswith("objects") for path in paths):
        return sources, []
    return marks, [path for path in paths if path.name in IMAGE_DATA]


def _stand_in(origin: Origin, stems: Counter[str]) -> str:
    """An annotator for an export that names none. Platforms give every export one name, so folders count."""
    if stems[origin.stem] > 1:
        return f"{os.fsencode(origin.folder.name).decode(errors='replace')}/{origin.stem}"
    return origin.stem


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Decoding makes millions of objects and no cycles, and looking for cycles would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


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
        and not (is_our_output and header in ADDED_COLUMNS)
        and (header.strip() or sheet.columns[place].count())
    }
    sizes = [cells[name] for name in SIZE if name in cells]
    names = attribute_names(others, {*MARK_SCHEMA, *ADDED_COLUMNS, *(size.name for size in sizes)})
    attributes = [*sizes, *(as_text(sheet.columns[place]).alias(name) for name, place in names.items())]
    return pl.DataFrame(cells), [_without_empty_cells(column) for column in attributes]


def _without_empty_cells(column: pl.Series) -> pl.Series:
    # Under another name, as an attribute's own could pass for a pattern.
    return column.alias("cells").replace("", None).alias(column.name)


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
    part = _part(settle_geometry(marks).hstack(attributes), sheet.rows, sheet.unreadable, file)
    return part.rejecting(breaches(cells, content_rules() + rules))


def _part(marks: pl.DataFrame, rows: pl.Series, unreadable: Sequence[tuple[int, str]], file: int) -> _Part:
    in_file = pl.lit(file, pl.UInt32).alias("file")
    return _Part(
        marks,
        rows.to_frame("row").select(in_file, "row"),
        pl.DataFrame(unreadable, schema=PROBLEM_SCHEMA, orient="row").select(in_file, "row", "cause"),
    )


def _joined(parts: Sequence[_Part]) -> _Part:
    marks = pl.concat([part.marks for part in parts], how="diagonal")
    attributes = sorted(set(marks.columns) - set(MARK_SCHEMA))
    return _Part(
        pl.DataFrame([marks[name] for name in (*MARK_SCHEMA, *attributes)]),
        pl.concat([part.places for part in parts]),
        pl.concat([part.rejected for part in parts]),
    )


def _with_distinct_ids(whole: _Part, exports: Sequence[int], names: Sequence[str]) -> _Part:
    """Every export counts its ids from 1, so those that clash are derived instead of refused."""
    if exports and len(repeated_ids(whole.marks)):
        clashing = whole.marks["id"].is_duplicated() & whole.places["file"].is_in(exports)
        whole = replace(whole, marks=whole.marks.with_columns(pl.when(~clashing).then("id")))
    whole = replace(whole, marks=with_mark_ids(whole.marks))
    return whole.rejecting(_with_other_place(repeated_ids(whole.marks), whole, names))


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
