"""Local servers that answer as the platforms' published APIs do, and fail when told to."""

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
    """`faults` maps a pattern of requests to an iterator of the statuses to give them first.

    A status comes with a web page, unless it is in a pair with its JSON.
    """

    def __init__(self):
        self.files = {}  # by path, the content or else where it is redirected to
        self.faults, self.requests, self.answered, self.webhooks = {}, [], [], {}
        self.authorization, self.has_project = f"Token {TOKEN}", True
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, answer = stand_in._answer(self, sent := json.loads(sent or "null"))
                if status < 300:
                    stand_in.answered.append((f"{self.command} {self.path}", sent, answer))
                self.send_response(status)
                self.send_header("Set-Cookie", "sessionid=private; Path=/")
                if status == 303:
                    self.send_header("Location", answer)
                self.send_header("Content-Type", "text/html" if answer == "page" else "application/json")
                if status == 429:
                    self.send_header("Retry-After", "1")
                self.end_headers()
                self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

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
                return status if isinstance(status, tuple) else (status, "page")
        address = urlsplit(request.path)
        route = [request.command, *address.path.strip("/").split("/")[1:]]
        if route == ["POST", "token", "refresh"] and body == {"refresh": "a.personal.token"}:
            return 200, {"access": "short-lived"}
        if request.headers.get("Authorization") != self.authorization:
            return 401, {"detail": "Invalid token."}
        if file := self.files.get(request.path):
            return 200 if isinstance(file, bytes) else 303, file
        try:
            match route:
                case ["POST", "webhooks"]:
                    return 201, self.add_webhook(body)
                case ["DELETE", "webhooks", number]:
                    return 200, self.webhooks.pop(int(number))
            return 200, self.get(route[1:], dict(parse_qsl(address.query)))
        except LookupError:
            return 404, {"detail": "Not found."}

    def add_webhook(self, body):
        number = max(self.webhooks, default=0) + 1
        return self.webhooks.setdefault(number, body | {"id": number})

    @property
    def webhook(self):
        (only,) = self.webhooks.values()
        return only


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
