"""Files and data frames in, checked marks out; and tables back to files."""

from natvocab.formats.geometry import settle_geometry
from natvocab.formats.ids import with_mark_ids
from natvocab.formats.options import ReadOptions, Units
from natvocab.formats.reading import Loaded, read_marks, read_table
from natvocab.formats.rules import check_marks
from natvocab.formats.sources import Source
from natvocab.formats.writing import write_csv, write_folder

__all__ = [
    "Loaded",
    "ReadOptions",
    "Source",
    "Units",
    "check_marks",
    "read_marks",
    "read_table",
    "settle_geometry",
    "with_mark_ids",
    "write_csv",
    "write_folder",
]
