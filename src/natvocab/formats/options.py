"""What a user can say about how to read marks."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal, Self, get_args

from natvocab.errors import InputError
from natvocab.languages import LANGUAGE
from natvocab.marks import COUNT, MARK_SCHEMA

Units = Literal["fractions", "pixels"]

SIZE = ("image_width", "image_height")
INPUT_COLUMNS = (*MARK_SCHEMA, *SIZE, LANGUAGE)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`columns` maps an input column to its header in the file; `image_size` is (width, height).

    `text_fields` are the fields of a platform's shapes to take the text from, in order of preference.
    Given `image_folders`, images' headers are read only from there and from their input's own folder.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Units | None = None
    image_size: tuple[int, int] | None = None
    skip_bad: bool = False
    text_fields: Sequence[str] = ()
    match_file_names: bool = False
    image_folders: Sequence[str | os.PathLike[str]] | None = None

    def __post_init__(self) -> None:
        for column in self.columns:
            if column not in (*INPUT_COLUMNS, COUNT):
                raise InputError(
                    f"There is no input column {column!r}. Put natvocab's name first and your header second, "
                    f"as in --column text=label. The columns are {', '.join(INPUT_COLUMNS)}."
                )
        if isinstance(self.text_fields, str):
            raise InputError(f"The text fields are one string. Give a list, as in [{self.text_fields!r}].")
        if self.units not in (None, *get_args(Units)):
            raise InputError(f"There are no units {self.units!r}. Use {' or '.join(get_args(Units))}.")
        size = self.image_size
        if size is not None and (len(size) != 2 or not all(0 < side < inf for side in size)):
            raise InputError(f"The image size is {size!r}. Give a width and a height above 0, in pixels.")

    def allowing(self, folder: os.PathLike[str]) -> Self:
        given = self.image_folders
        return self if given is None else replace(self, image_folders=(*given, folder))
