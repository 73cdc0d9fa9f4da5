"""The forms in which a language's words are compared, and the closed classes that shape its names."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"

_APOSTROPHES = "'`\u2018\u2019\u00b4\u02bc"
_ELIDING = ("ca", "fr", "it")  # l'arbre is two words
_PLAIN_LETTERS = str.maketrans({"ł": "l", "\u0131": "i", "đ": "d", "œ": "oe", "æ": "ae"})
_ACCENTS = re.compile("[\u0300-\u036f]")
_LONG_VOWEL = "\u30fc"

# Letters that writers use for one another, and marks that most leave out.
_SAME_LETTERS: dict[str, dict[int, int | None]] = {
    "ar": {
        **dict.fromkeys((0x622, 0x623, 0x625), 0x627),  # alef with madda or hamza
        0x649: 0x64A,  # alef maksura
        **dict.fromkeys((0x640, *range(0x64B, 0x653), 0x670)),  # tatweel and short vowels
    },
    "ca": {0xB7: None},  # the dot of l·l
    "hi": {0x93C: None, 0x901: 0x902},  # nukta and candrabindu
    "ja": {code: code - 0x60 for code in range(0x30A1, 0x30F7)},  # katakana as hiragana
    "ru": {0x451: 0x435, 0x301: None, 0x300: None},  # yo, and stress marks
    "uk": {0x301: None},
}


@cache
def rules() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


class Grammar:
    """One language's table in grammar.toml, which explains the fields."""

    def __init__(self, code: str) -> None:
        own = rules()[code]
        self.code, self.head, self.joins = code, own["head"], own.get("joins")
        self._stemmer = own.get("stemmer")
        self.inflected = re.compile(f"(?:{own.get('endings', '')})(?: |$)")
        self._same = dict.fromkeys(map(ord, _APOSTROPHES), ord(" ") if code in _ELIDING else None)
        self._same |= _simplified() if code == "zh" else _SAME_LETTERS.get(code, {})
        self.openers, self.closers, self.links, adjectives = (
            tuple(map(self.key, own.get(name, "").split()))
            for name in ("openers", "closers", "links", "adjectives")
        )
        self.rewrites = [tuple(map(self.key, one.split(">"))) for one in own.get("rewrites", "").split()]
        self.adjectives = frozenset(map(self.stem, adjectives))
        self.non_answers = frozenset(self.plain(self.key(one)) for one in own["non_answers"].split(","))

    def key(self, text: str) -> str:
        """Without case or punctuation, but with accents, which tell words apart."""
        if self.code == "tr":
            text = unicodedata.normalize("NFC", text).replace("I", "\u0131").replace("\u0130", "i")
        text = unicodedata.normalize("NFKC", text.translate(self._same)).casefold().translate(self._same)
        categories = ((one, unicodedata.category(one)) for one in text)
        words = "".join(one if kind[0] in "LMN" else " " for one, kind in categories if kind != "Cf").split()
        return ("" if self.joins == "all" else " ").join(words)

    def plain(self, key: str) -> str:
        """As it is typed in haste or on a foreign keyboard: without accents, and with any spacing."""
        if self.code == "ja":
            return key.removesuffix(_LONG_VOWEL) if len(key) > 3 else key
        if self.code == "de":
            key = re.sub("(?<=[aou])e", "", key)
        if self.code == "ar":
            key = key.replace("\u0629", "\u0647")
        return _ACCENTS.sub("", unicodedata.normalize("NFD", key)).translate(_PLAIN_LETTERS).replace(" ", "")

    def stem(self, key: str) -> str:
        """What all inflections of a word have in common."""
        if not self._stemmer:
            return key
        # A stemmer keeps state, so threads cannot share one.
        return self.plain(" ".join(_stemmer_class(self._stemmer)().stemWords(key.split())))


@cache
def _stemmer_class(name: str) -> Any:
    """Snowball's own `stemmer` would hand over to PyStemmer if that is installed, at whatever version."""
    return getattr(import_module(f"snowballstemmer.{name}_stemmer"), f"{name.title()}Stemmer")


def _simplified() -> dict[int, int | None]:
    traditional, simplified = (DATA / "zh-characters.txt").read_text(encoding="utf-8").split()
    return dict(zip(map(ord, traditional), map(ord, simplified), strict=True))
