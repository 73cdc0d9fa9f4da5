"""labelme's JSON and CreateML's: another `label` in each shape."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from natvocab.classes.model import ClassList
from natvocab.errors import InputError
from natvocab.formats.files.text import as_utf8
from natvocab.formats.messages import shown
from natvocab.formats.platforms.createml import BOX_KEYS, IMAGE_KEYS
from natvocab.formats.platforms.labelme_json import LABELME
from natvocab.relabelling.editing import (
    Annotations,
    Edit,
    Places,
    encoded_like,
    json_items,
    json_members,
    span_of,
    spliced,
    with_items,
    with_member,
)
from natvocab.submissions.addresses import file_name


class _Shape(msgspec.Struct, gc=False):
    label: str | int | None


class _Image(NamedTuple):
    """`shapes` is its array of them, which is a view of its file's text."""

    name: str
    shapes: msgspec.Raw
    labels: list[str]


def open_json_labels(kind: str, files: Sequence[tuple[str, str | Path, bytes]]) -> Annotations:
    """Each of the `files` is its new name, its path and its content."""
    texts = [as_utf8(data, shown(path)) for _, path, data in files]
    images = [_images(kind, text, shown(path)) for text, (_, path, _) in zip(texts, files, strict=True)]
    flat = [image for some in images for image in some]
    label_of: dict[str, int] = {}
    label = [label_of.setdefault(one, len(label_of)) for image in flat for one in image.labels]

    def rewritten(classes: ClassList, places: Places, _label_places: Places) -> dict[str, bytes]:
        spelled = list(map(msgspec.json.encode, classes.classes["name"]))
        upcoming = (None if place is None else spelled[place] for place in places)
        return {
            name: encoded_like(data, spliced(text, [_edit(one, text, upcoming) for one in some]))
            for (name, _, data), text, some in zip(files, texts, images, strict=True)
        }

    return Annotations(
        format=kind,
        labels=list(label_of),
        images=[image.name for image in flat],
        label=label,
        image=[place for place, image in enumerate(flat) for _ in image.labels],
        inputs=[path for _, path, _ in files],
        rewritten=rewritten,
    )


def _images(kind: str, text: bytes, source: str) -> list[_Image]:
    name_keys, shape_keys = (("imagePath",), ("shapes",)) if kind == LABELME else (IMAGE_KEYS, BOX_KEYS)
    images = []
    try:
        for record in json_items(text) if text.lstrip().startswith(b"[") else [text]:
            members = json_members(record)
            name = next((msgspec.json.decode(members[key]) for key in name_keys if key in members), None)
            for shapes in (members[key] for key in shape_keys if key in members):
                given = msgspec.json.decode(shapes, type=list[_Shape] | None) or []
                labels = ["" if one.label is None else str(one.label) for one in given]
                name = str(name or source)
                images += [_Image(file_name(name) if kind == LABELME else name, shapes, labels)] * bool(given)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{source}: this {kind} file cannot be relabelled: {str(error)[:200]}.\nExport it again."
        ) from None
    return images


def _edit(image: _Image, text: bytes, names: Iterator[bytes | None]) -> Edit:
    old = json_items(array := bytes(image.shapes))
    kept = [with_member(bytes(one), "label", name) for one, name in zip(old, names, strict=False) if name]
    return *span_of(image.shapes, text), with_items(array, old, kept)
