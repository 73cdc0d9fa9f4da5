"""Bytes to text, for every kind of input. chardet says which encoding it is, or the user does."""

import codecs
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar, cast

from natvocab.errors import InputError
from natvocab.formats.files.streams import CHUNK, File, bytes_of, chunks_of, spooled

P = ParamSpec("P")
T = TypeVar("T")

_SHOWN = 20
# chardet is sure from _SURE + _DOUBT / words, since its wrong answers are most confident on a word or two.
# benchmarks/code_pages.py checks these.
_SURE, _DOUBT = 0.14, 0.5
_LEAD = 0.01  # code pages that differ in a letter or two come closer than this, in either order
_EXAMINED = 200_000  # bytes. Decoding checks the rest.
_EXAMINED_IF_NAMED = 2**24  # since a code page decodes UTF-8 too, wrongly
_UTF8 = "utf-8"
_BYTE_ORDER_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# Rare twins of usual code pages, which chardet prefers for some Russian, Ukrainian, Greek and Italian words.
_RARE = ("kz1048", "ptcp154", "mac-cyrillic", "mac-greek", "iso8859-4")
# An XML declaration, or a word with a byte outside ASCII. Double-byte characters can end in ASCII's bytes.
_TELLING = re.compile(rb"\A<\?xml[^>]{0,200}>|(?<![A-Za-z])[A-Za-z]*+(?:[\x80-\xff]\d?[@-~]*+)++")

# One command opens files in many places: annotations, the images' list beside them, classes and overrides.
_named: ContextVar[str | None] = ContextVar("encoding", default=None)
_guessed: ContextVar[set[str] | None] = ContextVar("guessed", default=None)


class Text(NamedTuple):
    """A file's text as UTF-8, which is what the parsers take, and the `encoding` that it was in."""

    utf8: bytes
    encoding: str


@contextmanager
def noting_guesses() -> Iterator[Callable[[], list[str]]]:
    """Gives a function that says, for the user, which code pages were guessed since it was last called."""
    guessed: set[str] = set()

    def notes() -> list[str]:
        names = " and ".join(sorted(guessed))
        guessed.clear()
        return [f"read as {names}. If letters look wrong, pass --encoding NAME."] * bool(names)

    token = _guessed.set(guessed)
    try:
        yield notes
    finally:
        _guessed.reset(token)


@contextmanager
def using_encoding(name: str | None) -> Iterator[None]:
    """Within this block, read every file that is not Unicode in this encoding, such as cp1250."""
    token = _named.set(_named.get() if name is None else _checked(name))
    try:
        yield
    finally:
        _named.reset(token)


def taking_encoding(function: Callable[P, T]) -> Callable[P, T]:
    """The function's keyword `encoding` holds for every file that it reads."""

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        with using_encoding(cast("str | None", options.get("encoding"))):
            return function(*arguments, **options)

    return call


def _checked(name: str) -> str:
    try:
        "a".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {name!r}. Give one of Python's, such as cp1252, cp1250, big5 or utf-8."
        ) from None


def read_text(data: bytes, source: str) -> Text:
    """Raises InputError, which asks for the encoding, unless the user named it or chardet is sure of it."""
    # Plain ASCII needs no decoding, and a dataset may have 100,000 such files.
    if _is_like_ascii(data) and data.isascii():
        return Text(data, _UTF8)
    file, encoding = open_text(io.BytesIO(data), source)
    return Text(bytes_of(file), encoding)


def open_text(file: File, source: str) -> tuple[File, str]:
    """`read_text` for a file of any size."""
    is_like_ascii, plain = True, None  # how many bytes at the start are surely ASCII, unless all are
    for number, chunk in enumerate(chunks_of(file)):
        if plain is None and not chunk.isascii():
            plain = number * CHUNK
        if not _is_like_ascii(chunk):
            is_like_ascii, plain = False, 0
            break
    if plain is None:
        return file, _UTF8
    named = _named.get()
    examined = _EXAMINED_IF_NAMED if named else _EXAMINED
    data = bytes_of(file, plain if named else 0, examined + 1)
    words = _telling_words(data) if is_like_ascii and not named else []
    guess, confidence = _detected(b" ".join(words) or data, examined)
    is_sure = confidence >= _SURE + _DOUBT / max(len(words), 1)
    is_unicode = guess.startswith((_UTF8, "utf-16", "utf-32"))
    encoding = guess if is_sure and (is_unicode or not named) else named or _UTF8
    if encoding in ("utf-16", "utf-32") and not data.startswith(_BYTE_ORDER_MARKS):
        encoding += "-le"  # as `bytes.decode` assumes
    texts = codecs.iterdecode(chunks_of(file), encoding)
    try:
        if encoding == _UTF8:
            deque(texts, 0)
        else:
            file = spooled(map(str.encode, texts))
    except UnicodeDecodeError as error:
        place = file.tell() - len(error.object) + error.start
        raise _question(file, place, source, encoding, guess) from None
    if is_sure and not is_unicode and not named and (guessed := _guessed.get()) is not None:
        guessed.add(encoding)
    return file, encoding


def _is_like_ascii(data: bytes) -> bool:
    """UTF-16 and ISO 2022 are not."""
    return b"\0" not in data and b"\x1b" not in data


def _detected(sample: bytes, examined: int) -> tuple[str, float]:
    """chardet's answer and confidence, which is 0 if it likes another reading about as well."""
    import chardet

    found = chardet.detect_all(sample, ignore_threshold=True, max_bytes=examined, compat_names=False)
    best = next((one for one in found if one["encoding"] not in _RARE), found[0])
    guess = (best["encoding"] or "ascii").replace("ascii", _UTF8)
    rivals = (one["encoding"] or guess for one in found if best["confidence"] - one["confidence"] < _LEAD)
    is_tied = any(
        sample.decode(one, "replace") != sample.decode(guess, "replace") for one in {*rivals} - {guess}
    )
    return guess, 0.0 if is_tied else best["confidence"]


def _telling_words(data: bytes) -> list[bytes]:
    """chardet knows prose. Shown a table's numbers, markup and repeats too, it can tell next to nothing."""
    words: list[bytes] = _TELLING.findall(data, 0, _EXAMINED)
    return list(dict.fromkeys(words[:-1] if len(data) > _EXAMINED else words))  # the last may be cut off


def as_utf8(data: bytes, source: str) -> bytes:
    return read_text(data, source).utf8


def decoded(data: bytes, source: str) -> str:
    return as_utf8(data, source).decode()


def _question(file: File, place: int, source: str, encoding: str, guess: str) -> InputError:
    """`place` is that of the first byte which cannot be decoded."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), translate=True)
    line, before, after = 1, "", bytes_of(file, place, _SHOWN)
    for start in range(0, place, CHUNK):
        text = decoder.decode(bytes_of(file, start, min(CHUNK, place - start)), start + CHUNK >= place)
        line, before = line + text.count("\n"), (before + text).rpartition("\n")[2][-_SHOWN:]
    # Of two that read alike, the Western one is shown, being the commonest.
    readings = {re.split(r"[\r\n]", after.decode(name, "ignore"))[0]: name for name in (guess, "cp1252")}
    examples = "".join(
        f"\n  With --encoding {name} it reads {before + reading!r}."
        for reading, name in readings.items()
        if name != encoding and not name.startswith("utf")
    )
    return InputError(
        f"{source}, line {line}: the text is not {encoding.upper()} after {before!r}. The file is "
        "damaged, or in a code page.\nName that with --encoding NAME, "
        'or save it as UTF-8 (in Excel, "CSV UTF-8").' + examples
    )
