"""The choices and limits that a result depends on. Light to import."""

from dataclasses import dataclass
from typing import Literal, get_args

from natvocab.errors import InputError
from natvocab.languages import AUTO, checked_code

Method = Literal["default", "paper"]
Tagger = Literal["lexicon", "spacy"]
Target = Literal["coco", "yolo", "parquet", "skos", "label-studio", "cvat"]  # what `convert` writes

# Raise this when the same input and ontology would give another result, so that servers recompute.
ALGORITHM_VERSION = 2

DEFAULT_ALPHA = 0.5
DEFAULT_CLICK_BOX = 0.05  # of an image's width and height
DOUBTFUL = 0.8  # a point with a lower confidence goes to review
MAX_TEXT_LENGTH = 1_000
MAX_MARKS_PER_IMAGE = 10_000
MAX_ATTRIBUTES = 1_000  # names in a collection or a dataset, since each is a column for every mark


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`method="paper"` runs Pont-Tuset et al. 2019 as written; `tagger` finds a phrase's head noun.

    `language` is that of the marks that declare none.
    """

    method: Method = "default"
    tagger: Tagger = "lexicon"
    language: str = AUTO

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", checked_code(self.language))
        for name, value, choices in (("method", self.method, Method), ("tagger", self.tagger, Tagger)):
            if value not in get_args(choices):
                raise InputError(f"There is no {name} {value!r}. Use {' or '.join(get_args(choices))}.")
