"""The errors that natvocab raises on purpose, and their wording for programs."""

import re
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, signature
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# A quotation, such as a whole command or a user's text, or else a flag and perhaps a value for it.
_FLAG = re.compile(
    r"`[^`]*`|(?<!\w)'[^']*'|(?<!\S)--(?P<flag>[a-z][a-z-]*)"
    r"(?: (?P<value>\w+=\w+|WIDTHxHEIGHT|[A-Z]{3,}|S|\d+|pixels|fractions|label|lexicon|platform|own"
    r"|xyxy|xywh|cxcywh|none|(?<=--encoding )[\w-]+)\b)?"
)
_PLURALS = {"column": "columns", "text_field": "text_fields", "size": "sizes", "images": "image_folders"}


class NatvocabError(Exception):
    """A failure whose message says the cause and the fix, and is fit to show as it is."""

    with_flags = ""  # the message for a command, if `naming_arguments` reworded it


class InputError(NatvocabError, ValueError):
    """A file, table or argument cannot be used. Trying again will not help."""


def naming_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Messages are written with the commands' flags. This function's will name its arguments instead."""

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            return function(*arguments, **options)
        except NatvocabError as error:
            parameters, error.with_flags = signature(function).parameters, error.with_flags or str(error)
            error.args = (_FLAG.sub(lambda found: _as_argument(found, parameters), str(error)),)
            raise

    return call


def _as_argument(found: re.Match[str], parameters: Mapping[str, Parameter]) -> str:
    name, value = (found["flag"] or "").replace("-", "_"), found["value"]
    name = name if name in parameters else _PLURALS.get(name, "")
    if found["flag"] == "encoding" and name not in parameters:
        return f'natvocab.using_encoding("{value}")'
    if name not in parameters:
        return found[0]
    if value is None:
        return f"{name}=True" if parameters[name].default is False else f"`{name}`"
    if "=" in value:
        return '{}={{"{}": "{}"}}'.format(name, *value.split("="))
    spelled = (
        "(WIDTH, HEIGHT)"
        if value == "WIDTHxHEIGHT"
        else value
        if value.isdecimal() or value == "S"
        else f'"{value}"'
    )
    return f"{name}=[{spelled}]" if name in _PLURALS.values() else f"{name}={spelled}"
