"""Files and data frames in, checked marks out; and tables back to files.

`reading` leads each source through `files`, then `platforms` if it is an export, and then `tables`.
"""

from natvocab.formats.files.sources import Source
from natvocab.formats.files.text import decoded, using_encoding
from natvocab.formats.formulas import unguarded
from natvocab.formats.messages import row_error
from natvocab.formats.options import INPUT_COLUMNS, BoxFormat, ReadOptions, Units
from natvocab.formats.reading import Corpus, read_corpus, read_marks, read_table
from natvocab.formats.tables.image_sizes import header_sizes
from natvocab.formats.writers.csv import write_csv
from natvocab.formats.writers.folder import Content, Output, is_foreign

__all__ = [
    "INPUT_COLUMNS",
    "BoxFormat",
    "Content",
    "Corpus",
    "Output",
    "ReadOptions",
    "Source",
    "Units",
    "decoded",
    "header_sizes",
    "is_foreign",
    "read_corpus",
    "read_marks",
    "read_table",
    "row_error",
    "unguarded",
    "using_encoding",
    "write_csv",
]
