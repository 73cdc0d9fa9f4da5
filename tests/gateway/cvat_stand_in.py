"""A local server that answers and exports as CVAT's source does. test_cvat_models.py checks its answers."""

import hmac
import json
from collections import Counter
from datetime import datetime
from xml.etree.ElementTree import Element, SubElement, tostring

import requests

from tests.gateway.stand_ins import StandIn, now

_NAME = {
    "id": 13,
    "name": "name",
    "input_type": "text",
    "mutable": False,
    "default_value": "",
    "values": [""],
}


def point(frame, text, x=20, **more):
    settings = [{"spec_id": 13, "value": text}]
    shape = {"type": "points", "frame": frame, "label_id": 67, "points": [float(x), 50.0]}
    return shape | {"source": "manual", "attributes": settings} | more


def _user(name):
    return name and {"id": 1, "username": name}


class CvatStandIn(StandIn):
    """Project 7, whose lists have two results a page. Task 1 is there from the start."""

    def __init__(self):
        super().__init__()
        self.tasks, self.media, self.jobs, self.unlisted = {}, {}, {}, set()
        self.labels = [{"id": 67, "name": "thing", "type": "any", "attributes": [dict(_NAME)]}]
        self.add_task(1, ["0.png", "1.png"])
        self.frames = self.media[1]["frames"]

    def add_task(self, task, names, *, subset="", width=200, first=0, step=1, video_frames=0):
        size = video_frames or len(names)
        self.tasks[task] = {
            "id": task,
            "project_id": 7,
            "subset": subset,
            "size": size,
            "assignee": None,
            "mode": "interpolation" if video_frames else "annotation",
            "created_date": f"2027-01-02T10:{task:02}:00.000123Z",
            "updated_date": now(),
            "jobs": {"completed": 0, "validation": 0},
            "labels": {},
        }
        self.media[task] = {
            "frames": [{"name": name, "width": width, "height": 100, "related_files": 0} for name in names],
            "size": size,
            "start_frame": first,
            "stop_frame": first + step * (size - 1),
            "frame_filter": f"step={step}" * (step > 1),
            "deleted_frames": [],
            "chunks_updated_date": now(),
        }

    def save(self, job, shapes=(), tracks=(), *, task=1, frames=None, assignee="ann", **more):
        """Replace a job's annotations, which moves its time and its task's."""
        frames = frames or range(self.tasks[task]["size"])
        about = {
            "id": job,
            "task_id": task,
            "project_id": 7,
            "type": "annotation",
            "mode": self.tasks[task]["mode"],
            "start_frame": frames[0],
            "stop_frame": frames[-1],
            "updated_date": now(),
            "assignee": _user(assignee),
            "replicas_count": 0,
            "parent_job_id": None,
            "issues": {},
            "labels": {},
        }
        shapes = [{"id": job * 100 + number} | shape for number, shape in enumerate(shapes)]
        self.jobs[job] = about | more, {"version": 0, "shapes": shapes, "tags": [], "tracks": list(tracks)}
        self.tasks[task]["updated_date"] = now()

    def draw(self, job, *frames, **about):
        """Save a point for each text of each frame."""
        places = ((frame, *one) for frame, texts in enumerate(frames) for one in enumerate(texts))
        self.save(job, [point(frame, text, 20 + 40 * place) for frame, place, text in places], **about)

    def delete_frame(self, task, frame):
        self.media[task]["deleted_frames"].append(frame)
        self.tasks[task]["updated_date"] = now()

    def deliver(self, event, secret=None, **resource):
        body = json.dumps({"event": event, "webhook_id": 1, **resource}).encode()
        signature = hmac.new((secret or self.webhook["secret"]).encode(), body, "sha256").hexdigest()
        headers = {"X-Signature-256": f"sha256={signature}"}
        return requests.post(self.webhook["target_url"], body, headers=headers, timeout=60).status_code

    def add_webhook(self, body):
        return _without_secret(super().add_webhook(body | {"content_type": "application/json"}))

    def get(self, route, query):
        match route:
            case ["users", "self"]:
                return _user("owner")
            case ["projects", "7"] if self.has_project:
                return {"id": 7, "organization": None, "tasks": {}, "labels": {}}
            case ["tasks", number]:
                return self.tasks[int(number)]
            case ["tasks", number, "data", "meta"]:
                return self.media[int(number)]
            case ["jobs", number]:
                return self.jobs[int(number)][0]
            case ["jobs", number, "annotations"]:
                return self.jobs[int(number)][1]
            case ["jobs", number, "data", "meta"]:
                return self._media_of(self.jobs[int(number)][0])
        jobs = [job for number, (job, _) in sorted(self.jobs.items()) if number not in self.unlisted]
        webhooks = map(_without_secret, self.webhooks.values())
        lists = {"jobs": jobs, "labels": self.labels, "tasks": self.tasks.values(), "webhooks": webhooks}
        listed, end = list(lists[route[0]]), 2 * int(query["page"])
        following = f"{self.url}/next" if end < len(listed) else None
        return {"count": len(listed), "results": listed[end - 2 : end], "next": following, "previous": None}

    def _media_of(self, job):
        media, own = self.media[job["task_id"]], range(job["start_frame"], job["stop_frame"] + 1)
        return media | {
            "frames": media["frames"]
            if job["mode"] == "interpolation"
            else media["frames"][own[0] : own.stop],
            "size": len(own),
            "start_frame": _absolute(media, own[0]),
            "stop_frame": _absolute(media, own[-1]),
            "deleted_frames": [frame for frame in media["deleted_frames"] if frame in own],
        }

    def export(self):
        """The project as "CVAT for images", with the points of its ordinary jobs and without tracks."""
        root, offsets, seen = Element("annotations"), Counter(), Counter()
        meta = _child(root, "meta", dumped=now())
        project = _child(meta, "project", created="2027-01-01 09:00:00+00:00")
        tasks, labels = _child(project, "tasks"), _child(project, "labels")
        for label in self.labels:
            fields = _child(_child(labels, "label", name=label["name"]), "attributes")
            for field in label["attributes"]:
                _child(fields, "attribute", **field)
        for task in sorted(self.tasks.values(), key=lambda task: (task["subset"], task["id"])):
            media, subset = self.media[task["id"]], task["subset"] or "default"
            jobs = [
                one
                for one in self.jobs.values()
                if (one[0]["task_id"], one[0]["type"]) == (task["id"], "annotation")
            ]
            self._describe(tasks, task, [job for job, _ in jobs])
            for frame in range(task["size"]):
                number = offsets[subset] + _absolute(media, frame)
                name = f"frame_{number:06d}"
                if task["mode"] == "annotation":
                    stem, extension = media["frames"][frame]["name"].rsplit(".", 1)
                    name = (
                        f"{stem}_{seen[subset, stem]}.{extension}"
                        if seen[subset, stem]
                        else f"{stem}.{extension}"
                    )
                    seen[subset, stem] += 1
                about = {"id": number, "name": name, "subset": subset, "task_id": task["id"], "height": 100}
                about["width"] = media["frames"][0]["width"]
                image = SubElement(root, "image", {key: str(value) for key, value in about.items()})
                for shape in (one for _, drawn in jobs for one in drawn["shapes"] if one["frame"] == frame):
                    place = "{:.2f},{:.2f}".format(*shape["points"])
                    points = SubElement(image, "points", label="thing", source=shape["source"], points=place)
                    SubElement(points, "attribute", name="name").text = shape["attributes"][0]["value"]
            offsets[subset] += _absolute(media, task["size"])
        return tostring(root, "unicode")

    def _describe(self, tasks, task, jobs):
        media = self.media[task["id"]]
        about = {name: (task | media)[name] for name in ("id", "size", "mode", "start_frame", "frame_filter")}
        created = datetime.fromisoformat(task["created_date"])
        element = _child(tasks, "task", **about, created=created, subset=task["subset"] or "default")
        segments = _child(element, "segments")
        for job in jobs:  # segments are numbered apart from jobs
            url = f"{self.url}/api/jobs/{job['id']}"
            _child(
                segments,
                "segment",
                id=job["id"] + 500,
                start=job["start_frame"],
                stop=job["stop_frame"],
                url=url,
            )
        if task["mode"] == "interpolation":
            _child(element, "original_size", width=media["frames"][0]["width"], height=100)


def _without_secret(webhook):
    return {field: value for field, value in webhook.items() if field != "secret"}


def _absolute(media, frame):
    return media["start_frame"] + frame * int(media["frame_filter"].removeprefix("step=") or 1)


def _child(parent, tag, **texts):
    element = SubElement(parent, tag)
    for name, text in texts.items():
        SubElement(element, name).text = str(text)
    return element
