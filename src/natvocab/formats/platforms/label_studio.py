"""Label Studio's tasks, as its JSON export, its API and its webhooks give them."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

from natvocab.formats.platforms.label_studio_images import image_tags, images_for, images_of_task
from natvocab.formats.platforms.outlines import around_ellipse, around_points, turned_about_corner
from natvocab.formats.platforms.work import (
    NO_OUTLINE,
    NO_TEXTS,
    WHOLE_IMAGE,
    Export,
    Listing,
    Shape,
    Texts,
    Work,
    version_at,
)
from natvocab.submissions.addresses import is_url, served_by_label_studio, without_secrets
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
    score: Any = None
    original_width: float | None = None
    original_height: float | None = None

    def all_labels(self) -> list[str]:
        labels = (
            self.keypointlabels or self.rectanglelabels or self.labels or self.polygonlabels
            or self.ellipselabels or self.choices or self.taxonomy
        )  # fmt: skip
        # A list is the path to a nested choice.
        return [one[-1] if isinstance(one, list) else one for one in labels if one] if labels else []


class Entry(msgspec.Struct, gc=False):
    """A region has one entry for its shape and one for each field, all with its id."""

    id: str | int | None = None
    type: str = ""
    from_name: str = ""
    to_name: str = ""
    item_index: int | None = None
    score: Any = None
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
    last_action: str | None = None
    created_at: str | None = None
    updated_at: str | None = None


class _Prediction(msgspec.Struct, gc=False):
    result: list[Entry]
    model_version: str | int | float | None = None
    score: Any = None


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

_UNDECIDED = (
    "some tasks have several images, and only the project's configuration says which one a shape is on. "
    "Such an image is called `A or B#TAG`. `natvocab connect` reads the configuration, and tells them apart."
)
_UNLISTED = "predictions whose shapes the export lacks (/api/tasks has them)"

_decode_prediction = msgspec.json.Decoder(_Prediction, strict=False).decode
decode_task = msgspec.json.Decoder(Task, strict=False).decode
decode_event = msgspec.json.Decoder(Event, strict=False).decode


def new_export() -> Export:
    return Export("Label Studio", in_percent=True)


def read_tasks(records: Iterable[tuple[int, msgspec.Raw]], tags: Texts = NO_TEXTS) -> Export:
    """`tags` are those of `image_tags`, where the project's configuration is known."""
    export = new_export()
    export.add_each(records, lambda record: add_task(export, decode_task(record), tags))
    if not any(work.shapes and not work.is_prediction for work in export.works):
        export.fields = {field for work in export.works for shape in work.shapes for field in shape.texts}
        export.fields -= export.other_fields
    return export


def read_events(records: Iterable[tuple[int, msgspec.Raw]]) -> Export:
    """The state that a log of webhooks ends in, whatever order they arrived in."""
    export = new_export()
    saved: list[tuple[int, int, Task, Annotation]] = []
    annotations: set[int] = set()
    tasks: set[int] = set()
    tags: dict[int | None, Texts] = {}

    def note(numbered: tuple[int, msgspec.Raw]) -> None:
        event = decode_event(numbered[1])
        saved.extend((version_at(one.updated_at), numbered[0], task, one) for task, one in event.saved())
        if event.project:
            tags.update((task.id, image_tags(event.project.label_config)) for task, _ in event.saved())
        annotations.update(event.deleted_annotations())
        tasks.update(event.deleted_tasks())

    export.add_each(((numbered[0], numbered) for numbered in records), note)
    latest = {one.id: (row, (task, one)) for _, row, task, one in sorted(saved, key=lambda item: item[0])}
    for _, (task, one) in latest.values():
        if one.id in annotations or task.id in tasks:
            export.left_out["annotations that were deleted later"] += 1
            one.result, one.updated_at = None, _FOR_GOOD
    export.add_each(
        latest.values(), lambda pair: add_annotation(export, *pair, tags.get(pair[0].id, NO_TEXTS))
    )
    for work in export.works:
        work.project = ""  # a log has only what changed
    return export


def add_task(export: Export, task: Task, tags: Texts) -> None:
    if task.drafts:
        export.left_out["drafts that were never submitted"] += len(task.drafts)
    first, listed = len(export.works), version_at(task.updated_at)
    for annotation in task.annotations or ():
        add_annotation(export, task, annotation, tags)
    works = export.works[first:]
    for work in works:
        work.version = max(work.version, listed)
    if not listed:
        list_by_annotator(export, ((task.id, work) for work in works))
    elif task.id is not None:
        images = {work_on(one, task.id, None).image for one in images_of_task(task.data, tags)}
        for image in images | {work.image for work in works}:
            export.listings.append(Listing(str(task.id), task.created_at, image, None, listed))
    if task.predictions:
        _add_predictions(export, task, tags)


def _add_predictions(export: Export, task: Task, tags: Texts) -> None:
    """Each model's last. They have no say in which field is the text, and in what is counted as left out."""
    latest: dict[str, list[Work]] = {}
    for record in task.predictions or ():
        try:
            prediction = _decode_prediction(record)
        except msgspec.ValidationError:  # the usual export has only their ids
            export.left_out[_UNLISTED] += 1
            continue
        model, own = str(prediction.model_version or "").strip(), new_export()
        scores: dict[object, float | None] = {}
        for place, entry in enumerate(prediction.result):
            entry.id = f"#{place}" if entry.id is None else entry.id
            if scores.get(f"0-{entry.id}") is None:
                scores[f"0-{entry.id}"] = _score(entry.score, entry.value and entry.value.score)
        name = f"model-{model}" if model.isdecimal() else model or None  # people have numbers
        add_annotation(own, task, Annotation(id=0, result=prediction.result, completed_by=name), tags)
        for work in own.works:
            work.is_prediction, work.key, work.identity, work.project = True, "", None, ""
            for shape in work.shapes:
                shape.id, shape.score = None, _score(scores[shape.id], prediction.score)
        latest[model] = own.works
        export.other_fields |= own.other_fields
    export.works += (work for works in latest.values() for work in works if work.shapes)


def _score(*given: object) -> float | None:
    return next((one for one in given if isinstance(one, int | float) and 0 <= one <= 1), None)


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


def add_annotation(export: Export, task: Task, annotation: Annotation, tags: Texts) -> None:
    """Add a work for each image with shapes. Its key is the annotation's id, then `.N` after the first."""
    if annotation.was_cancelled:
        export.left_out["cancelled annotations"] += 1
    elif annotation.last_action == "rejected":
        export.left_out["annotations that a reviewer rejected"] += 1
    is_void = annotation.was_cancelled or annotation.last_action == "rejected"
    regions: dict[object, Shape | None] = {}
    works: dict[tuple[str, int | None], Work] = {}
    for place, entry in enumerate(() if is_void else annotation.result or ()):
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
                    works[picture] = _new_work(export, task, annotation, entry, len(works), tags)
                works[picture].shapes.append(shape)
        if shape is None:
            continue
        if value.text is not None:
            shape.name(entry.from_name, value.text)
            export.fields.add(entry.from_name)
        else:
            add_labels(export, shape, value, entry.from_name)
    export.works += works.values() or [_new_work(export, task, annotation, Entry(), 0, tags)]


def add_labels(export: Export, shape: Shape, value: Value, control: str) -> None:
    """The first is the shape's label. A choice, and a second control's labels, are a field of its name."""
    if not (labels := value.all_labels()):
        return
    if shape.label is not None or value.choices or value.taxonomy:
        shape.name(control, labels)
        export.other_fields.add(control)
    elif len(labels) > 1:
        export.left_out["labels after a shape's first"] += len(set(labels)) - 1
    if shape.label is None:
        shape.label = labels[0]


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


def work_on(image: object, task: object, annotator: object) -> Work:
    name, uri = _address(image) if isinstance(image, str) and not image.startswith("data:") else ("", None)
    person = None if annotator is None else str(annotator).strip() or None
    return Work(image=name or f"task-{task}", uri=uri, annotator=person, shapes=[])


@lru_cache(1)  # a task's annotations come in a row
def _address(image: str) -> tuple[str, str | None]:
    name = without_secrets(image.strip())
    return name, name if is_url(name) else served_by_label_studio(name)


def _has_one_image(annotation: Annotation) -> bool:
    return len({entry.to_name for entry in annotation.result or ()} - {""}) < 2


def _new_work(
    export: Export, task: Task, annotation: Annotation, entry: Entry, earlier: int, tags: Texts
) -> Work:
    user = annotation.completed_by
    images = images_for(task.data, entry.to_name, entry.item_index, tags, lambda: _has_one_image(annotation))
    work = work_on(images[0], task.id, (user.id or user.email) if isinstance(user, User) else user)
    if len(images) > 1:
        names = (work_on(image, task.id, None).image for image in images)
        work.image, work.uri = f"{' or '.join(names)}#{entry.to_name}", None
        export.notes += [_UNDECIDED] * (bool(entry.to_name) and _UNDECIDED not in export.notes)
    if annotation.id is not None:
        work.key = f"{annotation.id}.{earlier}" if earlier else str(annotation.id)
        work.identity = label_studio_key(task.id, work.key, annotation.created_at or work.image)
        work.project = f"/{task.project or ''}"
    work.version = version_at(annotation.updated_at)
    work.width, work.height = entry.original_width, entry.original_height
    return work
