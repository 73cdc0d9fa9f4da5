"""Bytes to text, for every kind of input. chardet says which encoding it is, or the user does."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar, cast

from natvocab.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

_SHOWN = 20
_SURE = 0.3  # twice the highest confidence that chardet gave a wrong answer in benchmarks/code_pages.py
_EXAMINED = 200_000  # bytes. Decoding checks the rest.
_UTF8 = "utf-8"

# One command opens files in many places: annotations, the images' list beside them, classes and overrides.
_named: ContextVar[str | None] = ContextVar("encoding", default=None)


class Text(NamedTuple):
    """A file's text as UTF-8, which is what the parsers take, and the `encoding` that it was in."""

    utf8: bytes
    encoding: str
    is_guessed: bool = False

    @property
    def notes(self) -> list[str]:
        return [f"read as {self.encoding}. If letters look wrong, pass --encoding NAME."] * self.is_guessed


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
    # Plain ASCII needs no decoding, and a dataset may have 100,000 such files. UTF-16 and ISO 2022 are not.
    if data.isascii() and b"\0" not in data and b"\x1b" not in data:
        return Text(data, _UTF8)
    import chardet

    named = _named.get()
    found = chardet.detect(data, max_bytes=len(data) if named else _EXAMINED, compat_names=False)
    guess = (found["encoding"] or "ascii").replace("ascii", _UTF8)
    is_sure, is_unicode = found["confidence"] >= _SURE, guess.startswith((_UTF8, "utf-16", "utf-32"))
    encoding = guess if is_sure and (is_unicode or not named) else named or _UTF8
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise _question(error, source, encoding, guess) from None
    is_guessed = is_sure and not is_unicode and not named
    return Text(data if encoding == _UTF8 else text.encode(), encoding, is_guessed)


def as_utf8(data: bytes, source: str) -> bytes:
    return read_text(data, source).utf8


def decoded(data: bytes, source: str) -> str:
    return as_utf8(data, source).decode()


def _question(error: UnicodeDecodeError, source: str, encoding: str, guess: str) -> InputError:
    lines = re.split(r"\r\n?|\n", error.object[: error.start].decode(encoding, "replace"))
    before, after = lines[-1][-_SHOWN:], error.object[error.start : error.start + _SHOWN]
    # Of two that read alike, the Western one is shown, being the commonest.
    readings = {re.split(r"[\r\n]", after.decode(name, "ignore"))[0]: name for name in (guess, "cp1252")}
    examples = "".join(
        f"\n  With --encoding {name} it reads {before + reading!r}."
        for reading, name in readings.items()
        if name != encoding and not name.startswith("utf")
    )
    return InputError(
        f"{source}, line {len(lines)}: the text is not {encoding.upper()} after {before!r}. The file is "
        "damaged, or in a code page.\nName that with --encoding NAME, "
        'or save it as UTF-8 (in Excel, "CSV UTF-8").' + examples
    )
