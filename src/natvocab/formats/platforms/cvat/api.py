"""The replies of CVAT's API about a job."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, zip_longest

import msgspec
from msgspec.structs import replace

from natvocab.formats.platforms.cvat.frames import identity, keys_of_task, number_in, video_frame
from natvocab.formats.platforms.cvat.shapes import HIDDEN, as_prediction, is_prediction, scored, shapes_of
from natvocab.formats.platforms.outlines import around_points
from natvocab.formats.platforms.work import WHOLE_IMAGE, Export, Shape, Work, version_at

_MOST_TRACKED = 1_000_000  # shapes in a job, since a few bytes of a track can stand for any number


class Attribute(msgspec.Struct):
    id: int
    name: str
    input_type: str = ""
    default_value: str = ""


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
    type: str = ""
    mode: str = ""
    start_frame: int = 0
    updated_date: str | None = None
    assignee: Assignee | None = None
    replicas_count: int = 0
    consensus_replicas: int = 0  # as earlier versions call it
    parent_job_id: int | None = None

    @property
    def is_ground_truth(self) -> bool:
        return self.type == "ground_truth"

    @property
    def is_merge(self) -> bool:
        """People work in its replicas, and a merge of theirs overwrites it."""
        return bool(self.replicas_count or self.consensus_replicas) and self.parent_job_id is None


class Task(msgspec.Struct):
    id: int
    subset: str | None = None
    created_date: str | None = None
    updated_date: str | None = None
    assignee: Assignee | None = None


class Frame(msgspec.Struct, gc=False):
    name: str
    width: float = 0
    height: float = 0


class Frames(msgspec.Struct):
    """A video has one entry for all its frames. `start_frame` counts those that the task skips too."""

    frames: list[Frame]
    size: int | None = None
    start_frame: int = 0
    frame_filter: str = ""
    deleted_frames: list[int] = []

    def are_a_video(self, job: Job) -> bool:
        return len(self.frames) == 1 and (job.mode == "interpolation" or (self.size or 1) > 1)

    def numbers(self, job: Job) -> range:
        count = (self.size or 1) if self.are_a_video(job) else len(self.frames)
        return range(job.start_frame, job.start_frame + count)


class _Setting(msgspec.Struct):
    spec_id: int
    value: str


class _Drawn(msgspec.Struct):
    """A shape, or a track's key frame, which leaves its label and source to the track."""

    type: str
    frame: int
    label_id: int | None = None
    id: int | str | None = None
    points: list[float] = []
    rotation: float = 0
    outside: bool = False
    source: str | None = None
    score: float | None = None
    attributes: list[_Setting] = []
    elements: list["_Drawn"] = []


class _Track(msgspec.Struct):
    label_id: int
    shapes: list[_Drawn]
    id: int | None = None
    source: str | None = None
    attributes: list[_Setting] = []
    elements: list["_Track"] = []


class Drawing(msgspec.Struct):
    """A job's annotations."""

    shapes: list[_Drawn]
    tags: list[dict[str, object]] = []
    tracks: list[_Track] = []


def typed_fields(labels: Sequence[Label]) -> set[str]:
    return {field.name for label in labels for field in label.attributes if field.input_type == "text"}


def read_ground_truth(task: Task) -> Export:
    """It grades the annotators, and is none of them."""
    export = _new_export(task)
    export.left_out["ground-truth jobs"] += 1
    return export


def read_merge(job: Job, frames: Frames, task: Task) -> Export:
    """Its works are empty, and take the place of the merged shapes that the task's export has."""
    export = _new_export(task)
    export.left_out["consensus jobs, whose replicas are counted instead"] += 1
    export.works += (_work_on(job, frames, number, task, str) for number in frames.numbers(job))
    return export


def read_job(
    job: Job, drawing: Drawing, labels: Sequence[Label], frames: Frames, task: Task,
    image_of: Callable[[str], str] = str,
) -> Export:  # fmt: skip
    """A work for each frame with shapes, keyed `JOB.FRAME`. Shapes have no author, so it is the assignee."""
    export = _new_export(task)
    export.fields = typed_fields(labels)
    export.left_out[WHOLE_IMAGE] += len(drawing.tags)
    label_names: dict[int | None, str] = {label.id: label.name for label in labels}
    field_names = {field.id: field.name for label in labels for field in label.attributes}
    defaults: dict[tuple[str | None, str], str] = {
        (label.name, field.name): field.default_value.strip()
        for label in labels
        for field in label.attributes
        if field.input_type == "text"
    }
    deleted, numbers = set(frames.deleted_frames), frames.numbers(job)
    tracked = chain.from_iterable(_along(track, numbers, deleted) for track in drawing.tracks)
    made: defaultdict[tuple[int, bool], list[Shape]] = defaultdict(list)
    for count, drawn in enumerate(chain(drawing.shapes, tracked), -len(drawing.shapes)):
        if count >= _MOST_TRACKED:
            raise ValueError(f"its tracks make over {_MOST_TRACKED:,} shapes")
        if drawn.frame in deleted or drawn.outside:
            export.left_out[HIDDEN if drawn.outside else "shapes on deleted frames"] += 1
            continue
        texts = {field_names.get(one.spec_id, ""): one.value for one in drawn.attributes}
        label = label_names.get(drawn.label_id)
        shapes = shapes_of(export, drawn.type, _numbers(drawn), drawn.rotation, texts, label)
        for place, shape in enumerate(shapes):
            shape.id = None if drawn.id is None else f"{job.id}-{drawn.id}" + f"-{place}" * (place > 0)
        by_model = is_prediction(drawn.source, texts, label, defaults)
        made[drawn.frame, by_model] += scored(shapes, drawn.score, defaults) if by_model else shapes
    for (number, by_model), shapes in made.items():
        work = _work_on(job, frames, number, task, image_of)
        export.works.append(as_prediction(work, shapes) if by_model else replace(work, shapes=shapes))
    return export


def _new_export(task: Task) -> Export:
    created = version_at(task.created_date)
    return Export("CVAT", covers=keys_of_task(created) if created else "")


def _along(track: _Track, numbers: range, deleted: Collection[int]) -> Iterator[_Drawn]:
    """A track's shape on each frame where it shows, as exports have them."""
    joints = defaultdict(list)
    for joint in chain.from_iterable(_along(element, numbers, deleted) for element in track.elements):
        joints[joint.frame].append(joint)
    keys = sorted((one for one in track.shapes if one.frame not in deleted), key=lambda one: one.frame)
    settings = {one.spec_id: one for one in track.attributes}
    for key, following in zip_longest(keys, keys[1:]):
        settings |= {one.spec_id: one for one in key.attributes}
        stop = min(following.frame, numbers.stop) if following else numbers.stop
        for frame in () if key.outside else range(max(key.frame, numbers.start), stop):
            if frame not in deleted:
                yield replace(
                    _between(key, following, frame) if following and frame > key.frame else key,
                    frame=frame,
                    id=None if track.id is None else f"track-{track.id}.{frame}",
                    label_id=track.label_id,
                    source=track.source,
                    attributes=list(settings.values()),
                    elements=joints[frame],
                )


def _between(first: _Drawn, second: _Drawn, frame: int) -> _Drawn:
    """CVAT pairs up the corners of two outlines. Only their boxes matter here, so those are what moves."""
    start, end = first.points, second.points
    if first.type in ("polygon", "polyline"):
        start, end = (list(around_points(one[::2], one[1::2])) for one in (start, end))
    elif first.type == "mask" or len(start) != len(end) or (first.type == "points" and len(start) > 2):
        return first
    share = (frame - first.frame) / (second.frame - first.frame)
    turn = (second.rotation - first.rotation + 180) % 360 - 180
    points = [a + (b - a) * share for a, b in zip(start, end, strict=True)]
    return replace(first, points=points, rotation=first.rotation + turn * share)


def _numbers(drawn: _Drawn) -> Sequence[float]:
    match drawn.type, drawn.points:
        case "skeleton", _:
            return [number for joint in drawn.elements if not joint.outside for number in joint.points]
        case "mask", [*_, left, top, right, bottom]:  # run lengths, then the first and last pixels
            return left, top, right + 1, bottom + 1
        case "ellipse", [x, y, right, top]:
            return x, y, right - x, y - top
    return drawn.points


def _work_on(job: Job, frames: Frames, number: int, task: Task, image_of: Callable[[str], str]) -> Work:
    place, is_video = frames.numbers(job).index(number), frames.are_a_video(job)
    frame = frames.frames[0 if is_video else place]
    name, exported = image_of(frame.name), frame.name
    if is_video:
        step = number_in(frames.frame_filter) or 1
        name, exported = f"{name}#{number}", video_frame(frames.start_frame + step * place)
    return Work(
        key=f"{job.id}.{number}",
        identity=identity(version_at(task.created_date), job.id, exported, is_merge=job.is_merge),
        version=version_at(job.updated_date),
        image=f"{task.subset}/{name}" if task.subset else name,
        annotator=job.assignee.username if job.assignee else f"job-{job.id}",
        width=frame.width,
        height=frame.height,
        shapes=[],
    )
