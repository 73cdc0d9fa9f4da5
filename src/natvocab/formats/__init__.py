"""Files and data frames in, checked marks out; and tables back to files."""

from natvocab.formats.formulas import unguarded
from natvocab.formats.geometry import settle_geometry
from natvocab.formats.ids import with_mark_ids
from natvocab.formats.image_sizes import header_sizes
from natvocab.formats.options import INPUT_COLUMNS, ReadOptions, Units
from natvocab.formats.reading import ADDED_COLUMNS, Loaded, read_marks, read_table
from natvocab.formats.rules import check_marks
from natvocab.formats.sheet import counted, decoded, quoted, row_error
from natvocab.formats.sources import Source
from natvocab.formats.writing import Content, write_csv, write_folder

__all__ = [
    "ADDED_COLUMNS",
    "INPUT_COLUMNS",
    "Content",
    "Loaded",
    "ReadOptions",
    "Source",
    "Units",
    "check_marks",
    "counted",
    "decoded",
    "header_sizes",
    "quoted",
    "read_marks",
    "read_table",
    "row_error",
    "settle_geometry",
    "unguarded",
    "with_mark_ids",
    "write_csv",
    "write_folder",
]
