"""CVAT. A unit is a job."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Any, Generic, TypeVar

import msgspec

from natvocab.errors import InputError
from natvocab.formats.platforms.cvat import Drawing, Frames, Job, Label, Task, read_job, typed_fields
from natvocab.formats.platforms.work import Export, malformed
from natvocab_gateway.connections import Connection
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


class Cvat:
    record = "job"

    def __init__(self, connection: Connection, hosts: AllowedHosts) -> None:
        self._connection = connection
        # Personal access tokens have a dot, and those from /api/auth/login do not.
        scheme = "Bearer" if "." in connection.token else "Token"
        self._api = Api("CVAT", connection.url, hosts, lambda: f"{scheme} {connection.token}")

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
        for job in self._pages("/api/jobs", _Page[Job]):
            yield self.fetch(str(job.id))

    def fetch(self, unit: str) -> Export:
        path = f"/api/jobs/{unit}"
        try:
            # The job comes first, so that its time is never later than its shapes.
            job = self._api.get(path, Job)
        except Gone:
            return Export("CVAT")
        if job.project_id != self._connection.project:
            return Export("CVAT")
        drawing = self._api.get(f"{path}/annotations/", Drawing)
        frames = self._api.get(f"{path}/data/meta", Frames)
        task = self._api.get(f"/api/tasks/{job.task_id}", Task)
        try:
            return read_job(job, drawing, self._labels, frames, task)
        except ValueError as error:
            return Export("CVAT", unreadable=[(job.id, malformed("CVAT", error))])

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
