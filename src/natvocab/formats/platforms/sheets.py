"""Platforms' exports that are tables, known by their headers."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from natvocab.formats.platforms import label_studio_short, mturk, via, zooniverse
from natvocab.formats.platforms.manynames import read_manynames
from natvocab.formats.platforms.work import Export
from natvocab.formats.sheet import Sheet, as_text

_READERS = {
    "VIA": via.read_csv,
    "Zooniverse": zooniverse.read_csv,
    "Label Studio": label_studio_short.read_csv,
}


def read_platform_sheet(
    platform: str, sheet: Sheet, renamed: Mapping[str, str], source: str
) -> Export | Sheet:
    if platform == mturk.MTURK:
        return mturk.read_batch(sheet, renamed, source)
    columns = {
        header.strip().removeprefix("#").lower().replace(" ", "_"): as_text(column)
        for header, column in zip(sheet.headers, sheet.columns, strict=True)
    }
    if platform == "ManyNames":
        answers = read_manynames(columns, sheet.rows)
        return replace(answers, unreadable=[*sheet.unreadable, *answers.unreadable])
    export = _READERS[platform](pl.DataFrame(columns), sheet.rows.to_list())
    export.unreadable += sheet.unreadable
    return export
