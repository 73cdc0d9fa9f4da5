"""What every platform's decoder gives: each annotator's shapes on each image."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

import msgspec
import polars as pl

from natvocab.errors import InputError

Record = TypeVar("Record")
Texts = Mapping[str, str]

NO_TEXTS: Texts = {}

# Reasons for leaving something out that several platforms share. Each follows a count.
PREDICTIONS = "model predictions"
WHOLE_IMAGE = "answers about a whole image, not a shape"
NO_OUTLINE = "shapes without a point, box or outline"


class Shape(msgspec.Struct, gc=False):
    """`texts` has what each field holds, and `others` any further names. A point has no right or bottom."""

    id: str | None
    texts: Texts
    label: str | None
    left: float
    top: float
    right: float | None = None
    bottom: float | None = None
    others: Texts | None = None
    is_outlined: bool = False  # the box is around a polygon or a mask
    is_crowd: bool = False
    synset: str | None = None
    score: float | None = None  # from 0 to 1, in a model's work

    def name(self, field: str, names: str | Sequence[str]) -> None:
        if not isinstance(names, str):
            if len(names) > 1:
                self.others = {**(self.others or {}), field: "; ".join(names[1:])}
            names = names[0] if names else ""
        self.texts = {**self.texts, field: names} if self.texts else {field: names}


class Clicks(msgspec.Struct, gc=False):
    """Points that have nothing but a name in one field. A million of them are far cheaper than as Shapes."""

    field: str
    names: list[str]
    xs: list[float]
    ys: list[float]


class Work(msgspec.Struct, gc=False, kw_only=True):
    """One annotator's shapes on one image: a submission. One without shapes withdraws any earlier version."""

    image: str
    shapes: list[Shape]
    clicks: Clicks | None = None
    annotator: str | None = None
    width: float | None = None
    height: float | None = None
    uri: str | None = None
    file_name: str | None = None  # where `image` is only a number
    key: str = ""  # the id by which its server knows it
    identity: str | None = None  # the same in every export and in the API, and on no other server
    version: int = 0  # microseconds since 1970
    project: str = ""  # if the export has all of a project: a slash, and then its id if that is known
    is_empty: bool = False  # the export says that the image holds nothing, which is more than a withdrawal
    is_prediction: bool = False  # a model's, which is read only on request. Its annotator is the model.
    row: int = 0  # the record or line of a file


class Listing(NamedTuple):
    """See `submissions.model.LISTING_SCHEMA`."""

    task: str
    created: str | None
    image: str
    annotator: str | None
    version: int


@dataclass
class Export:
    """`fields` names the fields that people type into. Coordinates are pixels unless `in_percent`."""

    platform: str
    in_percent: bool = False
    has_fixed_labels: bool = True  # people choose a shape's label, and do not type it
    works: list[Work] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    fields: set[str] = field(default_factory=set)
    other_fields: set[str] = field(default_factory=set)  # the text only if the user chooses one
    left_out: Counter[str] = field(default_factory=Counter)
    unreadable: list[tuple[int, str]] = field(default_factory=list)
    covers: str = ""  # from an API: how the keys start that exports give to the same work
    notes: list[str] = field(default_factory=list)  # for whoever reads a file

    def add_each(self, records: Iterable[tuple[int, Record]], add: Callable[[Record], object]) -> None:
        """Decode numbered records. One that is malformed spoils only itself."""
        works = self.works
        for row, record in records:
            first = len(works)
            try:
                add(record)
            except InputError:
                raise
            except (msgspec.MsgspecError, ValueError, OverflowError, RecursionError) as error:
                del works[first:]
                self.unreadable.append((row, malformed(self.platform, error)))
            while first < len(works):
                works[first].row = row
                first += 1


def malformed(platform: str, error: Exception) -> str:
    detail = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)[:200]
    return f"this is not as {platform} writes it: {detail}. Export it again, and do not edit the export."


def version_at(time: str | None) -> int:
    """0 when the platform gives no time."""
    if not time:
        return 0
    moment = datetime.fromisoformat(time)
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1e6)


def version_or_zero(time: str | None) -> int:
    """For a time that only orders exports, and that a spreadsheet may have rewritten."""
    try:
        return max(version_at(time and time.strip().removesuffix(" UTC")), 0)
    except (ValueError, OverflowError):
        return 0


def records_of(
    table: pl.DataFrame, names: Sequence[str], rows: Iterable[int]
) -> Iterator[tuple[int, tuple[str | None, ...]]]:
    """Each row's number and its cells under these names, which are None where the table lacks one."""
    absent = pl.repeat(None, len(table), eager=True)
    cells = pl.DataFrame({str(at): table.get_column(name, default=absent) for at, name in enumerate(names)})
    return zip(rows, cells.iter_rows(), strict=True)
