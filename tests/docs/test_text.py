"""What can be checked without running the examples."""

import ast
import re
from importlib import import_module

import pytest

from natvocab.cli import COMMANDS
from tests.command_lines import find, invocations, parse, walk
from tests.docs.pages import PAGES, ROOT, RUNNABLE, blocks, prose

OTHERS = [ROOT / "CHANGELOG.md", *ROOT.glob("[a-z]*/README.md")]
OTHER_TOOLS_FLAGS = {"--build-arg", "--compile-bytecode", "--set"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES + OTHERS, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    readme, *pages = PAGES

    assert set(pages) <= {ROOT / link.partition("#")[0] for link in links(readme)}


@each_page
def test_no_block_escapes_the_checks_by_its_language(page):
    assert {block.language for block in blocks(page)} <= {*RUNNABLE, "", "text", "csv", "json", "yaml"}


@each_page
def test_commands_in_blocks_are_accepted_even_where_they_are_not_run(page):
    for block in blocks(page):
        if block.language in ("sh", "console"):
            for arguments in invocations("\n".join(command for command, _ in block.steps)):
                parse(arguments)


@each_page
def test_python_imports_what_exists_even_where_it_is_not_run(page):
    trees = [ast.parse(block.code) for block in blocks(page) if block.language == "python"]
    for node in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)):
        if node.module.startswith("natvocab.vision"):  # which needs an extra
            path = ROOT / "src" / node.module.replace(".", "/")
            assert path.is_dir() or path.with_suffix(".py").exists(), node.module
        else:
            import_module(node.module)


@each_page
def test_commands_and_flags_in_sentences_exist(page):
    def flags(command):
        return {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)} | {
            "--help"
        }

    anywhere = {flag for _, command in walk() for flag in flags(command)}
    for span in map(str.split, re.findall(r"`([^`]+)`", prose(page))):
        if span[0] in COMMANDS and any(word.startswith("--") for word in span):
            span.insert(0, "natvocab")
        if span[0] == "natvocab":
            _, command, rest = find([word for word in span[1:] if word.islower()])
            assert {word for word in rest if word.startswith("--")} <= flags(command), span
        elif span[0].startswith("--"):
            assert span[0] in anywhere | OTHER_TOOLS_FLAGS
