"""From sources to one checked table of marks."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.headers import Wanted
from natvocab.formats.files.sources import Origin, Source, open_sources
from natvocab.formats.options import INPUT_COLUMNS, ReadOptions
from natvocab.formats.sheet import Sheet
from natvocab.formats.tables.annotators import Pseudonyms, with_distinct_annotators
from natvocab.formats.tables.from_sheet import marks_from_sheet, strings_from_sheet
from natvocab.formats.tables.ids import with_distinct_ids
from natvocab.formats.tables.overlap import matched_by_file_name, overlap_notes, without_outdated
from natvocab.formats.tables.part import Part, with_file_names
from natvocab.formats.tables.rules import crowded_images


@dataclass(frozen=True)
class Loaded:
    """`marks` has MARK_SCHEMA and then attributes by name; `rejected` has `file`, `row` and `cause`.

    `notes` are assumptions that the user should hear of. For sending, `keys` has each mark's submission
    where an export identifies it, and `works` has the exports' submissions, as `tables.versions` takes them.
    """

    marks: pl.DataFrame
    rejected: pl.DataFrame
    notes: tuple[str, ...]
    keys: pl.Series
    works: pl.DataFrame


def read_marks(
    sources: Sequence[Source], options: ReadOptions | None = None, *, pseudonyms: Pseudonyms | None = None
) -> Loaded:
    """Read and check files and data frames as one collection, in their own order.

    `pseudonyms` replaces the annotators whom a platform gave by name or address. It does so before ids are
    derived, so that no id gives a name away.
    """
    if not sources:
        raise InputError("There is nothing to read. Give at least one file or data frame.")
    options = options or ReadOptions()
    with _collector_paused():
        origins, whole = _read_each(sources, options)
    names = [origin.name for origin in origins]

    whole = with_distinct_annotators(whole, [origin.stand_in for origin in origins], pseudonyms)
    whole = without_outdated(whole)
    if options.match_file_names:
        whole = matched_by_file_name(whole)
    whole = with_distinct_ids(whole, names)
    whole = whole.rejecting(crowded_images(whole.marks))
    if not options.skip_bad or whole.marks.is_empty():
        whole.refuse_bad_rows(names, skippable=not whole.marks.is_empty())
    if whole.marks.is_empty():
        raise InputError(f"{names[-1]}: the inputs delete each other's marks. Give the latest alone.")
    if len(names) > 1:
        whole = whole.noting(*overlap_notes(whole, names, matched=options.match_file_names))
    rejected = with_file_names(whole.rejected.sort("file", "row"), names)
    return Loaded(whole.marks, rejected, tuple(whole.notes), whole.places["key"], whole.works)


def read_table(source: Source, *, required: Sequence[str], optional: Sequence[str] = ()) -> pl.DataFrame:
    """The named columns as trimmed strings, null where empty or absent, and each row's number in `row`."""
    wanted = Wanted(required, optional)
    ((origin, sheet),) = open_sources([source], wanted)
    if not isinstance(sheet, Sheet):
        raise InputError(f"{origin.name} holds annotations. Give a table of {', '.join(required)}.")
    return strings_from_sheet(sheet, origin.name, wanted)


def _read_each(sources: Sequence[Source], options: ReadOptions) -> tuple[list[Origin], Part]:
    wanted = Wanted(("image", "text"), INPUT_COLUMNS, options.columns)
    origins, parts = [], []
    for origin, read in open_sources(sources, wanted):
        origins.append(origin)
        if isinstance(read, Sheet):
            parts.append(marks_from_sheet(read, origin, wanted, options))
        else:
            from natvocab.formats.tables.from_export import marks_from_export

            parts.append(marks_from_export(read, origin, options))
        del read  # before the next one is decoded
        if len(parts[-1].rejected) and not options.skip_bad:
            parts[-1].refuse_bad_rows([origin.name for origin in origins])
    return origins, Part.joined(parts)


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
