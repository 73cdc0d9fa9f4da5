"""A real Label Studio on loopback, with all its reporting off. `.ci/platforms` installs it."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import requests

from benchmarks.rigs.servers import free_ports, until
from tests.gateway.harness import TOKEN

_PASSWORD = "only-for-this-test-1"
_DATABASE = "label_studio.sqlite3"


class RealLabelStudio:
    """It starts at once, and `wait` returns when it answers."""

    def __init__(self, data):
        home = Path(os.environ["NATVOCAB_LABEL_STUDIO"])
        self._data, self._migrated, port = data, home / _DATABASE, free_ports()
        self.url = f"http://127.0.0.1:{port}"
        self.local_files = data / "local"
        self.local_files.mkdir(parents=True)
        if self._migrated.exists():  # migrating a new database takes longer than the test
            shutil.copy(self._migrated, data)
        settings = {
            "COLLECT_ANALYTICS": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": "",
            "LATEST_VERSION_CHECK": "false", "SSRF_PROTECTION_ENABLED": "false",
            "LABEL_STUDIO_BASE_DATA_DIR": str(data), "XDG_CONFIG_HOME": str(data),
            "PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": "", "LOCAL_FILES_SERVING_ENABLED": "true",
            "LOCAL_FILES_DOCUMENT_ROOT": str(self.local_files),
        }  # fmt: skip
        command = [
            home / "venv/bin/label-studio", "start", "--no-browser", "--internal-host", "127.0.0.1",
            "-p", str(port), "--username", "owner@example.com", "--password", _PASSWORD,
            "--user-token", TOKEN, "--enable-legacy-api-token",
        ]  # fmt: skip
        with (data / "log").open("wb") as log:
            self._process = subprocess.Popen(
                command, env=os.environ | settings, stdout=log, stderr=log, cwd=data
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def wait(self):
        until(self._answers, "Label Studio to start")
        if not self._migrated.exists():
            Path(shutil.copy(self._data / _DATABASE, f"{self._migrated}.new")).replace(self._migrated)

    def _answers(self):
        assert self._process.poll() is None, (self._data / "log").read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/health", timeout=60).ok
        return False

    def user(self, email=None):
        """A function that calls the API as the owner, or as someone who signs up."""
        token = TOKEN
        if email:
            with requests.Session() as browser:
                browser.get(f"{self.url}/user/signup/")
                form = {
                    "email": email,
                    "password": _PASSWORD,
                    "csrfmiddlewaretoken": browser.cookies["csrftoken"],
                }
                browser.post(f"{self.url}/user/signup/", form, allow_redirects=False).raise_for_status()
                token = browser.get(f"{self.url}/api/current-user/token").json()["token"]

        def call(method, path, **arguments):
            answer = requests.request(
                method,
                f"{self.url}/api/{path}",
                headers={"Authorization": f"Token {token}"},
                timeout=120,
                **arguments,
            )
            answer.raise_for_status()
            return answer.json() if answer.content else None

        return call
