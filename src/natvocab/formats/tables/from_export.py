"""A platform's export as marks, with everything that its reader should be told."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from natvocab.errors import InputError
from natvocab.formats.files.sources import Origin
from natvocab.formats.options import ReadOptions
from natvocab.formats.platforms.texts import LABEL, chosen_fields, listed
from natvocab.formats.platforms.work import Export
from natvocab.formats.tables.part import Part
from natvocab.formats.tables.rules import breaches, content_rules
from natvocab.formats.tables.shapes import OTHER_NAMES, PIXELS, marks_table
from natvocab.formats.tables.versions import WORK_SCHEMA, unsigned_key
from natvocab.plurals import counted


def marks_from_export(export: Export, origin: Origin, options: ReadOptions) -> Part:
    source = origin.name
    fields = chosen_fields(export.fields, options.text_fields, source)
    marked = marks_table(export, fields, origin.folder, options)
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
        offered |= {work.clicks.field for work in export.works if work.clicks}
        raise InputError(
            f"{source}: no shape has anything in {listed(fields)}. "
            f"Give --text-field one of {listed({*offered, LABEL})}."
        )
    notes = [*_remarks(export, marks, fields, asked=bool(options.text_fields))]
    notes += [f"left out {left_out}."] * bool(left_out)
    if unnamed := marks["annotator"].null_count():
        notes.append(f"it does not say who made {unnamed:,} of its marks, so they count as one person's.")
        marks = marks.with_columns(pl.col("annotator").fill_null(origin.stand_in))

    works = _works(export, marked.works, origin)
    part = Part.of_file(origin.file, marks, works["row", "key"][marked.owners], export.unreadable)
    part = replace(part, works=works.select(WORK_SCHEMA.names()), notes=[f"{source}: {one}" for one in notes])
    return part.rejecting(breaches(marks, content_rules()))


def _works(export: Export, named: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    works, unsigned = export.works, pl.col("annotator").is_null()
    identities = pl.Series([work.identity for work in works], dtype=pl.String)
    return named.with_columns(
        file=pl.lit(origin.file, pl.Int64),
        platform=pl.lit(export.platform),
        row=pl.Series([work.row for work in works], dtype=pl.Int64),
        version=pl.Series([max(work.version, work.listed or 0) for work in works], dtype=pl.Int64),
        listed=pl.Series([work.listed for work in works], dtype=pl.Int64),
        key=pl.coalesce(identities, pl.when(unsigned).then(unsigned_key(origin.long_stem))),
        unsigned=unsigned,
        annotator=pl.col("annotator").fill_null(origin.stand_in),
    )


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
