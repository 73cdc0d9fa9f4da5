"""The Dockerfiles, and what their steps install."""

import json
import re
import stat
import tomllib

import pytest
import yaml

from tests.deploy.cluster import CHART, run
from tests.deploy.images import ROOT

pytestmark = pytest.mark.deploy


@pytest.mark.parametrize("dockerfile", ["Dockerfile", "Dockerfile.cuda"])
def test_hadolint_finds_nothing(dockerfile):
    assert run("hadolint", ROOT / "deploy" / dockerfile) == ""


def test_the_chart_and_the_images_name_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert yaml.safe_load((CHART / "Chart.yaml").read_bytes())["appVersion"] == version
    assert f"ARG SLIM=natvocab:{version}\n" in (ROOT / "deploy" / "Dockerfile.cuda").read_text()


@pytest.mark.parametrize(
    ("name", "pins", "has_torch"),
    [("natvocab", "requirements/dev.txt", False), ("natvocab-cuda", "deploy/cuda-requirements.txt", True)],
)
def test_every_package_is_pinned(images, name, pins, has_torch):
    image = images[name]
    sandbox = image.sandbox(user=image.user, writable={}, readable={})
    listed = json.loads(run(*sandbox, "pip", "list", "--format", "json", env=image.env))
    installed = {
        re.sub(r"[_.]", "-", one["name"].lower()): one["version"].partition("+")[0] for one in listed
    }
    pinned = set(re.findall(r"(?m)^(\S+)==(\S+)", (ROOT / pins).read_text()))

    unpinned = {package for package, _ in installed.items() - pinned}
    assert unpinned <= {"natvocab", "pip", "setuptools"}, "run `make pins`"
    assert ("torch" in installed) == has_torch


@pytest.mark.parametrize("name", ["natvocab", "natvocab-cuda"])
def test_a_user_who_owns_nothing_can_read_it_all(images, name):
    """In the sandbox our files seem to be that user's own, so running there does not show this."""
    modes = {path: path.stat().st_mode for path in images[name].folders["/app"].rglob("*")}

    assert images[name].user == 10001
    assert [path for path, mode in modes.items() if not mode & stat.S_IROTH] == []


def test_our_modules_have_bytecode(images):
    modules = list(images["natvocab"].folders["/app"].glob("lib/*/site-packages/natvocab*/**/*.py"))

    assert len(modules) > 100
    assert [one for one in modules if not any(one.parent.glob(f"__pycache__/{one.stem}.*.pyc"))] == []
