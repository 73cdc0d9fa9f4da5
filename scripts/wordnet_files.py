"""WordNet 3.0's database files, as Debian's wordnet-base installs them."""

from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_FOLDER = Path("/usr/share/wordnet")


@dataclass
class Synset:
    words: list[str]
    gloss: str
    kind: int
    parents: list[str]
    parts_and_wholes: list[str] = field(default_factory=list)
    is_instance: bool = False


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith(" ")]


def read_synsets(folder: Path) -> dict[str, Synset]:
    synsets = {}
    for line in _lines(folder / "data.noun"):
        head, gloss = line.split("|", 1)
        offset, kind, _, count, *rest = head.split()
        after_words = 2 * int(count, 16)
        pointers = list(zip(rest[after_words + 1 :: 4], rest[after_words + 2 :: 4], strict=True))
        synsets[f"n{offset}"] = Synset(
            words=[word.replace("_", " ") for word in rest[:after_words:2]],
            gloss=gloss.split('; "')[0].strip(),
            kind=int(kind),
            parents=[f"n{target}" for symbol, target in pointers if symbol in ("@", "@i")],
            parts_and_wholes=[f"n{target}" for symbol, target in pointers if symbol in ("#p", "#m", "#s")],
            is_instance=any(symbol == "@i" for symbol, _ in pointers),
        )
    return synsets


def read_index(folder: Path, part_of_speech: str) -> dict[str, list[str]]:
    """Each word's synsets, most frequent first."""
    rows = [line.split() for line in _lines(folder / f"index.{part_of_speech}")]
    return {row[0].replace("_", " "): [f"n{offset}" for offset in row[-int(row[2]) :]] for row in rows}


def read_irregular_forms(folder: Path, part_of_speech: str) -> dict[str, str]:
    rows = [line.split() for line in _lines(folder / f"{part_of_speech}.exc")]
    return {row[0].replace("_", " "): row[1].replace("_", " ") for row in rows}
