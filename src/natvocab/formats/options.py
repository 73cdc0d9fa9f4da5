"""What a user can say about how to read marks."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal, Self, get_args

from natvocab.errors import InputError
from natvocab.languages import LANGUAGE
from natvocab.marks import COUNT, MARK_SCHEMA, SCORE

Units = Literal["fractions", "pixels"]
BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yxyx", "none"]

SIZE = ("image_width", "image_height")
INPUT_COLUMNS = (*MARK_SCHEMA, *SIZE, LANGUAGE, SCORE)
# Other ways to give a box, which `columns` can point to: four numbers in one cell, or a size beside x and y.
BBOX, BOX_SIZE = "bbox", ("width", "height")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`columns` maps an input column to its header in the file; `image_size` is (width, height).

    `text_fields` are the fields of a platform's shapes to take the text from, in order of preference.
    Given `image_folders`, images' headers are read only from there and from their input's own folder.
    `encoding` is that of files which are not Unicode. A `min_score` asks for predictions too.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Units | None = None
    image_size: tuple[int, int] | None = None
    skip_bad: bool = False
    text_fields: Sequence[str] = ()
    match_file_names: bool = False
    image_folders: Sequence[str | os.PathLike[str]] | None = None
    box_format: BoxFormat | None = None
    encoding: str | None = None
    read_predictions: bool = False
    min_score: float | None = None

    def __post_init__(self) -> None:
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"The least score is {self.min_score!r}. Give a number from 0 to 1.")
        for column in self.columns:
            if column not in (*INPUT_COLUMNS, BBOX, *BOX_SIZE, COUNT):
                raise InputError(
                    f"There is no input column {column!r}. Put natvocab's name first and your header second, "
                    "as in --column text=label. "
                    f"The columns are {', '.join((*INPUT_COLUMNS, BBOX, *BOX_SIZE))}."
                )
        if isinstance(self.text_fields, str):
            raise InputError(f"The text fields are one string. Give a list, as in [{self.text_fields!r}].")
        if self.units not in (None, *get_args(Units)):
            raise InputError(f"There are no units {self.units!r}. Use {' or '.join(get_args(Units))}.")
        if self.box_format not in (None, *get_args(BoxFormat)):
            raise InputError(
                f"There is no box format {self.box_format!r}. Use one of {', '.join(get_args(BoxFormat))}."
            )
        size = self.image_size
        if size is not None and (len(size) != 2 or not all(0 < side < inf for side in size)):
            raise InputError(f"The image size is {size!r}. Give a width and a height above 0, in pixels.")

    @property
    def wants_predictions(self) -> bool:
        return self.read_predictions or self.min_score is not None

    def allowing(self, folder: os.PathLike[str]) -> Self:
        given = self.image_folders
        return self if given is None else replace(self, image_folders=(*given, folder))
