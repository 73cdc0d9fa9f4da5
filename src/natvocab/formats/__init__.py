"""Files and data frames in, checked marks out; and tables back to files.

`reading` leads each source through `files`, then `platforms` if it is an export, and then `tables`.
"""

from natvocab.formats.files.sources import Source
from natvocab.formats.files.text import decoded
from natvocab.formats.formulas import unguarded
from natvocab.formats.messages import quoted, row_error
from natvocab.formats.options import INPUT_COLUMNS, ReadOptions, Units
from natvocab.formats.reading import Loaded, read_marks, read_table
from natvocab.formats.tables.from_sheet import ADDED_COLUMNS
from natvocab.formats.tables.geometry import settle_geometry
from natvocab.formats.tables.ids import with_mark_ids
from natvocab.formats.tables.image_sizes import header_sizes
from natvocab.formats.tables.rules import check_marks
from natvocab.formats.writers.csv import write_csv
from natvocab.formats.writers.folder import Content, Output, is_foreign

__all__ = [
    "ADDED_COLUMNS",
    "INPUT_COLUMNS",
    "Content",
    "Loaded",
    "Output",
    "ReadOptions",
    "Source",
    "Units",
    "check_marks",
    "decoded",
    "header_sizes",
    "is_foreign",
    "quoted",
    "read_marks",
    "read_table",
    "row_error",
    "settle_geometry",
    "unguarded",
    "with_mark_ids",
    "write_csv",
]
