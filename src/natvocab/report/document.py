"""The page: a template, the plotting library, and every section's rows as JSON, in one file."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec

from natvocab import __version__
from natvocab.analysis.catalog import ANALYSES, Analysis, find
from natvocab.analysis.inputs import READERS
from natvocab.errors import InputError
from natvocab.report.contents import CHAPTERS, supported
from natvocab.report.sections import section_of
from natvocab.result import Result

_HERE = Path(__file__).parent


def render_report(result: Result, *, include: Collection[str] = (), **options: Any) -> str:
    """report.html, with the analyses that the result supports, that have their files, or are in `include`.

    An option goes to each analysis that takes it; with `include`, only to those of the same commands.
    The page depends on the result and the options alone.
    """
    if unknown := set(options).difference(*(analysis.options for analysis in ANALYSES.values())):
        raise InputError(f"No analysis takes the option {min(unknown)}.\nCheck its spelling.")
    chosen = supported(result)
    chosen |= {
        name: {}
        for name, analysis in ANALYSES.items()
        if name not in chosen and _is_asked_for(analysis, include, options)
    }
    commands = {_command_of(find(name)) for name in include}
    given = {
        name: options if not include or _command_of(ANALYSES[name]) in commands else {} for name in chosen
    }
    chapters = []
    for title, names in CHAPTERS.items():
        sections = [
            section_of(result, ANALYSES[name], chosen[name], given[name]) for name in names if name in chosen
        ]
        if any(sections):
            chapters.append({"title": title, "sections": list(filter(None, sections))})
    counts = {name: count for name, count in result.summary["counts"].items() if name != "rejected"}
    return _page(counts=counts, version=__version__, method=result.settings.method, chapters=chapters)


def _page(**content: object) -> str:
    """Each slot of the template is `data`, or names a file to put there."""
    # With no "<" in it, typed text cannot end the script element that holds it.
    data = msgspec.json.encode(content).decode().replace("<", "\\u003c")
    template = (_HERE / "page" / "report.html").read_text(encoding="utf-8")
    return re.sub(
        r"\{\{ (\S+) \}\}",
        lambda slot: data if slot[1] == "data" else (_HERE / slot[1]).read_bytes().decode(),
        template,
    )


def _command_of(analysis: Analysis) -> str:
    return analysis.invocation.partition(" --table")[0]


def _is_asked_for(analysis: Analysis, include: Collection[str], options: Mapping[str, Any]) -> bool:
    has_its_files = set(analysis.required) <= set(options) and bool(set(analysis.required) & set(READERS))
    return has_its_files or analysis.name in include
