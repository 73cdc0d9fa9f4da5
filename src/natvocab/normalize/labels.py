"""The form of a text, told by its punctuation and letter case: a name, a list, a path, a synset or a code."""

import re
from typing import NamedTuple

from natvocab.ontology.lexicon import Lexicon, Role, word_key


class Form:
    NAME = 0
    LIST = 1  # cup or mug; a, b, c
    PAIR = 2  # joined by "and", which may join two things or two modifiers
    SLASHED = 3  # cup/mug is a list, and animal/dog a path
    PATH = 4  # Home > Furniture > Sofas
    BRACKETED = 5  # bow_(weapon)
    SYNSET = 6  # `items` has its name or id
    CODE = 7
    GUESSED = 8  # a name after the id of a synset that it may mean: n02330245? mouse


class Label(NamedTuple):
    """`phrase` is the whole text as `word_key` spells it."""

    phrase: str
    items: tuple[str, ...] = ()
    form: int = Form.NAME


_MOST_ITEMS = 6
_CONJUNCTIONS = frozenset(("or", "and"))
_LIST_BREAKS = re.compile(r"(?<!\bw)/|[,;:&+|()\[\]\n]| - |\b(?:or|and)\b|(?<=[a-z]{3})\. ", re.IGNORECASE)
_SLASHES = frozenset("/|:")
_AND = re.compile(r"&|\band\b", re.IGNORECASE)
_BRACKETED = re.compile(r"[^(\[]+[(\[][^(\[]+[)\]]\W*")
_PATH = re.compile(r"^/|\w *(?:>|->|--|::|\\) *\w|^\S*[a-z]{2}[.:][a-z]{2}\S*$", re.IGNORECASE)
_PATH_BREAKS = re.compile(r"[/\\>.:]|--")
_EXTENSION = re.compile(r"\.(?:jpe?g|png|gif|bmp|tiff?|webp|txt|json|xml)$", re.IGNORECASE)
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")

_SYNSET_NAME = re.compile(r"(?:synset\(['\"])?([\w'./-]+\.n\.\d\d)(?:['\"]\))?")
_SYNSET_ID = re.compile(r"(?<![a-z\d])(?:n(\d{8})|(\d{8})-?n)(?![a-z\d])|^(nv:\w+)")
_NUMBERED = "class|cls|label|lbl|category|cat|id|obj|object|item|type|group|cluster|sku|img|image|dsc|code"
_CODE = re.compile(
    r"/[mg]/[\w-]+"  # Freebase and Open Images
    r"|#?-?\d[\d.,:_ /-]*%?|#[\da-f]{6}|[\da-f]{8}-[\da-f-]+"
    rf"|[a-z]|(?:[a-z]{{1,2}}|(?!cat\b)(?:{_NUMBERED}))[ _#-]*\d[\d._-]*[a-z]?"
    r"|(?:class|category|label|type|group)[ _-][a-z]"
    r"|(?=(?:[a-z]*\d+[a-z]){2})(?![a-z\d]*[a-z]{4})[a-z\d]+"  # letters and digits by turns
)


def label_of(text: str, lexicon: Lexicon) -> Label:
    lower = text.lower()
    words = lower.split()
    if text != lower and text[1:] != lower[1:] and not lexicon.roles(lower):
        text = _CAMEL_HUMP.sub(" ", text)
        words = text.lower().split()
    letters = "".join(words)
    is_plain = letters.isalpha() and text.isascii() and len(words[-1]) > 1
    if is_plain and "\n" not in text and _CONJUNCTIONS.isdisjoint(words):
        return Label(" ".join(words))

    phrase, text, lower = word_key(text), _EXTENSION.sub("", text.strip()), _EXTENSION.sub("", lower.strip())
    if named := _SYNSET_NAME.fullmatch(lower):
        return Label(phrase, (named[1],), Form.SYNSET)
    if numbered := _SYNSET_ID.search(lower):
        name = word_key(lower[: numbered.start()] + lower[numbered.end() :])
        form = Form.GUESSED if name and lower[numbered.end() :].startswith("?") else Form.SYNSET
        return Label(name or phrase, (numbered[3] or f"n{numbered[1] or numbered[2]}",), form)
    # "tv 2" is a numbered thing, and "q 2" a code.
    if _CODE.fullmatch(lower) and not _is_short_name(phrase.strip("0123456789 "), lexicon):
        return Label(phrase, (), Form.CODE)
    if _PATH.search(text):
        steps = [key for key in map(word_key, _PATH_BREAKS.split(text)) if key]
        return Label(phrase, tuple(steps[-_MOST_ITEMS:]), Form.PATH)
    items = tuple(key for key in map(word_key, _LIST_BREAKS.split(text)) if key)[:_MOST_ITEMS]
    if len(items) < 2 or all(len(item) == 1 for item in items):
        return Label(word_key(text))
    if _BRACKETED.fullmatch(text):
        return Label(phrase, items, Form.BRACKETED)
    if not _SLASHES.isdisjoint(text):
        return Label(phrase, items, Form.SLASHED)
    return Label(phrase, items, Form.PAIR if _AND.search(text) else Form.LIST)


def _is_short_name(word: str, lexicon: Lexicon) -> bool:
    return len(word) == 2 and bool(lexicon.roles(word) & Role.EVERYDAY)
