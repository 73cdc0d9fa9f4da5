"""A file's export as marks, with everything that its reader should be told."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.options import ReadOptions
from natvocab.formats.platforms.table import OTHER_NAMES, PIXELS, marks_table
from natvocab.formats.platforms.texts import LABEL, chosen_fields, listed
from natvocab.formats.platforms.work import Export, is_personal
from natvocab.formats.sheet import counted


@dataclass(frozen=True)
class Exported:
    """`rows` has each mark's record in the file, and `personal` the annotators who need a pseudonym."""

    marks: pl.DataFrame
    rows: pl.Series
    notes: list[str]
    personal: set[str]


def load_export(export: Export, source: str, folder: Path, stand_in: str, options: ReadOptions) -> Exported:
    """`stand_in` is the annotator wherever the platform names nobody."""
    fields = chosen_fields(export.fields, options.text_fields, source)
    marked = marks_table(export, fields, folder=folder, image_size=options.image_size)
    marks = marked.marks
    left_out = "; ".join(f"{reason}: {count:,}" for reason, count in sorted(marked.left_out.items()))
    if marks.is_empty() and not export.unreadable:
        raise InputError(
            f"{source}: this {export.platform} export has no marks. "
            + (f"Left out were {left_out}. " if left_out else "")
            + "Export it again once people have drawn shapes, or leave it out."
        )
    if options.text_fields and len(marks) and (marks["text"] == "").all():
        offered = {field for work in export.works for shape in work.shapes for field in shape.texts}
        raise InputError(
            f"{source}: no shape has anything in {listed(fields)}. "
            f"Give --text-field one of {listed({*offered, LABEL})}."
        )
    notes = [*_remarks(export, marks, fields, asked=bool(options.text_fields))]
    notes += [f"left out {left_out}."] * bool(left_out)
    rows = pl.Series([work.row for work in export.works], dtype=pl.Int64).gather(marked.works)
    if unnamed := marks["annotator"].null_count():
        notes.append(f"it does not say who made {unnamed:,} of its marks, so they count as one person's.")
    personal = set(filter(is_personal, marks["annotator"].drop_nulls().unique()))
    return Exported(marks.with_columns(pl.col("annotator").fill_null(stand_in)), rows, notes, personal)


def _remarks(export: Export, marks: pl.DataFrame, fields: Sequence[str], *, asked: bool) -> Iterator[str]:
    named = (marks["text"] != "").sum()
    where = "their label" if list(fields) == [LABEL] else f"the field {listed(fields)}"
    yield f"read as {export.platform}: {counted(len(marks), 'mark')}, {named:,} named by {where}."
    others = {*export.fields, *([LABEL] if LABEL in marks else [])} - set(fields)
    if others and not asked:
        yield f"the text could also be {listed(others)}. To choose, pass --text-field NAME."
    if OTHER_NAMES in marks:
        count = marks[OTHER_NAMES].count()
        yield f"marks with several names: {count:,}. The first is the text; see {OTHER_NAMES}."
    if PIXELS[0] in marks:
        yield (
            f"marks on an image of unknown size: {marks[PIXELS[0]].count():,}. "
            f"They have {' and '.join(PIXELS)} "
            "but no x and y, so they cannot be grouped by place. Put the images (for Visual Genome, "
            "image_data.json) beside the file, or pass --image-size WIDTHxHEIGHT."
        )
