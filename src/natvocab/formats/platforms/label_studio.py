"""Label Studio's tasks, as its JSON export, its API and its webhooks give them."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import msgspec

from natvocab.formats.platforms.outlines import around_ellipse, around_points, turned_about_corner
from natvocab.formats.platforms.work import (
    NO_OUTLINE,
    NO_TEXTS,
    PREDICTIONS,
    WHOLE_IMAGE,
    Export,
    Listing,
    Shape,
    Work,
    version_at,
)
from natvocab.submissions.addresses import is_picture, is_url, without_secrets
from natvocab.submissions.versions import label_studio_key


class Value(msgspec.Struct, gc=False):
    """Coordinates are percentages. The short exports put the image's size here too."""

    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | None = None
    radiusX: float | None = None
    radiusY: float | None = None
    points: list[tuple[float, float]] | None = None
    text: list[str] | str | None = None
    labels: list[str] | None = None
    keypointlabels: list[str] | None = None
    rectanglelabels: list[str] | None = None
    polygonlabels: list[str] | None = None
    ellipselabels: list[str] | None = None
    choices: list[str | list[str]] | None = None
    taxonomy: list[list[str]] | None = None
    original_width: float | None = None
    original_height: float | None = None

    def all_labels(self) -> list[str]:
        labels = (
            self.keypointlabels or self.rectanglelabels or self.labels or self.polygonlabels
            or self.ellipselabels or self.choices or self.taxonomy
        )  # fmt: skip
        # A list is the path to a nested choice.
        return [one[-1] if isinstance(one, list) else one for one in labels if one] if labels else []

    def add_labels_of(self, other: "Value") -> None:
        self.keypointlabels = self.all_labels() + other.all_labels()


class Entry(msgspec.Struct, gc=False):
    """A region has one entry for its shape and one for each field, all with its id."""

    id: str | int | None = None
    type: str = ""
    from_name: str = ""
    to_name: str = ""
    item_index: int | None = None
    value: Value | None = None
    original_width: float | None = None
    original_height: float | None = None


class User(msgspec.Struct, gc=False):
    id: int | None = None
    email: str | None = None


class Annotation(msgspec.Struct, gc=False):
    id: int | None = None
    task: int | None = None
    result: list[Entry] | None = None
    completed_by: int | str | User | None = None
    was_cancelled: bool | None = False
    created_at: str | None = None
    updated_at: str | None = None


class Task(msgspec.Struct, gc=False):
    data: dict[str, Any]
    id: int | None = None
    project: int | None = None
    annotations: list[Annotation] | None = None
    predictions: list[msgspec.Raw] | None = None
    drafts: list[msgspec.Raw] | None = None
    created_at: str | None = None
    updated_at: str | None = None


class _Reference(msgspec.Struct):
    id: int


class Project(msgspec.Struct):
    """Its token and password are left undecoded, so that nothing can keep or log them."""

    id: int
    label_config: str | None = None


class Event(msgspec.Struct):
    """The body of a webhook."""

    action: str
    project: Project | None = None
    annotation: Annotation | list[Annotation] = []
    task: Task | list[Task] = []
    annotations: list[_Reference] = []
    tasks: list[_Reference] = []

    def saved(self) -> list[tuple[Task, Annotation]]:
        tasks = {task.id: task for task in (self.task if isinstance(self.task, list) else [self.task])}
        annotations = self.annotation if isinstance(self.annotation, list) else [self.annotation]
        if any(one.task not in tasks or one.id is None for one in annotations):
            raise ValueError("an annotation comes without its id or its task")
        return [(tasks[one.task], one) for one in annotations]

    def deleted_annotations(self) -> list[int]:
        return [one.id for one in self.annotations] if self.action == "ANNOTATIONS_DELETED" else []

    def deleted_tasks(self) -> list[int]:
        return [one.id for one in self.tasks] if self.action == "TASKS_DELETED" else []


_FOR_GOOD = "2100-01-01"  # the highest version

decode_task = msgspec.json.Decoder(Task, strict=False).decode
decode_event = msgspec.json.Decoder(Event, strict=False).decode


def new_export() -> Export:
    return Export("Label Studio", in_percent=True)


def read_tasks(records: Iterable[tuple[int, msgspec.Raw]]) -> Export:
    export = new_export()
    export.add_each(records, lambda record: add_task(export, decode_task(record)))
    return export


def read_events(records: Iterable[tuple[int, msgspec.Raw]]) -> Export:
    """The state that a log of webhooks ends in, whatever order they arrived in."""
    export = new_export()
    saved: list[tuple[int, int, Task, Annotation]] = []
    annotations: set[int] = set()
    tasks: set[int] = set()

    def note(numbered: tuple[int, msgspec.Raw]) -> None:
        event = decode_event(numbered[1])
        saved.extend((version_at(one.updated_at), numbered[0], task, one) for task, one in event.saved())
        annotations.update(event.deleted_annotations())
        tasks.update(event.deleted_tasks())

    export.add_each(((numbered[0], numbered) for numbered in records), note)
    latest = {one.id: (row, (task, one)) for _, row, task, one in sorted(saved, key=lambda item: item[0])}
    for _, (task, one) in latest.values():
        if one.id in annotations or task.id in tasks:
            export.left_out["annotations that were deleted later"] += 1
            one.result, one.updated_at = None, _FOR_GOOD
    export.add_each(latest.values(), lambda pair: add_annotation(export, *pair))
    for work in export.works:
        work.project = ""  # a log has only what changed
    return export


def add_task(export: Export, task: Task) -> None:
    if task.predictions:
        export.left_out[PREDICTIONS] += len(task.predictions)
    if task.drafts:
        export.left_out["drafts that were never submitted"] += len(task.drafts)
    first, listed = len(export.works), version_at(task.updated_at)
    for annotation in task.annotations or ():
        add_annotation(export, task, annotation)
    works = export.works[first:]
    for work in works:
        work.version = max(work.version, listed)
    if not listed:
        list_by_annotator(export, ((task.id, work) for work in works))
    elif task.id is not None:
        pictures = task.data.get(image_key(task.data) or "")
        images = {
            work_on(one, task.id, None).image
            for one in (pictures if isinstance(pictures, list) else [pictures])
        }
        for image in images | {work.image for work in works}:
            export.listings.append(Listing(str(task.id), task.created_at, image, None, listed))


def list_by_annotator(export: Export, works: Iterable[tuple[object, Work]]) -> None:
    """An export with no time for a task still has all of a person's work on it, as of their last change."""
    latest: dict[tuple[str, str, str], list[Work]] = {}
    for task, work in works:
        if work.identity and work.annotator and task is not None:
            latest.setdefault((str(task), work.image, work.annotator), []).append(work)
    for (task, image, annotator), theirs in latest.items():
        version = max(work.version for work in theirs)
        export.listings.append(Listing(task, None, image, annotator, version))
        for work in theirs:
            work.version = version


def add_annotation(export: Export, task: Task, annotation: Annotation) -> None:
    """Add a work for each image with shapes. Its key is the annotation's id, then `.N` after the first."""
    if annotation.was_cancelled:
        export.left_out["cancelled annotations"] += 1
    regions: dict[object, Shape | None] = {}
    works: dict[tuple[str, int | None], Work] = {}
    for place, entry in enumerate(() if annotation.was_cancelled else annotation.result or ()):
        if (value := entry.value) is None:
            continue  # a relation between regions
        region = f"#{place}" if entry.id is None else entry.id
        if region in regions:
            shape = regions[region]
        else:
            shape = regions[region] = shape_of(export, value, entry)
            if shape is not None:
                shape.id = None if annotation.id is None else f"{annotation.id}-{region}"
                picture = entry.to_name, entry.item_index
                if picture not in works:
                    works[picture] = _new_work(task, annotation, entry, len(works))
                works[picture].shapes.append(shape)
        if shape is None:
            continue
        if value.text is not None:
            shape.name(entry.from_name, value.text)
            export.fields.add(entry.from_name)
        else:
            add_labels(export, shape, value)
    export.works += works.values() or [_new_work(task, annotation, Entry(), 0)]


def add_labels(export: Export, shape: Shape, value: Value) -> None:
    for label in value.all_labels():
        if shape.label is None:
            shape.label = label
        elif label != shape.label:
            export.left_out["labels after a shape's first"] += 1


def shape_of(export: Export, value: Value, sized: Value | Entry) -> Shape | None:
    """A region's place, without its texts; or None, with the reason counted."""
    x, y = value.x, value.y
    if x is None or y is None:
        if value.points:
            return Shape(
                None, NO_TEXTS, None, *around_points(*zip(*value.points, strict=True)), is_outlined=True
            )
        is_answer = sized.original_width is None and (value.text is not None or value.all_labels())
        export.left_out[WHOLE_IMAGE if is_answer else NO_OUTLINE] += 1
        return None
    if value.height is not None and value.width is not None:
        if not value.rotation:
            return Shape(None, NO_TEXTS, None, x, y, x + value.width, y + value.height)
        outline, across, down = turned_about_corner, value.width, value.height
    elif value.radiusX is not None and value.radiusY is not None:
        if not value.rotation:
            return Shape(None, NO_TEXTS, None, *around_ellipse(x, y, value.radiusX, value.radiusY))
        outline, across, down = around_ellipse, value.radiusX, value.radiusY  # type: ignore[assignment]
    else:
        return Shape(None, NO_TEXTS, None, x, y)
    width, height = sized.original_width, sized.original_height
    # A percent of the width is not as long as a percent of the height, so shapes turn in pixels.
    if not width or not height:
        export.left_out["rotated shapes on an image of unknown size"] += 1
        return None
    left, top, right, bottom = outline(x * width, y * height, across * width, down * height, value.rotation)
    return Shape(None, NO_TEXTS, None, left / width, top / height, right / width, bottom / height)


def image_key(data: Mapping[str, Any], tag: str = "") -> str | None:
    """Which of a task's values is the image. Only the project's configuration says, and exports lack it."""
    for key in (tag, "image"):
        if data.get(key) and isinstance(data[key], str | list):
            return key
    values = {key: value[0] if isinstance(value, list) and value else value for key, value in data.items()}
    strings = sorted((key, value) for key, value in values.items() if isinstance(value, str))
    return next((key for test in (is_picture, is_url) for key, value in strings if test(value)), None)


def work_on(image: object, task: object, annotator: object) -> Work:
    name, uri = _address(image) if isinstance(image, str) and not image.startswith("data:") else ("", None)
    person = None if annotator is None else str(annotator).strip() or None
    return Work(image=name or f"task-{task}", uri=uri, annotator=person, shapes=[])


@lru_cache(1)  # a task's annotations come in a row
def _address(image: str) -> tuple[str, str | None]:
    name = without_secrets(image.strip())
    return name, name if is_url(name) else None


def _new_work(task: Task, annotation: Annotation, entry: Entry, earlier: int) -> Work:
    image = task.data.get(image_key(task.data, entry.to_name) or "")
    if isinstance(image, list):
        image = dict(enumerate(image)).get(entry.item_index or 0)
    user = annotation.completed_by
    work = work_on(image, task.id, (user.id or user.email) if isinstance(user, User) else user)
    if annotation.id is not None:
        work.key = f"{annotation.id}.{earlier}" if earlier else str(annotation.id)
        work.identity = label_studio_key(task.id, work.key, annotation.created_at or work.image)
        work.project = f"/{task.project or ''}"
    work.version = version_at(annotation.updated_at)
    work.width, work.height = entry.original_width, entry.original_height
    return work
