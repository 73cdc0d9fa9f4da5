import json
import tarfile
from pathlib import Path

import pytest

from tests.services.conftest import location, postgresql, stateless

__all__ = ["location", "postgresql", "stateless"]


@pytest.fixture(params=["cd31112"])
def released(request, tmp_path, monkeypatch):
    """Enters a copy of what a release stored, as write.py made it. Gives its secrets and listings."""
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="tar")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("facts.json").read_bytes())
