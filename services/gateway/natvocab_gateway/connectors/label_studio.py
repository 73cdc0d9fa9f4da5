"""Label Studio. A unit is an annotation."""

import json
import time
from base64 import urlsafe_b64encode
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from urllib.parse import quote
from xml.etree import ElementTree

import msgspec

from natvocab.errors import InputError
from natvocab.formats.platforms.label_studio import (
    Annotation,
    Project,
    add_annotation,
    decode_task,
    new_export,
    read_tasks,
)
from natvocab.formats.platforms.label_studio_images import image_tags
from natvocab.formats.platforms.work import Export, Texts
from natvocab.rpc.errors import Unavailable
from natvocab.submissions.addresses import LABEL_STUDIO_SCHEME, label_studio_file
from natvocab.vision.sources import MAX_IMAGE_BYTES
from natvocab_gateway.connections import Connection
from natvocab_gateway.connectors.hosts import AllowedHosts
from natvocab_gateway.connectors.rest import Api, Gone, NotPermitted

SECRET_HEADER = "X-Natvocab-Secret"

# Pont-Tuset et al. 2019, 3.1: click, type, and see no suggestions.
_CLICK_AND_TYPE = {
    "label_config": """<View>
  <Image name="image" value="$image" zoom="true"/>
  <KeyPoint name="point" toName="image" strokeWidth="6"/>
  <TextArea name="name" toName="image" perRegion="true" editable="true" maxSubmissions="1"
            placeholder="What is this?"/>
</View>""",
    "expert_instruction": "Click on each object and type its name. Be as specific as you can.",
    "maximum_annotations": 3,
}
_STORAGES = ("s3://", "gs://", "azure-blob://")
_PAGE_SIZE = 100
_ACCESS_SECONDS = 240  # an access token lasts 300


class _Known(msgspec.Struct):
    id: int
    title: str | None = None
    url: str = ""


class _Projects(msgspec.Struct):
    results: list[_Known]


class _Tasks(msgspec.Struct):
    tasks: list[msgspec.Raw]


class _Owner(msgspec.Struct):
    task: int | None = None


class _Access(msgspec.Struct):
    access: str


def typed_fields(project: Project, kinds: Collection[str] = ("TextArea",)) -> set[str]:
    """The fields that a project has for each region, whether or not anybody has typed into them yet."""
    try:
        tags = [
            tag
            for tag in ElementTree.fromstring(project.label_config or "<View/>").iter()
            if tag.tag in kinds
        ]
    except ElementTree.ParseError:
        raise InputError(
            "The project's labeling configuration is not XML. Mend it in Label Studio."
        ) from None
    settings = ({"kind": tag.tag, **{name.lower(): value for name, value in tag.items()}} for tag in tags)
    return {
        one.get("name", "")
        for one in settings
        if one.get("perregion", "").lower() == "true" or one["kind"] == "Labels"
    }


class LabelStudio:
    record, exported = "task", ""  # its listings withdraw what an export has and it does not

    def __init__(self, connection: Connection, hosts: AllowedHosts) -> None:
        self._connection, self._hosts = connection, hosts
        self._api = Api("Label Studio", connection, hosts, self._authorization)
        self._access, self._access_ends = "", 0.0

    def adopt(self, title: str) -> int:
        """The connection's project, else the one with this title, which is made if need be."""
        if self._connection.project:
            return self._project.id
        found = self._api.get("/api/projects/", _Projects, title=title, page_size=_PAGE_SIZE).results
        numbers = sorted(project.id for project in found if project.title == title)
        if len(numbers) > 1:
            raise InputError(f"The projects {numbers} all have the title {title!r}.\nChoose with --project.")
        if numbers:
            return numbers[0]
        return self._api.call("POST", "/api/projects/", _Known, json={"title": title, **_CLICK_AND_TYPE}).id

    def fields(self) -> set[str]:
        return typed_fields(self._project)

    def all_fields(self) -> set[str]:
        return typed_fields(self._project, ("TextArea", "Choices", "Taxonomy", "Labels"))

    def listing(self) -> Iterator[Export]:
        try:
            fields = self.fields()
        except Gone:
            self._api.get("/api/current-user/whoami", _Known)  # the project is gone, not the whole API
            return
        last = 0
        while tasks := self._tasks_after(last):
            numbers = [msgspec.json.decode(task, type=_Known).id for task in tasks]
            yield replace(read_tasks(zip(numbers, tasks, strict=True), self._tags), fields=fields)
            previous, last = last, numbers[-1]
            if last <= previous:
                raise Unavailable(
                    "Label Studio does not list tasks by id.\nUpgrade it to version 1.23 or later."
                )

    def fetch(self, unit: str) -> Export:
        export = new_export()
        try:
            annotation = self._api.get(f"/api/annotations/{unit}/", dict[str, object])
            owner = msgspec.convert(annotation, _Owner, strict=False)
            record = self._api.get(f"/api/tasks/{owner.task}/", msgspec.Raw, resolve_uri="false")
        except Gone:
            return export

        def add(record: msgspec.Raw) -> None:
            task = decode_task(record)
            if task.project == self._connection.project:
                add_annotation(
                    export, task, msgspec.convert(annotation, Annotation, strict=False), self._tags
                )

        export.add_each([(owner.task or 0, record)], add)
        return replace(export, fields=self.fields())

    def path_of_picture(self, uri: str) -> str | None:
        """Where Label Studio serves this image, if it does. The path is built anew, so it can be no other."""
        if uri.startswith(_STORAGES):
            encoded = urlsafe_b64encode(uri.encode()).decode()
            return f"/projects/{self._connection.project}/resolve/?fileuri={quote(encoded)}"
        found = uri.startswith((LABEL_STUDIO_SCHEME, f"{self._connection.url}/")) and label_studio_file(uri)
        return found[0].replace("files?", "files/?") + quote(found[1]) if found else None

    def has_work_on(self, uri: str, unit: str) -> bool:
        return unit.isdecimal() and any(work.uri == uri for work in self.fetch(unit).works)

    def download(self, path: str) -> bytes:
        return self._api.download(path, MAX_IMAGE_BYTES)

    def register(self, webhook_url: str) -> None:
        webhook = {
            "project": self._connection.project,
            "url": webhook_url,
            "headers": {SECRET_HEADER: self._connection.secret},
        }
        earlier = self._webhooks()
        try:
            self._api.call("POST", "/api/webhooks/", _Known, json=webhook)
        except NotPermitted:
            raise InputError(
                f"Label Studio refuses a webhook to {webhook_url}, as it does for private addresses.\n"
                "Start it with SSRF_PROTECTION_ENABLED=false, give --public-url, or poll with --no-webhook."
            ) from None
        self._delete(earlier)

    def unregister(self) -> None:
        self._delete(self._webhooks())

    def _webhooks(self) -> list[int]:
        webhooks = self._api.get("/api/webhooks/", list[_Known], project=self._connection.project)
        return [one.id for one in webhooks if one.url.endswith(self._connection.webhook_path)]

    def _delete(self, webhooks: list[int]) -> None:
        for webhook in webhooks:
            self._api.call("DELETE", f"/api/webhooks/{webhook}/", msgspec.Raw)

    @cached_property
    def _project(self) -> Project:
        return self._api.get(f"/api/projects/{self._connection.project}/", Project)

    @property
    def _tags(self) -> Texts:
        return image_tags(self._project.label_config)

    def _tasks_after(self, last: int) -> list[msgspec.Raw]:
        """By id and not by page number, since a deletion meanwhile would shift every later page."""
        after = {"filter": "filter:tasks:id", "operator": "greater", "type": "Number", "value": last}
        query = {"filters": {"conjunction": "and", "items": [after]}, "ordering": ["tasks:id"]}
        return self._api.get(
            "/api/tasks/",
            _Tasks,
            project=self._connection.project,
            fields="all",
            resolve_uri="false",  # as in webhooks and exports
            page_size=_PAGE_SIZE,
            query=json.dumps(query),
        ).tasks

    def _authorization(self) -> str:
        """A personal access token is a JWT, and must be exchanged for a short-lived one."""
        token = self._connection.token
        if token.count(".") != 2:
            return f"Token {token}"
        if time.monotonic() >= self._access_ends:
            api = Api("Label Studio", self._connection, self._hosts)
            self._access = api.call("POST", "/api/token/refresh/", _Access, json={"refresh": token}).access
            self._access_ends = time.monotonic() + _ACCESS_SECONDS
        return f"Bearer {self._access}"
