"""CVAT's XML, for images and for video, of a job, a task or a project."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element

import msgspec

from natvocab.formats.platforms.cvat.frames import identity, number_in, stem_of, video_frame
from natvocab.formats.platforms.cvat.shapes import Defaults, as_prediction, is_prediction, scored, shapes_of
from natvocab.formats.platforms.work import WHOLE_IMAGE, Export, Shape, Work, version_or_zero

_NO_FRAMES = 'tracks on images whose names and sizes the file lacks (export as "CVAT for images" instead)'
_MERGED = (
    "some shapes are CVAT's merge of several people's, and count as one person's. "
    "The replica jobs' exports, or `natvocab connect`, take their place and count each of them."
)
_REPEAT = re.compile(r"(.*)_([1-9]\d{0,8})", re.DOTALL)


def read_xml(root: Element) -> Export:
    reader, images = _Reader(root), root.findall("image")
    places = {(image.get("subset"), image.get("name")) for image in images}
    names_repeat = len({name for _, name in places}) < len(places)
    reader.export.add_each(enumerate(images, 1), lambda image: reader.add_image(image, names_repeat))
    reader.export.add_each(enumerate(root.findall("track"), len(images) + 1), reader.add_track)
    return reader.finished()


class _Task:
    """What an export says of a task. That of a job has its task's time of creation."""

    def __init__(self, task: Element, size: Element | None) -> None:
        self.created, self.subset = version_or_zero(task.findtext("created")), task.findtext("subset")
        self.id, self.source = task.findtext("id"), task.findtext("source", "").strip()
        sizes = (one for one in (task.find("original_size"), size) if one is not None)
        self.video = next(((_number(one, "width"), _number(one, "height")) for one in sizes), None)
        # A frame's id counts all the frames of the task's source, and a job's stop only those in use.
        self.first, self.step = _number(task, "start_frame"), _number(task, "frame_filter") or 1
        self.length = self.first + self.step * _number(task, "size")
        self.offset = 0
        self.names: set[str] = set()
        jobs = [task] if task.tag == "job" else task.findall("segments/segment")
        self._ends = sorted((self.first + self.step * _number(job, "stop"), _job_id(job)) for job in jobs)

    def job_with(self, frame: int) -> int:
        place = bisect_left(self._ends, (frame - self.offset,))
        return self._ends[min(place, len(self._ends) - 1)][1] if self._ends else 0


def _job_id(job: Element) -> int:
    """A segment has an id of its own, and its job's is in its URL."""
    return number_in(job.findtext("url", "").rpartition("/")[2]) or _number(job, "id")


def _number(element: Element, child: str) -> int:
    return number_in(element.findtext(child, ""))


def _tasks_in(root: Element) -> dict[str | None, _Task]:
    """In a project, frames' ids run on from task to task, and start again with each subset."""
    size, tasks, before = root.find("meta/original_size"), {}, None
    for path in ("meta/job", "meta/task", "meta/project/tasks/task"):
        for element in root.iterfind(path):
            task = tasks[element.findtext("id")] = _Task(element, size)
            if before and before.subset == task.subset:
                task.offset = before.offset + before.length
            before = task
    return tasks


def _defaults_in(root: Element) -> Defaults:
    return {
        (label.findtext("name"), field.findtext("name", "").strip()): field.findtext(
            "default_value", ""
        ).strip()
        for label in root.iterfind("meta//label")
        for field in label.iterfind("attributes/attribute")
        if field.findtext("input_type", "").strip() == "text"
    }


class _Shapes(msgspec.Struct, gc=False):
    """Those of one frame."""

    drawn: list[Shape] = []
    predicted: list[Shape] = []
    is_merge: bool = False


class _Reader:
    def __init__(self, root: Element) -> None:
        self._defaults, self._tasks = _defaults_in(root), _tasks_in(root)
        self.export = Export("CVAT", fields={field for _, field in self._defaults})
        self._only = next(iter(self._tasks.values())) if len(self._tasks) == 1 else None
        assignee = root.findtext("meta/job/assignee/username") or root.findtext("meta/job/assignee") or ""
        self._assignee, self._dumped = assignee.strip() or None, version_or_zero(root.findtext("meta/dumped"))
        project = version_or_zero(root.findtext("meta/project/created"))
        self._project = f"/{project}" if project else ""
        self._sources = Counter(task.source for task in self._tasks.values() if task.video)
        self._stems = Counter[tuple[str | None, str]]()
        self._tracked = defaultdict[tuple[_Task, int], _Shapes](_Shapes)

    def add_image(self, image: Element, by_subset: bool) -> None:
        name, subset, number = image.get("name", ""), image.get("subset"), int(image.get("id") or 0)
        width, height = (float(image.get(side) or 0) for side in ("width", "height"))
        shown = f"{subset}/{name}" if by_subset and subset else name
        work = Work(image=shown, uri=shown, width=width, height=height, shapes=[])
        shapes = self._read(image)
        if task := self._only or self._tasks.get(image.get("task_id")):
            if subset not in (None, task.subset):
                name = shown  # other tools write several subsets under one task's id
            elif task.video is not None and task.offset:
                name = video_frame(number - task.offset)
            elif not self._only:
                name = self._name_in(task, name)
            work.identity = identity(task.created, task.job_with(number), name, is_merge=shapes.is_merge)
        self._add(work, shapes)

    def _name_in(self, task: _Task, name: str) -> str:
        """A project's export calls the second `a.jpg` of a subset `a_1.jpg`, and its task's does not."""
        stem, extension = stem_of(name)
        repeat = _REPEAT.fullmatch(stem)
        if repeat and self._stems[task.subset, repeat[1]] == int(repeat[2]):
            stem = stem if repeat[1] + extension in task.names else repeat[1]
        self._stems[task.subset, stem] += 1
        task.names.add(stem + extension)
        return stem + extension

    def add_track(self, track: Element) -> None:
        task = self._only or self._tasks.get(track.get("task_id"))
        if task is None or task.video is None:
            self.export.left_out[_NO_FRAMES] += 1
            return
        shown = [one for one in track if one.get("outside") != "1" and "frame" in one.attrib]
        for frame, read in [(int(one.attrib["frame"]), self._read([one], track.attrib)) for one in shown]:
            held = self._tracked[task, frame]
            held.drawn += read.drawn
            held.predicted += read.predicted
            held.is_merge |= read.is_merge

    def finished(self) -> Export:
        self.export.add_each(enumerate(self._tracked, 1), lambda place: self._add_frame(*place))
        return self.export

    def _add_frame(self, task: _Task, frame: int) -> None:
        own, shapes = frame - task.offset, self._tracked[task, frame]
        name = f"{task.source}#{(own - task.first) // task.step}" if task.source else video_frame(frame)
        if self._sources[task.source] > 1:
            name = f"task-{task.id}/{name}"
        width, height = task.video or (0, 0)
        work = Work(image=name, width=width, height=height, shapes=[])
        work.identity = identity(
            task.created, task.job_with(frame), video_frame(own), is_merge=shapes.is_merge
        )
        self._add(work, shapes)

    def _add(self, work: Work, shapes: _Shapes) -> None:
        work.shapes, work.annotator, work.version = shapes.drawn, self._assignee, self._dumped
        work.project = self._project if work.identity else ""
        self.export.works.append(work)
        if shapes.predicted:
            self.export.works.append(as_prediction(work, shapes.predicted))
        if shapes.is_merge:
            self.export.notes = [_MERGED]

    def _read(self, elements: Iterable[Element], track: Mapping[str, str] | None = None) -> _Shapes:
        read = _Shapes()
        for element in elements:
            kind, given = element.tag, element.attrib
            if kind == "tag":
                self.export.left_out[WHOLE_IMAGE] += 1
                continue
            texts = {child.get("name", ""): child.text or "" for child in element}
            try:
                numbers = _numbers(kind, given, element)
            except KeyError as error:
                raise ValueError(f"a {kind} lacks {error}") from None
            angle = float(given["rotation"]) if "rotation" in given else 0
            label, source = (track or given).get("label"), (track or given).get("source")
            shapes = shapes_of(self.export, kind, numbers, angle, texts, label)
            if source == "auto" and is_prediction(source, texts, label, self._defaults):
                read.predicted += scored(shapes, given.get("score"), self._defaults)
            else:
                read.drawn += shapes
                read.is_merge |= source == "consensus"
        return read


def _numbers(kind: str, given: Mapping[str, str], element: Element) -> Sequence[float]:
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
    return [number for joint in joints for number in _numbers("points", joint.attrib, joint)]
