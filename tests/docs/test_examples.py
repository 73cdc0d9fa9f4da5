"""Each page's examples, in order, in an empty folder and home, as somebody who follows it would run them."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from benchmarks.rigs.servers import Suite
from natvocab.rpc.client import Client
from natvocab.rpc.defaults import DEFAULT_PORT
from tests.docs.pages import PAGES, ROOT, blocks, is_shown, to_run

pytestmark = pytest.mark.docs


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """What a plain `natvocab up --data DIR` starts. Pages share it, since it takes seconds to start."""
    with Suite(tmp_path_factory.mktemp("suite") / "natvocab-data") as suite:
        yield suite


@pytest.fixture
def terminal(running, tmp_path):
    with Client(running.server) as client:
        for dataset in client.list_datasets():
            client.of(dataset.name).delete_dataset()
    with Terminal(tmp_path, running) as terminal:
        yield terminal


class Terminal(ExitStack):
    """Keeps exported variables from one command to the next. The default ports stand for the suite's."""

    def __init__(self, home, suite):
        super().__init__()
        self.home, self.folder, self.suite = home, home / "natvocab", suite
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        (home / "variables").touch()

    def shell(self, script):
        """`up` never returns, so it runs beside the rest, as if in another terminal."""
        if up := re.match(r"natvocab up --data (\S+)(.*)\n?", script):
            if options := shlex.split(up[2], comments=True):
                self.suite = self.enter_context(Suite(self.folder / up[1], *options))
            script = script[up.end() :]
        ours = {"HOME": str(self.home), "NATVOCAB_SERVER": self.suite.server, "COLUMNS": "100"}
        kept = {name: value for name, value in os.environ.items() if not name.startswith("NATVOCAB_")}
        script = f". ~/variables\n{self.at_the_suite(script)}\nexport -p > ~/variables"
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script], cwd=self.folder, env=kept | ours, timeout=600,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        )  # fmt: skip
        print(script, done.stdout, sep="\n")
        return done

    def python(self, code):
        return self.shell(shlex.join([sys.executable, "-c", code]))

    def at_the_suite(self, text):
        offset = self.suite.port - DEFAULT_PORT
        return re.sub(r"(localhost|127\.0\.0\.1):(707\d)", lambda at: f"{at[1]}:{int(at[2]) + offset}", text)


@pytest.mark.parametrize("page", [page for page in PAGES if to_run(page)], ids=lambda page: page.name)
def test_a_page_runs_and_prints_what_it_shows(page, terminal):
    for block in to_run(page):
        for code, shown in block.steps:
            done = terminal.python(code) if block.language == "python" else terminal.shell(code)

            assert done.returncode == 0, done.stdout
            assert not shown or is_shown(done.stdout, terminal.at_the_suite(shown)), done.stdout


def test_the_readme_shows_what_the_demo_prints(terminal):
    shown = next(block.code for block in blocks(ROOT / "README.md") if block.language == "text")

    assert is_shown(terminal.shell("python examples/tricky_names.py").stdout, shown)
