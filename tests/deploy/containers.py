"""Containers as sandboxed processes, each at its own loopback address and named in /etc/hosts."""

import os
import shutil
import subprocess
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import psutil

from benchmarks.rigs.servers import until
from tests.deploy.images import Image

SERVERS_USER = 999

# What the official image's entrypoint does with these variables.
POSTGRES_ENTRYPOINT = """
echo "$POSTGRES_PASSWORD" > /tmp/password
initdb --username "$POSTGRES_USER" --pwfile /tmp/password --auth scram-sha-256 --encoding UTF8 --no-sync
echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
exec "$@" -h 0.0.0.0
"""


@dataclass
class Container:
    name: str
    address: str
    sandbox: list
    env: dict
    process: subprocess.Popen
    log: Path

    def succeeds(self, command):
        return subprocess.run([*self.sandbox, *command], env=self.env, capture_output=True).returncode == 0

    def wait_until(self, condition, what):
        def holds():
            assert self.process.poll() is None, f"{self.name} exited:\n{self.log.read_text()}"
            return condition()

        until(holds, f"{self.name}'s {what}")

    @property
    def main(self):
        return psutil.Process(self.process.pid).children()[0]


class Host(ExitStack):
    """In place of an engine. 0.0.0.0 in a command or a variable becomes the container's address."""

    def __init__(self, folder, images):
        super().__init__()
        self.folder, self.containers = folder, {}
        self._addresses = {}
        self._images = images | {"postgres": self._postgres(), "redis": _image_of("redis-server")}
        self._names = {"/etc/hosts": folder / "hosts", "/etc/nsswitch.conf": folder / "nsswitch.conf"}
        (folder / "hosts").write_text("127.0.0.1 localhost\n")
        (folder / "nsswitch.conf").write_text("hosts: files\npasswd: files\n")

    def address(self, name):
        return self._addresses.setdefault(name, f"127.0.0.{101 + len(self._addresses)}")

    def add_name(self, host_name, name):
        with (self.folder / "hosts").open("a") as hosts:
            hosts.write(f"{self.address(name)} {host_name}\n")

    def new_folder(self):
        return Path(mkdtemp(dir=self.folder))

    def start(self, name, image, *, command=None, args=(), env, user=None, writable, readable):
        image, address = self._images[image.partition(":")[0]], self.address(name)
        sandbox = image.sandbox(user=user or image.user, writable=writable, readable=readable | self._names)
        env = {key: value.replace("0.0.0.0", address) for key, value in (image.env | env).items()}
        words = [word.replace("0.0.0.0", address) for word in (*(command or image.entrypoint), *args)]
        log = self.folder / f"{name}.log"
        with log.open("wb") as output:
            process = subprocess.Popen([*sandbox, *words], env=env, stdout=output, stderr=output)
        self.callback(_kill, process)
        self.containers[name] = Container(name, address, sandbox, env, process, log)
        return self.containers[name]

    def _postgres(self):
        (self.folder / "passwd").write_text(f"postgres:x:{SERVERS_USER}:{SERVERS_USER}::/:/bin/sh\n")
        image = _image_of("initdb")
        image.folders["/etc/passwd"] = self.folder / "passwd"
        image.env["PGDATA"] = "/var/lib/postgresql/data"
        image.entrypoint = ["sh", "-ec", POSTGRES_ENTRYPOINT, "entrypoint"]
        return image


def _image_of(program):
    """This machine's server, in place of the official image."""
    prefix = Path(shutil.which(program)).resolve().parents[1]
    return Image({str(prefix): prefix}, {"PATH": f"{prefix}/bin{os.pathsep}{os.defpath}"}, SERVERS_USER)


def _kill(process):
    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.wait()
