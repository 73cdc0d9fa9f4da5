"""CVAT. A unit is a job."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import count, groupby
from typing import Any, Generic, TypeVar

import msgspec

from natvocab.errors import InputError
from natvocab.formats.platforms.cvat import api
from natvocab.formats.platforms.cvat.api import Drawing, Frames, Job, Label, Task, typed_fields
from natvocab.formats.platforms.work import Export, malformed
from natvocab.submissions.versions import CVAT
from natvocab_gateway.connections import Connection
from natvocab_gateway.connectors.cvat_memory import Memory, Namesakes
from natvocab_gateway.connectors.hosts import AllowedHosts
from natvocab_gateway.connectors.rest import Api, Gone

T = TypeVar("T")

_PAGE_SIZE = 100
_EVENTS = ("create:job", "update:job", "delete:job", "delete:task")


class _Page(msgspec.Struct, Generic[T]):
    results: list[T]
    next: str | None


class _Known(msgspec.Struct):
    """A project, a webhook or a user."""

    id: int
    organization: int | None = None
    target_url: str = ""


class _Deleted(msgspec.Struct):
    deleted_frames: list[int] = []


class Cvat:
    record, exported = "job", CVAT

    def __init__(self, connection: Connection, hosts: AllowedHosts, memory: Memory | None = None) -> None:
        self._connection, self._memory = connection, memory or Memory()
        self._tasks: dict[int, Task] = {}
        self._deleted: dict[int, _Deleted] = {}
        # Personal access tokens have a dot, and those from /api/auth/login do not.
        scheme = "Bearer" if "." in connection.token else "Token"
        self._api = Api("CVAT", connection, hosts, lambda: f"{scheme} {connection.token}")

    def adopt(self, title: str) -> int:
        if not self._connection.project:
            raise InputError("CVAT's projects are adopted, never made.\nGive its number with --project.")
        return self._project.id

    def fields(self) -> set[str]:
        return typed_fields(self._labels)

    def all_fields(self) -> set[str]:
        return {field.name for label in self._labels for field in label.attributes}

    def listing(self) -> Iterator[Export]:
        try:
            self.fields()
        except Gone:
            self._api.get("/api/users/self", _Known)  # the project is gone, not the whole API
            return
        jobs = self._jobs()
        self._memory.forget(self._memory.jobs - {job.id for job in jobs})
        for job in self._named(jobs):
            yield self._read(job)

    def fetch(self, unit: str) -> Export:
        try:
            # The job comes first, so that its time is never later than its shapes.
            job = self._api.get(f"/api/jobs/{unit}", Job)
        except Gone:
            return Export("CVAT")
        if job.project_id != self._connection.project:
            return Export("CVAT")
        self._memory.forget([job.id])
        if job.task_id not in self._memory.renamed:
            earlier = [one for one in self._jobs() if one.task_id <= job.task_id and one.id != job.id]
            for _ in self._named([*earlier, job]):
                pass
        return self._read(job)

    def _jobs(self) -> list[Job]:
        self._tasks |= {task.id: task for task in self._pages("/api/tasks", _Page[Task])}
        return self._pages("/api/jobs", _Page[Job])

    def _named(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Gives each job once the names of its task's images are settled."""
        namesakes = Namesakes()
        in_order = sorted(jobs, key=lambda job: (job.task_id, job.id))
        for number, group in groupby(in_order, lambda job: job.task_id):
            task, theirs = self._task(number), list(group)
            frames = (
                (frame, person.username if (person := job.assignee or task.assignee) else None)
                for job in theirs
                if not (job.is_ground_truth or job.is_merge)
                for frame in self._frames(job).frames
            )
            self._memory.renamed[number] = namesakes.add_task(task.subset or "", frames)
            yield from theirs

    def _read(self, job: Job) -> Export:
        task, renamed = self._task(job.task_id), self._memory.renamed[job.task_id]
        if job.is_ground_truth:
            return api.read_ground_truth(task)
        frames = self._frames(job)
        try:
            if job.is_merge:
                return api.read_merge(job, frames, task)
            # Deleting a label deletes its shapes, and a new field appears on each.
            stamp = job.updated_date, self._labels
            ask = partial(self._api.get, f"/api/jobs/{job.id}/annotations/", Drawing)
            drawing = self._memory.recall(job.id, Drawing, stamp, ask)
            return api.read_job(job, drawing, self._labels, frames, task, lambda one: renamed.get(one, one))
        except InputError:
            raise
        except ValueError as error:
            return Export("CVAT", unreadable=[(job.id, malformed("CVAT", error))])

    def _frames(self, job: Job) -> Frames:
        """Deleting a frame moves only its task's time, as does a save in any of the task's jobs."""
        fresh: list[Frames] = []

        def ask_for_frames() -> Frames:
            fresh.append(self._api.get(f"/api/jobs/{job.id}/data/meta", Frames))
            return fresh[0]

        def ask_for_deleted() -> _Deleted:
            if fresh:
                return _Deleted(fresh[0].deleted_frames)
            if task.id not in self._deleted:
                self._deleted[task.id] = self._api.get(f"/api/tasks/{task.id}/data/meta", _Deleted)
            return self._deleted[task.id]

        task = self._task(job.task_id)
        frames = self._memory.recall(job.id, Frames, job.updated_date, ask_for_frames)
        stamp = job.updated_date, task.updated_date
        frames.deleted_frames = self._memory.recall(job.id, _Deleted, stamp, ask_for_deleted).deleted_frames
        return frames

    def _task(self, number: int) -> Task:
        if number not in self._tasks:
            self._tasks[number] = self._api.get(f"/api/tasks/{number}", Task)
        return self._tasks[number]

    def register(self, webhook_url: str) -> None:
        webhook = {
            "type": "project",
            "project_id": self._connection.project,
            "target_url": webhook_url,
            "events": _EVENTS,
            "secret": self._connection.secret,
        }
        earlier = self._webhooks()
        self._api.call("POST", "/api/webhooks", _Known, json=webhook, params=self._organization)
        self._delete(earlier)

    def unregister(self) -> None:
        self._delete(self._webhooks())

    def _webhooks(self) -> list[int]:
        webhooks = self._pages("/api/webhooks", _Page[_Known])
        return [one.id for one in webhooks if one.target_url.endswith(self._connection.webhook_path)]

    def _delete(self, webhooks: list[int]) -> None:
        for webhook in webhooks:
            self._api.call("DELETE", f"/api/webhooks/{webhook}", msgspec.Raw)

    @cached_property
    def _project(self) -> _Known:
        return self._api.get(f"/api/projects/{self._connection.project}", _Known)

    @cached_property
    def _labels(self) -> list[Label]:
        return self._pages("/api/labels", _Page[Label])

    @property
    def _organization(self) -> dict[str, Any]:
        return {"org_id": self._project.organization}

    def _pages(self, path: str, kind: type[_Page[T]]) -> list[T]:
        """Pages are asked for by number, since behind a proxy `next` may name another host."""
        results: list[T] = []
        scope = {"project_id": self._connection.project, **self._organization}
        for number in count(1):
            page = self._api.get(path, kind, page=number, page_size=_PAGE_SIZE, sort="id", **scope)
            results += page.results
            if not (page.next and page.results):
                break
        return results
