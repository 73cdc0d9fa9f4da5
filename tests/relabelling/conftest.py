import pytest
from click.testing import CliRunner

from natvocab.cli import main


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "classes.txt").write_text("Vehicle\nDog\nPerson\n")


@pytest.fixture
def run():
    def run(line, code=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run
