import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.rigs.servers import Suite
from tests.console.team import PATIENCE_MS, Team
from tests.gateway.conftest import cvat, gateway, label_studio  # noqa: F401
from tests.services.conftest import client, location, postgresql, rig, stateless  # noqa: F401


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    with Suite(tmp_path_factory.mktemp("suite") / "data") as suite:
        yield suite


@pytest.fixture(scope="session", params=["chromium"])
def browser(request):
    program = shutil.which(request.param)
    assert program, f"{request.param} is not on PATH. Run .ci/console, which installs it."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def team(suite, browser):
    with Team(suite, browser) as team:
        yield team
        assert team.troubles == []
