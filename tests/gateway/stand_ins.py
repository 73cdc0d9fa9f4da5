"""Local servers that answer as the platforms' published APIs do, and fail when told to."""

import hmac
import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import requests

from tests.gateway.harness import TOKEN


def now():
    return datetime.now(UTC).isoformat()


class StandIn:
    """`faults` maps a pattern of requests to an iterator of the statuses to give them first."""

    def __init__(self):
        self.faults, self.requests, self.webhooks = {}, [], {}
        self.authorization, self.has_project = f"Token {TOKEN}", True
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, answer = stand_in._answer(self, json.loads(sent or "null"))
                self.send_response(status)
                self.send_header("Content-Type", "text/html" if answer == "page" else "application/json")
                if status == 429:
                    self.send_header("Retry-After", "1")
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            do_POST = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request, body):
        self.requests.append(line := f"{request.command} {request.path}")
        for pattern, statuses in self.faults.items():
            if re.search(pattern, line) and (status := next(statuses, None)):
                return status, "page"
        address = urlsplit(request.path)
        route = [request.command, *address.path.strip("/").split("/")[1:]]
        if route == ["POST", "token", "refresh"] and body == {"refresh": "a.personal.token"}:
            return 200, {"access": "short-lived"}
        if request.headers.get("Authorization") != self.authorization:
            return 401, {"detail": "Invalid token."}
        try:
            match route:
                case ["POST", "webhooks"]:
                    number = max(self.webhooks, default=0) + 1
                    return 201, self.webhooks.setdefault(number, body | {"id": number})
                case ["DELETE", "webhooks", number]:
                    return 200, self.webhooks.pop(int(number))
            return 200, self.get(route[1:], dict(parse_qsl(address.query)))
        except LookupError:
            return 404, {"detail": "Not found."}

    @property
    def webhook(self):
        (only,) = self.webhooks.values()
        return only


class CvatStandIn(StandIn):
    """Project 7, whose lists have two results a page."""

    def __init__(self):
        super().__init__()
        self.jobs, self.unlisted = {}, set()
        field = {"id": 13, "name": "name", "input_type": "text"}
        self.labels = [{"id": 67, "name": "thing", "attributes": [field]}]
        self.frames = [{"name": f"{number}.png", "width": 200, "height": 100} for number in range(2)]

    def draw(self, job, *frames, assignee="ann"):
        """Replace a job's shapes with a point for each text of each frame."""
        shapes = [
            {"id": job * 100 + frame * 10 + place, "type": "points", "frame": frame, "label_id": 67,
             "points": [20 + 40 * place, 50], "attributes": [{"spec_id": 13, "value": text}]}
            for frame, texts in enumerate(frames)
            for place, text in enumerate(texts)
        ]  # fmt: skip
        about = {
            "id": job,
            "task_id": 1,
            "project_id": 7,
            "updated_date": now(),
            "assignee": {"username": assignee},
        }
        self.jobs[job] = about, {"shapes": shapes, "tags": [], "tracks": []}

    def deliver(self, event, secret=None, **resource):
        body = json.dumps({"event": event, "webhook_id": 1, **resource}).encode()
        signature = hmac.new((secret or self.webhook["secret"]).encode(), body, "sha256").hexdigest()
        headers = {"X-Signature-256": f"sha256={signature}"}
        return requests.post(self.webhook["target_url"], body, headers=headers, timeout=60).status_code

    def get(self, route, query):
        match route:
            case ["users", "self"] | ["tasks", _]:
                return {"id": 1, "subset": ""}
            case ["projects", "7"] if self.has_project:
                return {"id": 7, "organization": None}
            case ["jobs", number]:
                return self.jobs[int(number)][0]
            case ["jobs", number, "annotations"]:
                return self.jobs[int(number)][1]
            case ["jobs", number, "data", "meta"]:
                return {"frames": self.frames, "size": len(self.frames), "deleted_frames": []}
        jobs = [job for number, (job, _) in sorted(self.jobs.items()) if number not in self.unlisted]
        listed = {"jobs": jobs, "labels": self.labels, "webhooks": list(self.webhooks.values())}[route[0]]
        end = 2 * int(query["page"])
        return {"results": listed[end - 2 : end], "next": f"{self.url}/next" if end < len(listed) else None}


class LabelStudioStandIn(StandIn):
    """Project 1, for the failures that a real server will not have on demand."""

    def __init__(self):
        super().__init__()
        self.tasks = []
        self.project = {"id": 1, "label_config": '<View><TextArea name="name" perRegion="true"/></View>'}

    def deliver(self, body, headers=None):
        return requests.post(
            self.webhook["url"], body, headers=headers or self.webhook["headers"], timeout=60
        )

    def get(self, route, query):
        match route:
            case ["projects", _]:
                return self.project
            case ["webhooks"]:
                return list(self.webhooks.values())
            case ["tasks"]:
                after = json.loads(query["query"])["filters"]["items"][0]["value"]
                return {"tasks": [task for task in self.tasks if task["id"] > after][:2]}
            case ["tasks", number]:
                return {task["id"]: task for task in self.tasks}[int(number)]
        return {one["id"]: one for task in self.tasks for one in task["annotations"]}[int(route[1])]
