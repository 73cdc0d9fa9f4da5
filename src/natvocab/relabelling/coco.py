"""COCO and LVIS: new `categories`, and in each annotation another `category_id`."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from natvocab.classes.model import ClassList, name_key
from natvocab.errors import InputError
from natvocab.formats.messages import shown
from natvocab.formats.platforms.coco import Category, Image, check_ids
from natvocab.relabelling.editing import (
    Annotations,
    Places,
    encoded_like,
    json_items,
    json_members,
    span_of,
    spliced,
    with_items,
    with_member,
)

# A category's fields that are about its name, and so are not true of a class with another.
_OF_THE_NAME = (
    "supercategory", "synset", "synonyms", "def", "entity", "wordnet", "frequency", "image_count",
    "instance_count",
)  # fmt: skip
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,30}")
_POSE = ("keypoints", "skeleton")
# LVIS's lists of categories on an image: those that it surely lacks, and those that are only partly marked.
_ABSENT, _PARTLY_MARKED = "neg_category_ids", "not_exhaustive_category_ids"


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    id: int | float | str | None = None


def open_coco(
    path: Path, original: bytes, text: bytes, members: Mapping[str, msgspec.Raw], name: str
) -> Annotations:
    """`text` is the `original` in UTF-8, `members` are its top-level values, and `name` is the new file's."""
    source = shown(path)
    try:
        images = msgspec.json.decode(members["images"], type=list[Image], strict=False)
        categories = msgspec.json.decode(members["categories"], type=list[Category], strict=False)
        given = msgspec.json.decode(members["annotations"], type=list[_Annotation], strict=False)
        check_ids(images, "images")
        check_ids(categories, "categories")
    except (msgspec.DecodeError, ValueError) as error:
        is_panoptic = b'"segments_info"' in text
        cause = "it is panoptic, with its masks in other files" if is_panoptic else str(error)[:200]
        raise InputError(
            f"{source}: this COCO file cannot be relabelled: {cause}.\n"
            "Give instances or keypoints, where each annotation has an image_id and a category_id."
        ) from None
    label_of, image_of = _places([one.id for one in categories]), _places([one.id for one in images])
    try:
        label = [label_of[one.category_id] for one in given]
        image = [image_of[one.image_id] for one in given]
    except KeyError as error:
        row = next(
            n
            for n, one in enumerate(given, 1)
            if one.category_id not in label_of or one.image_id not in image_of
        )
        raise InputError(
            f"{source}, annotation {row}: no image or category has its image_id or category_id, such as "
            f"{str(error)[:40]}.\nAdd it, or remove the annotation."
        ) from None

    def rewritten(classes: ClassList, places: Places, label_places: Places) -> dict[str, bytes]:
        numbers = classes.classes["number"].to_list()
        spelled = [b"%d" % number for number in numbers]
        old = json_items(array := bytes(members["annotations"]))
        kept = [
            with_member(bytes(one), "category_id", spelled[place])
            for one, place in zip(old, places, strict=True)
            if place is not None
        ]
        used = set(zip(label, places, strict=True))
        new = {
            "annotations": with_items(array, old, kept),
            "categories": _categories(bytes(members["categories"]), classes, used, label_places, source),
        }
        array = bytes(members["images"])
        if _ABSENT.encode() in array or _PARTLY_MARKED.encode() in array:
            number_of = [None if place is None else numbers[place] for place in label_places]
            new["images"] = _with_category_lists(array, label_of, number_of)
        edits = sorted((*span_of(members[key], text), value) for key, value in new.items())
        return {name: encoded_like(original, spliced(text, edits))}

    return Annotations(
        format="COCO",
        labels=[str(one.name) for one in categories],
        images=[one.name for one in images],
        label=label,
        image=image,
        ids=[one.id for one in given],
        inputs=[path],
        rewritten=rewritten,
    )


def _places(ids: Sequence[int | str]) -> dict[int | str, int]:
    """Tools disagree, even within a file, on whether an id is a number or a string."""
    places: dict[int | str, int] = {str(one): place for place, one in enumerate(ids)}
    return places | {int(one): place for one, place in places.items() if _WHOLE.fullmatch(str(one))}


def _categories(
    array: bytes, classes: ClassList, used: set[tuple[int, int | None]], label_places: Places, source: str
) -> bytes:
    """The list's classes, each with the fields that the categories cast to it agree on."""
    old = json_items(array)
    fields = json.loads(array)
    in_use, unused = defaultdict[int | None, list[Any]](list), defaultdict[int | None, list[Any]](list)
    for label, place in sorted(used, key=lambda pair: pair[0]):
        in_use[place].append(fields[label])
    for label, place in enumerate(label_places):
        unused[place].append(fields[label])
    new = []
    for place, (number, name, parent) in enumerate(classes.classes.select("number", "name", "parent").rows()):
        merged = in_use[place] or unused[place]
        own: dict[str, Any] = next((one for one in merged if name_key(one["name"]) == name_key(name)), {})
        category = {"id": number, "name": name, "supercategory": parent or own.get("supercategory", name)}
        for key, value in (own or next(iter(merged), {})).items():
            if all(one.get(key) == value for one in merged) and (own or key not in _OF_THE_NAME):
                category.setdefault(key, value)
        new.append(category | _pose(in_use[place], name, source))
    return with_items(array, old, [msgspec.json.format(msgspec.json.encode(one), indent=0) for one in new])


def _pose(merged: Sequence[Mapping[str, Any]], name: str, source: str) -> dict[str, Any]:
    """An annotation's keypoints mean nothing without its category's names for them."""
    posed = [one for one in merged if one.get("keypoints")]
    for other in posed[1:]:
        if other["keypoints"] != posed[0]["keypoints"]:
            raise InputError(
                f"{source}: {posed[0]['name'][:80]!r} and {other['name'][:80]!r} would both be {name!r}, but "
                "they have different keypoints.\n"
                "Give each a class of its own, or pin one to none with overrides."
            )
    return {key: posed[0][key] for key in _POSE if key in posed[0]} if posed else {}


def _with_category_lists(array: bytes, label_of: Mapping[int | str, int], number_of: Places) -> bytes:
    """A class is surely absent only where all of its categories are, and partly marked where any is."""
    labels = defaultdict[int | None, set[int]](set)
    for label, number in enumerate(number_of):
        labels[number].add(label)
    old, new = json_items(array), []
    for image in map(bytes, old):
        for key, value in json_members(image).items():
            if key in (_ABSENT, _PARTLY_MARKED) and isinstance(ids := json.loads(bytes(value)), list):
                listed = [label_of[one] for one in ids if isinstance(one, int | str) and one in label_of]
                numbers = [
                    number
                    for number in dict.fromkeys(number_of[label] for label in listed)
                    if number is not None and (key == _PARTLY_MARKED or labels[number].issubset(listed))
                ]
                image = with_member(image, key, str(numbers).encode())
        new.append(image)
    return with_items(array, old, new)
