"""Arguments, variables and file names whose bytes are not UTF-8."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks.rigs.servers import differing_files, natvocab
from natvocab.cli import main

LATIN = os.fsdecode(b"caf\xe9")
EXAMPLES = Path(__file__).parents[2] / "examples"
needs_such_names = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux allows such file names.")


@pytest.mark.parametrize(
    ("arguments", "variables"),
    [
        (["explain", LATIN], {}),
        (["erase", LATIN], {}),
        (["links", "add", "ann", LATIN], {}),
        (["dataset", "create", LATIN], {}),
        (["build", "clicks.csv", "--out", "out", "--text-field", LATIN], {}),
        (["serve", "normalizer", "--host", LATIN], {}),
        (["status"], {"NATVOCAB_DATASET": LATIN}),
        (["status"], {"NATVOCAB_SERVER": LATIN}),
    ],
    ids=lambda given: ascii(" ".join(given)),
)
def test_text_that_is_not_utf_8_is_a_wrong_command_line(arguments, variables):
    result = CliRunner().invoke(main, arguments, env=variables)

    assert result.exit_code == 2
    assert "is not UTF-8" in result.stderr


@needs_such_names
@pytest.mark.slow
def test_a_path_that_is_not_utf_8_gives_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8:strict")  # as in most locales
    for name in ("plain", LATIN):
        (folder := tmp_path / name).mkdir()
        clicks = shutil.copy(EXAMPLES / "clicks.csv", folder)
        natvocab("build", clicks, "--out", folder / "out")
        natvocab("convert", folder / "out", "--to", "skos")
        natvocab("explain", "--point", "p7", folder / "out")

    assert differing_files(tmp_path / "plain" / "out", tmp_path / LATIN / "out") == []


@needs_such_names
def test_a_path_that_must_be_stored_as_text_is_named_with_the_fix(tmp_path):
    shutil.copytree(EXAMPLES / "photos", tmp_path / LATIN)

    result = CliRunner().invoke(main, ["images", "add", str(tmp_path / LATIN)], catch_exceptions=False)

    assert result.exit_code == 1
    assert r"caf\xe9" in result.stderr
    assert "Rename" in result.stderr
