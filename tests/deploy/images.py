"""Building and running the images without a container engine.

bubblewrap gives a command the host's system folders, read-only, in place of the base image's, and a folder
of ours as /app. It sees neither the checkout nor the project's environment.
"""

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template
from tempfile import mkdtemp

ROOT = Path(__file__).parents[2]
SYSTEM = ("/bin", "/etc", "/lib", "/lib64", "/opt", "/sbin", "/usr", sys.base_prefix)
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine())
# How this machine reaches its package index and its model hub.
DOWNLOADING = re.compile(r"PIP_.*|HF_.*|SSL_CERT_.*|.*_CA_BUNDLE|(https?|no)_proxy", re.IGNORECASE)


@dataclass
class Image:
    """`folders` are the image's own: where each is seen, and where it lies."""

    folders: dict[str, Path]
    env: dict[str, str]
    user: int = 0
    entrypoint: list[str] = field(default_factory=list)

    def sandbox(self, *, user, writable, readable):
        """The start of a command line. Only the `writable` folders can be changed."""
        system = {folder: folder for folder in SYSTEM if Path(folder).exists()}
        command = [shutil.which("bwrap"), "--unshare-user", "--uid", str(user), "--gid", str(user)]
        command += ["--cap-drop", "ALL", "--die-with-parent", "--dev", "/dev", "--proc", "/proc"]
        for kind, paths in (
            ("--ro-bind", system | self.folders),
            ("--bind", writable),
            ("--ro-bind", readable),
        ):
            command += [word for inside, outside in paths.items() for word in (kind, outside, inside)]
        return [*command, "--remount-ro", "/", "--chdir", "/"]


def python_base(folder):
    folder.mkdir()
    return Image({"/app": folder}, {"PATH": f"{sys.base_prefix}/bin:/usr/bin:/bin"})


def copy_context(folder):
    """What .dockerignore lets through, given that it first shuts out everything."""
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert rules[0] == "*"
    ignored = shutil.ignore_patterns(*(rule.removeprefix("**/") for rule in rules if rule.startswith("**/")))
    for path in (rule.removeprefix("!") for rule in rules if rule.startswith("!")):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / path).is_dir():
            shutil.copytree(ROOT / path, folder / path, ignore=ignored)
        else:
            shutil.copy(ROOT / path, folder / path)
    return folder


def instructions(dockerfile):
    """Without the stages that are named for another architecture."""
    text = re.sub(r"(?m)^#.*", "", (ROOT / "deploy" / dockerfile).read_text()).replace("\\\n", "")
    text = re.sub(rf"(?ms)^FROM \S+ AS (?!{ARCHITECTURE}$).*?(?=^FROM)", "", text)
    return [line.split(maxsplit=1) for line in text.splitlines() if line]


def build(dockerfile, base, context):
    """Carry out a Dockerfile in the folders of `base`. apt-get cannot run, since the system is the host's."""
    image = replace(base, env=dict(base.env))
    arguments = {name: value for name, value in os.environ.items() if DOWNLOADING.fullmatch(name)}
    for keyword, rest in instructions(dockerfile):
        match keyword:
            case "ENV" | "ARG":
                pairs = (word.split("=", 1) for word in shlex.split(rest))
                values = {name: Template(value).substitute(image.env) for name, value in pairs}
                (image.env if keyword == "ENV" else arguments).update(values)
            case "USER":
                image.user = int(rest.partition(":")[0])
            case "ENTRYPOINT":
                image.entrypoint = json.loads(rest)
            case "RUN" if not rest.startswith("apt-get"):
                target, script = re.fullmatch(r"--mount=type=bind,target=(\S+) +(.*)", rest).groups()
                writable = image.folders | {"/tmp": Path(mkdtemp(dir=context.parent))}
                sandbox = image.sandbox(user=image.user, writable=writable, readable={target: context})
                done = subprocess.run(
                    [*sandbox, "sh", "-c", script], env=arguments | image.env, capture_output=True, text=True
                )
                assert done.returncode == 0, f"{dockerfile}: {script}\n{done.stdout[-2000:]}{done.stderr}"
                assert list(writable["/tmp"].iterdir()) == [], "root would own these in the image"
            case _:
                assert keyword in ("FROM", "CMD", "RUN"), f"{keyword} needs a case here"
    return image
