"""CVAT's XML for images, and the replies of its API about a job."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import msgspec

from natvocab.formats.platforms.outlines import around_ellipse, around_points, turned_about_centre
from natvocab.formats.platforms.work import (
    NO_OUTLINE,
    PREDICTIONS,
    WHOLE_IMAGE,
    Export,
    Shape,
    Texts,
    Work,
    version_at,
    version_or_zero,
)

_TRACKS = "tracks in video"
_HIDDEN = "shapes marked as outside their frame"
_BY_MODEL = "auto"


class Attribute(msgspec.Struct):
    id: int
    name: str
    input_type: str = ""


class Label(msgspec.Struct):
    id: int
    name: str
    attributes: list[Attribute] = []


class Assignee(msgspec.Struct):
    username: str


class Job(msgspec.Struct):
    id: int
    task_id: int
    project_id: int | None = None
    start_frame: int = 0
    updated_date: str | None = None
    assignee: Assignee | None = None


class Task(msgspec.Struct):
    subset: str | None = None
    created_date: str | None = None


class Frame(msgspec.Struct):
    name: str
    width: float
    height: float


class Frames(msgspec.Struct):
    """A video has one entry for all its frames."""

    frames: list[Frame]
    size: int | None = None
    deleted_frames: list[int] = []
    included_frames: list[int] | None = None


class _Setting(msgspec.Struct):
    spec_id: int
    value: str


class _Drawn(msgspec.Struct):
    type: str
    frame: int
    label_id: int
    id: int | None = None
    points: list[float] = []
    rotation: float = 0
    outside: bool = False
    source: str | None = None
    attributes: list[_Setting] = []
    elements: list["_Drawn"] = []


class Drawing(msgspec.Struct):
    """A job's annotations."""

    shapes: list[_Drawn]
    tags: list[msgspec.Raw] = []
    tracks: list[msgspec.Raw] = []


def typed_fields(labels: Sequence[Label]) -> set[str]:
    return {field.name for label in labels for field in label.attributes if field.input_type == "text"}


def read_job(job: Job, drawing: Drawing, labels: Sequence[Label], frames: Frames, task: Task) -> Export:
    """A work for each frame with shapes, keyed `JOB.FRAME`. Shapes have no author, so it is the assignee."""
    export = Export("CVAT", fields=typed_fields(labels))
    export.left_out.update({WHOLE_IMAGE: len(drawing.tags), _TRACKS: len(drawing.tracks)})
    label_names = {label.id: label.name for label in labels}
    field_names = {field.id: field.name for label in labels for field in label.attributes}
    works: dict[int, Work] = {}
    for drawn in drawing.shapes:
        if drawn.frame in frames.deleted_frames:
            export.left_out["shapes on deleted frames"] += 1
        elif drawn.source == _BY_MODEL or drawn.outside:
            export.left_out[_HIDDEN if drawn.outside else PREDICTIONS] += 1
        else:
            if drawn.frame not in works:
                works[drawn.frame] = _work_on(job, frames, drawn.frame, task)
            texts = {field_names.get(one.spec_id, ""): one.value for one in drawn.attributes}
            shapes = _shapes(
                export, drawn.type, _numbers(drawn), drawn.rotation, texts, label_names.get(drawn.label_id)
            )
            for place, shape in enumerate(shapes):
                shape.id = None if drawn.id is None else f"{job.id}-{drawn.id}" + f"-{place}" * (place > 0)
            works[drawn.frame].shapes += shapes
    export.works += works.values()
    return export


def _numbers(drawn: _Drawn) -> Sequence[float]:
    match drawn.type, drawn.points:
        case "skeleton", _:
            return [number for joint in drawn.elements if not joint.outside for number in joint.points]
        case "mask", [*_, left, top, right, bottom]:  # run lengths, then the first and last pixels
            return left, top, right + 1, bottom + 1
        case "ellipse", [x, y, right, top]:
            return x, y, right - x, y - top
    return drawn.points


def _work_on(job: Job, frames: Frames, number: int, task: Task) -> Work:
    numbers: Sequence[int] = range(job.start_frame, job.start_frame + len(frames.frames))
    if frames.included_frames and len(frames.included_frames) == len(frames.frames):
        numbers = frames.included_frames
    is_video = len(frames.frames) == 1 and (frames.size or 1) > 1
    frame = frames.frames[0 if is_video else numbers.index(number)]
    name = f"{frame.name}#{number}" if is_video else frame.name
    return Work(
        key=f"{job.id}.{number}",
        identity=_identity(version_at(task.created_date), job.id, name),
        version=version_at(job.updated_date),
        image=f"{task.subset}/{name}" if task.subset else name,
        annotator=job.assignee.username if job.assignee else f"job-{job.id}",
        width=frame.width,
        height=frame.height,
        shapes=[],
    )


def _identity(created: int, job: object, frame: str) -> str | None:
    """Every server counts jobs from 1, so the time at which the task was created tells them apart."""
    return f"cvat/{created}/{job}/{frame}" if created else None


def read_xml(root: Element) -> Export:
    export = Export("CVAT")
    for field in root.iterfind("meta//attributes/attribute"):
        if (field.findtext("input_type") or "").strip() == "text":
            export.fields.add((field.findtext("name") or "").strip())
    export.left_out[_TRACKS] += len(root.findall("track"))
    images = root.findall("image")
    places = {(image.get("subset"), image.get("name")) for image in images}
    names_repeat = len({name for _, name in places}) < len(places)
    assignee = root.findtext("meta/job/assignee/username") or root.findtext("meta/job/assignee") or ""
    tasks = {
        task.findtext("id"): _Jobs(task)
        for path in ("meta/job", "meta/task", "meta/project/tasks/task")
        for task in root.iterfind(path)
    }
    only = next(iter(tasks.values())) if len(tasks) == 1 else None
    dumped, project = (
        version_or_zero(root.findtext(f"meta/{path}")) for path in ("dumped", "project/created")
    )

    def add(image: Element) -> None:
        work = _image_work(export, image, by_subset=names_repeat)
        work.annotator, work.version = assignee.strip() or None, dumped
        if jobs := only or tasks.get(image.get("task_id")):
            # Other tools write several subsets under one task's id, and a name may be in each.
            name = image.get("name", "") if image.get("subset") in (None, jobs.subset) else work.image
            work.identity = _identity(jobs.created, jobs.holding(image), name)
            work.project = f"/{project}" if project else ""
        export.works.append(work)

    export.add_each(enumerate(images, 1), add)
    return export


class _Jobs:
    """What an export says of a task's jobs. That of a job has its task's time of creation."""

    def __init__(self, task: Element) -> None:
        self.created, self.subset = version_or_zero(task.findtext("created")), task.findtext("subset")
        # An image's id counts all the frames of the task's source, and a job's stop only those in use.
        first = _number_in(task, "start_frame")
        step = _number_in(task, "frame_filter") or 1
        jobs = [task] if task.tag == "job" else task.findall("segments/segment")
        self._ends = sorted((first + step * _number_in(job, "stop"), _number_in(job, "id")) for job in jobs)

    def holding(self, image: Element) -> int:
        place = bisect_left(self._ends, (int(image.get("id") or 0),))
        return self._ends[min(place, len(self._ends) - 1)][1] if self._ends else 0


def _number_in(element: Element, child: str) -> int:
    found = re.search(r"\d{1,18}", element.findtext(child, ""))
    return int(found[0]) if found else 0


def _image_work(export: Export, image: Element, *, by_subset: bool) -> Work:
    shapes: list[Shape] = []
    for element in image:
        kind, given = element.tag, element.attrib
        if kind == "tag":
            export.left_out[WHOLE_IMAGE] += 1
        elif given.get("source") == _BY_MODEL:
            export.left_out[PREDICTIONS] += 1
        else:
            texts = {child.get("name", ""): child.text or "" for child in element}
            try:
                numbers = _xml_numbers(kind, given, element)
            except KeyError as error:
                raise ValueError(f"a {kind} lacks {error}") from None
            angle = float(given["rotation"]) if "rotation" in given else 0
            shapes += _shapes(export, kind, numbers, angle, texts, given.get("label"))
    name, subset = image.get("name", ""), image.get("subset")
    width, height = (float(image.get(side) or 0) for side in ("width", "height"))
    shown = f"{subset}/{name}" if by_subset and subset else name
    return Work(image=shown, uri=shown, width=width, height=height, shapes=shapes)


def _xml_numbers(kind: str, given: Mapping[str, str], element: Element) -> Sequence[float]:
    if kind == "box":
        return float(given["xtl"]), float(given["ytl"]), float(given["xbr"]), float(given["ybr"])
    if "points" in given:
        return list(map(float, given["points"].replace(";", ",").split(",")))
    if kind == "ellipse":
        return [float(given[name]) for name in ("cx", "cy", "rx", "ry")]
    if kind == "mask":
        left, top, width, height = (float(given[name]) for name in ("left", "top", "width", "height"))
        return left, top, left + width, top + height
    if kind == "cuboid":
        corners = [corner + face for face in "12" for corner in ("tl", "bl", "tr", "br")]
        return [float(given[axis + corner]) for corner in corners for axis in "xy"]
    joints = [joint for joint in element.iterfind("points") if joint.get("outside") != "1"]
    return [number for joint in joints for number in _xml_numbers("points", joint.attrib, joint)]


def _shapes(
    export: Export, kind: str, numbers: Sequence[float], angle: float, texts: Texts, label: str | None
) -> list[Shape]:
    """An ellipse's numbers are its centre and radii. Each point of a `points` shape is a click of its own."""
    if not numbers:
        export.left_out[NO_OUTLINE] += 1
        return []
    if kind == "points":
        if len(numbers) == 2:
            return [Shape(None, texts, label, numbers[0], numbers[1])]
        return [Shape(None, texts, label, x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
    if kind in ("box", "rectangle", "ellipse"):
        a, b, c, d = numbers
        outline = around_ellipse if kind == "ellipse" else turned_about_centre
        return [Shape(None, texts, label, *outline(a, b, c, d, angle))]
    return [Shape(None, texts, label, *around_points(numbers[::2], numbers[1::2]), is_outlined=True)]
