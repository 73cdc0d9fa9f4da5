"""What every platform's decoder gives: each annotator's shapes on each image."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import msgspec
import polars as pl

from natvocab.errors import InputError
from natvocab.formats.options import Units
from natvocab.formats.platforms.outlines import turned_about_centre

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


class Boxes(msgspec.Struct, gc=False):
    """People's boxes that have nothing but a label, which are cheaper than Shapes as Clicks are.

    `edges` has the left, top, right and bottom of each in turn; or its width and height, if `by_size`.
    """

    labels: list[str]
    edges: list[float]
    are_outlined: bool = False
    by_size: bool = False


class Work(msgspec.Struct, gc=False, kw_only=True):
    """One annotator's shapes on one image: a submission. One without shapes withdraws any earlier version."""

    image: str
    shapes: list[Shape]
    clicks: Clicks | None = None
    boxes: tuple[Boxes, ...] = ()
    annotator: str | None = None
    width: float | None = None
    height: float | None = None
    uri: str | None = None
    picture: str | None = None  # the file on this machine, where its reader has found one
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
    """`fields` names the fields that people type into.

    Coordinates are in `units` unless `in_percent`. A format that tools write in either units has None.
    """

    platform: str
    in_percent: bool = False
    has_fixed_labels: bool = True  # people choose a shape's label, and do not type it
    units: Units | None = "pixels"
    works: list[Work] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    fields: set[str] = field(default_factory=set)
    other_fields: set[str] = field(default_factory=set)  # the text only if the user chooses one
    left_out: Counter[str] = field(default_factory=Counter)
    unreadable: list[tuple[int, str]] = field(default_factory=list)
    covers: str = ""  # from an API: how the keys start that exports give to the same work
    notes: list[str] = field(default_factory=list)  # for whoever reads a file

    def add_attributes(self, shape: Shape, attributes: Mapping[str, object]) -> None:
        """Any text among them can be asked for. CVAT keeps a box's rotation there in other tools' formats."""
        for name, value in attributes.items():
            if name == "rotation":
                if isinstance(value, int | float | str) and value and None not in (shape.right, shape.bottom):
                    box = shape.left, shape.top, shape.right or 0, shape.bottom or 0
                    shape.left, shape.top, shape.right, shape.bottom = turned_about_centre(
                        *box, _angle(value)
                    )
            elif not value:
                continue
            elif isinstance(value, str) or (
                isinstance(value, list) and all(isinstance(one, str) for one in value)
            ):
                shape.name(name, value)
                self.other_fields.add(name)
            else:
                self.left_out["attributes that are not text"] += 1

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


def works_on(shapes: list[Shape], **facts: Any) -> list[Work]:
    """A file's word on one image, in a format in which only a score tells a model's shape from a person's."""
    return by_maker(Work(shapes=shapes, **{"is_empty": not shapes and not facts.get("boxes"), **facts}))


def by_maker(work: Work) -> list[Work]:
    """A score of 1 is what converters give to people's work."""
    if not (scored := [shape for shape in work.shapes if shape.score is not None]):
        return [work]
    for shape in scored:
        shape.score = None if shape.score == 1 else shape.score
    guessed = [shape for shape in scored if shape.score is not None]
    work.shapes = [shape for shape in work.shapes if shape.score is None]
    model = msgspec.structs.replace(work, shapes=guessed, boxes=(), is_prediction=True)
    return [work] * bool(work.shapes or work.boxes) + [model] * bool(guessed)


def _angle(value: float | str) -> float:
    """0 for a word, such as `upright`."""
    try:
        return float(value) % 360
    except ValueError:
        return 0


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
