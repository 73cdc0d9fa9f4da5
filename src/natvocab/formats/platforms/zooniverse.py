"""Zooniverse's classifications, from its CSV export and from Caesar."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from natvocab.formats.platforms.outlines import Box, Point, around_ellipse, around_points, turned_about_centre
from natvocab.formats.platforms.work import (
    NO_OUTLINE,
    NO_TEXTS,
    WHOLE_IMAGE,
    Export,
    Shape,
    Texts,
    Work,
    records_of,
    version_at,
    version_or_zero,
)
from natvocab.submissions.addresses import file_name, is_picture
from natvocab.submissions.versions import zooniverse_key

_Scalar = str | float | bool | None
_CODED = "sub-tasks' answers that are given only as a number or a code"
_CODE = re.compile(r"\d+|(?=.*\d)[0-9a-f]{6,}")  # the project builder gives each option a random one
# The CSV has whole seconds and knows the tools' labels, so it counts as later than all that Caesar says of
# the same second.
_SECOND, _LAST_OF_CSV, _LAST_OF_CAESAR = 1_000_000, 999_999, 998_999
_HEADERS = (
    "classification_id",
    "subject_ids",
    "user_name",
    "created_at",
    "subject_data",
    "metadata",
    "annotations",
    "workflow_id",
)


class _Point(msgspec.Struct, gc=False):
    x: float
    y: float


class _Detail(msgspec.Struct, gc=False):
    """A sub-task's answer or, from classifier 2.0 on, the `task` under which to find it."""

    value: Any = None
    task: str | None = None


class _Entry(msgspec.Struct):
    """The answer to a task, or a mark in one. A combined task's value lists further answers."""

    task: str | None = None
    value: "list[_Entry | list[Any] | _Scalar] | dict[str, Any] | _Scalar" = None
    markIndex: int | None = None
    tool: int | None = None
    toolIndex: int | None = None
    tool_label: str | None = None
    option: Any = None  # these three are a dropdown's
    label: Any = None
    selection: Any = None
    frame: int | None = None
    details: list[_Detail | None] | None = None
    x: float | None = None
    y: float | None = None
    x_center: float | None = None
    y_center: float | None = None
    width: float | None = None
    height: float | None = None
    r: float | None = None
    rx: float | None = None
    ry: float | None = None
    angle: float | None = None
    x1: float | None = None
    y1: float | None = None
    x2: float | None = None
    y2: float | None = None
    points: list[_Point] | None = None
    pathX: list[float] | None = None
    pathY: list[float] | None = None


class _Size(msgspec.Struct, gc=False):
    naturalWidth: float | None = None
    naturalHeight: float | None = None


class _Metadata(msgspec.Struct, gc=False):
    subject_dimensions: list[_Size | None] | None = None
    finished_at: str | None = None
    workflow_version: str | float | None = None


class _Subject(msgspec.Struct, gc=False):
    metadata: dict[str, Any] | None = None


class Classification(msgspec.Struct):
    """What Caesar posts to an extractor."""

    id: int
    subject_id: int | str
    annotations: dict[str, list[_Entry]] | list[_Entry]
    user_id: int | None = None
    workflow_id: int | str | None = None
    workflow_version: str | float | None = None
    created_at: str | None = None
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    subject: _Subject = msgspec.field(default_factory=_Subject)


decode_classification = msgspec.json.Decoder(Classification, strict=False).decode
_decode_answers = msgspec.json.Decoder(list[_Entry], strict=False).decode
_decode_metadata = msgspec.json.Decoder(_Metadata, strict=False).decode
_decode_subjects = msgspec.json.Decoder(dict[str, dict[str, Any] | None]).decode


def new_export() -> Export:
    return Export("Zooniverse")


@cache
def subtask_field(number: int) -> str:
    """Tasks' keys change with a workflow's version, so a mark's text sub-tasks go by their order."""
    return f"subtask-{number}"


def read_csv(table: pl.DataFrame, rows: Iterable[int]) -> Export:
    export = new_export()
    # Someone who is not logged in has a name but no number.
    volunteer = "user_id" if "user_id" in table else "user_name"
    export.add_each(records_of(table, (*_HEADERS, volunteer), rows), partial(_add_row, export, {}))
    return _one_vote(export)


def read_caesar(records: Iterable[tuple[int, msgspec.Raw]]) -> Export:
    export = new_export()
    export.add_each(records, lambda record: add_classification(export, decode_classification(record)))
    if not export.fields and any(not shape.label for work in export.works for shape in work.shapes):
        export.notes.append("Caesar does not send the tools' labels. The classifications CSV has them.")
    return _one_vote(export)


def add_classification(export: Export, given: Classification, names: Texts = NO_TEXTS) -> None:
    """Caesar gives tools by number. `names` are those of the workflow."""
    answers = given.annotations
    second, rest = divmod(version_at(given.created_at or given.metadata.finished_at), _SECOND)
    whole = Work(
        key=str(given.id),
        identity=zooniverse_key(
            given.user_id or f"anonymous-{given.id}", given.subject_id, given.workflow_id
        ),
        version=second * _SECOND + min(rest, _LAST_OF_CAESAR),
        image=str(given.subject_id),
        annotator=f"anonymous-{given.id}" if given.user_id is None else str(given.user_id),
        file_name=_file_name(given.subject.metadata),
        shapes=[],
    )
    listed = answers if isinstance(answers, list) else chain(*answers.values())
    _add(export, whole, listed, given.metadata, names)


def _add_row(export: Export, file_names: dict[str, str | None], row: tuple[str | None, ...]) -> None:
    key, subject, name, created, subjects, metadata, answers, workflow, number = [
        (one or "").strip() for one in row
    ]
    if subject not in file_names:
        file_names[subject] = _file_name(_decode_subjects(subjects or "{}").get(subject))
    volunteer, time = number or f"anonymous-{key}", version_or_zero(created)
    whole = Work(
        key=key,
        identity=zooniverse_key(volunteer, subject, workflow),
        version=time and time - time % _SECOND + _LAST_OF_CSV,
        image=subject,
        annotator=name or volunteer,
        file_name=file_names[subject],
        shapes=[],
    )
    _add(export, whole, _decode_answers(answers), _decode_metadata(metadata or "{}"), NO_TEXTS)


def _file_name(subject: Mapping[str, Any] | None) -> str | None:
    names = [
        file_name(value) for value in (subject or {}).values() if isinstance(value, str) and is_picture(value)
    ]
    return names[0] if len(set(names)) == 1 else None


def _add(export: Export, whole: Work, given: Iterable[_Entry], metadata: _Metadata, names: Texts) -> None:
    """Add a work for each frame of the subject that has marks."""
    answers = list(_uncombined(given))
    later = {
        (answer.task, answer.markIndex): answer.value for answer in answers if answer.markIndex is not None
    }
    frames: dict[int, list[Shape]] = {}
    for answer in answers:
        if answer.markIndex is not None or answer.value in (None, "", []):
            continue
        if not isinstance(answer.value, list) or not _is_mark(answer.value[0]):
            export.left_out[WHOLE_IMAGE] += 1
            continue
        for index, mark in enumerate(answer.value):
            if not isinstance(mark, _Entry) or (place := _place(mark)) is None:
                export.left_out[NO_OUTLINE] += 1
                continue
            texts: dict[str, str] = {}
            typed = menus = 0
            for detail in mark.details or ():
                value = detail and (later.get((detail.task, index)) if detail.task else detail.value)
                if isinstance(value, str):
                    field = subtask_field(typed := typed + 1)
                    texts[field] = value
                    export.fields.add(field)
                elif _is_dropdown(value):
                    field = f"dropdown-{(menus := menus + 1)}"
                    if chosen := _chosen(value, names):
                        texts[field] = chosen
                        export.other_fields.add(field)
                    export.left_out[_CODED] += chosen is None
                elif value not in (None, []):
                    export.left_out[_CODED] += 1
            label = mark.tool_label
            if label is None and names:
                label = names.get(f"{answer.task}.{mark.toolIndex if mark.tool is None else mark.tool}")
            shape = Shape(f"{whole.key}-{answer.task}-{index}", texts, label, *place)
            shape.is_outlined = bool(mark.points or mark.pathX)
            frames.setdefault(mark.frame or 0, []).append(shape)
    sizes = dict(enumerate(metadata.subject_dimensions or ()))
    for frame, shapes in frames.items():
        size = sizes.get(frame) or _Size()
        work = msgspec.structs.replace(
            whole, shapes=shapes, width=size.naturalWidth, height=size.naturalHeight
        )
        if frame:
            work.image, work.identity = f"{whole.image}#{frame}", f"{whole.identity}#{frame}"
            work.file_name = None
        export.works.append(work)


def _is_dropdown(value: object) -> bool:
    """Its answer is an object, or a list with one for each of its menus."""
    return isinstance(value[0] if isinstance(value, list) and value else value, dict | _Entry)


def _chosen(value: object, names: Texts) -> str | None:
    """What a dropdown's last menu with an answer says, or None if that is only a code."""
    for menu in reversed(value if isinstance(value, list) else [value]):
        answer = msgspec.structs.asdict(menu) if isinstance(menu, _Entry) else menu
        if not isinstance(answer, dict):
            continue
        given = (answer.get(key) for key in ("label", "value", "selection"))
        if (text := next((str(one) for one in given if one not in (None, "")), None)) is not None:
            is_code = answer.get("option") and not answer.get("label") and _CODE.fullmatch(text)
            return names.get(text, None if is_code else text) if answer.get("option") else text
    return ""


def with_dropdown(export: Export) -> Export:
    """Where nobody types a name, what they choose in a menu is more exact than the tool's label."""
    if not export.fields and export.other_fields:
        export.fields = {min(export.other_fields)}
    return export


def _uncombined(answers: Iterable[_Entry]) -> Iterator[_Entry]:
    for answer in answers:
        parts = answer.value
        if isinstance(parts, list) and parts and isinstance(parts[0], _Entry) and parts[0].task:
            yield from _uncombined(part for part in parts if isinstance(part, _Entry))
        else:
            yield answer


def _is_mark(item: object) -> bool:
    return isinstance(item, _Entry) and (item.tool is not None or item.toolIndex is not None)


def _place(mark: _Entry) -> Box | Point | None:
    x, y = (mark.x, mark.y) if mark.x_center is None else (mark.x_center, mark.y_center)
    if x is None or y is None:
        if mark.x1 is not None and mark.y1 is not None and mark.x2 is not None and mark.y2 is not None:
            return mark.x1, mark.y1, mark.x2, mark.y2
        if mark.points:
            return around_points([point.x for point in mark.points], [point.y for point in mark.points])
        return around_points(mark.pathX, mark.pathY) if mark.pathX and mark.pathY else None
    if mark.width is not None and mark.height is not None:
        if mark.x_center is not None:
            x, y = x - mark.width / 2, y - mark.height / 2
        return turned_about_centre(x, y, x + mark.width, y + mark.height, mark.angle or 0)
    if mark.rx is not None and mark.ry is not None:
        return around_ellipse(x, y, mark.rx, mark.ry, mark.angle or 0)
    return (x, y) if mark.r is None else around_ellipse(x, y, mark.r, mark.r)


def _one_vote(export: Export) -> Export:
    """Keep a volunteer's last classification of each image in each workflow. Ids rise with time."""

    def vote(work: Work) -> tuple[str | None, ...]:
        return work.image, work.annotator, (work.identity or "").partition("@")[2]

    in_order = sorted(export.works, key=lambda work: (work.version, len(work.key), work.key))
    latest = {vote(work): work for work in in_order}
    export.left_out["earlier classifications of an image by the same volunteer"] += len(in_order) - len(
        latest
    )
    # Someone who is not logged in has an identity for each classification, and the earlier ones withdraw.
    counted = {work.identity for work in latest.values()}
    withdrawn = [
        msgspec.structs.replace(one, shapes=[], version=latest[vote(one)].version)
        for one in in_order
        if one.identity not in counted
    ]
    export.works = [*latest.values(), *withdrawn]
    return with_dropdown(export)
