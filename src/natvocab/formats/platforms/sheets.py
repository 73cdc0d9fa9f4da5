"""Platforms' exports that are tables, known by their headers."""

from collections.abc import Iterator, Mapping

import polars as pl

from natvocab.formats.platforms import label_studio_short, via, zooniverse
from natvocab.formats.platforms.manynames import read_manynames
from natvocab.formats.platforms.work import Export
from natvocab.formats.sheet import Sheet, as_text

_ZOONIVERSE = (
    "classification_id",
    "subject_ids",
    "annotations",
    "user_name",
    "user_id",
    "created_at",
    "metadata",
    "subject_data",
)


def read_platform_sheet(platform: str, sheet: Sheet) -> Export | Sheet:
    columns = {
        header.strip().removeprefix("#").lower().replace(" ", "_"): as_text(column)
        for header, column in zip(sheet.headers, sheet.columns, strict=True)
    }
    read: Export | Sheet
    if platform == "ManyNames":
        read = read_manynames(columns, sheet.rows)
        return Sheet(
            read.headers, read.columns, read.rows, [*sheet.unreadable, *read.unreadable], notes=read.notes
        )
    if platform == "VIA":
        cells = (
            columns[name].to_list() for name in ("filename", "region_shape_attributes", "region_attributes")
        )
        read = via.read_csv(zip(sheet.rows.to_list(), zip(*cells, strict=True), strict=True))
    elif platform == "Zooniverse":
        read = zooniverse.read_csv(
            _rows(sheet, {name: columns[name] for name in _ZOONIVERSE if name in columns})
        )
    else:
        used = {name: column for name, column in columns.items() if name not in label_studio_short.UNUSED}
        read = label_studio_short.read_csv(_rows(sheet, used))
    read.unreadable += sheet.unreadable
    return read


def _rows(sheet: Sheet, columns: Mapping[str, pl.Series]) -> Iterator[tuple[int, dict[str, str | None]]]:
    return zip(sheet.rows.to_list(), pl.DataFrame(columns).iter_rows(named=True), strict=True)
