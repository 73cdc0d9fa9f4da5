"""The documentation's pages and their blocks of code.

`<!-- not run: REASON -->` excuses the block under it, and `<!-- not run below: REASON -->` all later ones.
"""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNABLE = ("sh", "console", "python")

_BLOCK = re.compile(r"^(?:<!-- not run( below)?: ([^\n]+) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


class Block(NamedTuple):
    language: str
    code: str
    excuse: str | None

    @property
    def steps(self):
        """Each command with the output that is shown for it. Only a console block shows any."""
        if self.language != "console":
            return [(self.code, None)]
        found = re.findall(r"^\$ ((?:[^\n]*\\\n)*[^\n]*)\n(.*?)(?=^\$ |\Z)", self.code, re.M | re.S)
        return [(command, shown or None) for command, shown in found]


def blocks(page):
    standing = None
    for is_standing, excuse, language, code in _BLOCK.findall(page.read_text(encoding="utf-8")):
        standing = excuse if is_standing else standing
        yield Block(language, code, excuse or standing)


def to_run(page):
    return [block for block in blocks(page) if block.language in RUNNABLE and not block.excuse]


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def is_shown(output, shown):
    """Spacing does not count, and `...` stands for anything."""
    pattern = ".*".join(re.escape("".join(part.split())) for part in shown.split("..."))
    return bool(re.fullmatch(pattern, "".join(output.split())))
