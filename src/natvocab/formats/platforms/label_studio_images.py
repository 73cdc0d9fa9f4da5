"""Which of a task's values is the image that a shape is on.

A shape names its `<Image>` tag, and the project's configuration ties that to a value. Exports lack the
configuration, so there the names of tags and values have to tell.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

from natvocab.formats.platforms.work import Texts
from natvocab.submissions.addresses import is_picture, is_url

Data = Mapping[str, Any]

_VALUE = re.compile(r"\$([^\[]+)(?:\[(\d{1,9})\])?")  # $photo, or $photos[1]
_FILLER = re.compile(r"image|img|photo|picture|url|uri|path|file|[\W_]")
_DIGIT = re.compile(r"\d")


@lru_cache(8)
def image_tags(configuration: str | None) -> Texts:
    """The value of each `<Image>`, by its name."""
    with suppress(ElementTree.ParseError):
        tags = ElementTree.fromstring(configuration or "<View/>").iter("Image")
        settings = ({name.lower(): value for name, value in tag.items()} for tag in tags)
        return {one.get("name", ""): one.get("valuelist") or one.get("value", "") for one in settings}
    return {}


def images_for(
    data: Data, tag: str, item: int | None, tags: Texts, is_only_tag: Callable[[], bool]
) -> list[object]:
    """The image, or all that it could be. `item` is its place in a list."""
    if (configured := _VALUE.fullmatch(tags.get(tag, ""))) and configured[1] in data:
        keys, item = [configured[1]], int(configured[2] or item or 0)
    else:
        keys = image_keys(data, tag, is_only_tag)
    if len(keys) != 1:
        return [image for key in keys for image in _listed(data[key])] or [None]
    images = _listed(data[keys[0]])
    if item is None and len(images) > 1 and (_DIGIT.search(tag) or not is_only_tag()):
        return images  # each tag shows one of the list
    return [dict(enumerate(images)).get(item or 0) if isinstance(data[keys[0]], list) else images[0]]


def images_of_task(data: Data, tags: Texts) -> list[object]:
    configured = (_VALUE.fullmatch(value) for value in tags.values())
    keys = [found[1] for found in configured if found and found[1] in data] or image_keys(data)
    return [image for key in keys for image in _listed(data[key])] or [None]


def image_keys(data: Data, tag: str = "", is_only_tag: Callable[[], bool] = lambda: True) -> list[str]:
    """The key of the tag's value, or all that it could be."""
    if _has(data, tag):
        return [tag]
    if _has(data, "image") and not _DIGIT.search(tag) and is_only_tag():
        return ["image"]
    firsts = ((key, value[0] if isinstance(value, list) and value else value) for key, value in data.items())
    strings = sorted((key, value) for key, value in firsts if isinstance(value, str))
    keys = [key for key, value in strings if is_picture(value) or (value and key == "image")]
    keys = keys or [key for key, value in strings if is_url(value)]
    alike = [key for key in keys if _FILLER.sub("", key.lower()) == _FILLER.sub("", tag.lower())]
    return alike if len(alike) == 1 else keys


def _has(data: Data, key: str) -> bool:
    return bool(data.get(key)) and isinstance(data[key], str | list)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
