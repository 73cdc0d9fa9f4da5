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


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    """The system's own. Firefox is driven over WebDriver BiDi."""
    program = shutil.which(request.param) or shutil.which(f"{request.param}-esr")
    assert program, f"{request.param} is not on PATH. Run .ci/console, which installs it."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        channel = "moz-firefox" if request.param == "firefox" else None
        yield playwright[request.param].launch(executable_path=program, channel=channel)


@pytest.fixture
def team(suite, browser, request):
    if (only := request.node.get_closest_marker("chromium_only")) and browser.browser_type.name != "chromium":
        pytest.skip(*only.args or ["It needs Chromium's own protocol."])
    with Team(suite, browser) as team:
        yield team
        assert team.troubles == []
