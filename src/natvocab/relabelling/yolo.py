"""YOLO: a data.yaml with new `names`, and another number at the start of each line of its label files.

Trainers find a label file by its image's path. So the new dataset has links to the images, and nothing in its
data.yaml leads back to the old one.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from natvocab.classes.model import ClassList
from natvocab.errors import InputError
from natvocab.formats import Content, decoded
from natvocab.formats.files.text import as_utf8
from natvocab.formats.files.trees import DISK, absolute, name_of, parent
from natvocab.formats.files.yaml_documents import Members, scalars
from natvocab.formats.files.yolo_layout import (
    YAML,
    Layout,
    Split,
    described_layout,
    empty_splits,
    is_other_text,
    label_path,
    without_labels,
)
from natvocab.formats.messages import shown
from natvocab.formats.platforms.yolo import YOLO, ByClass
from natvocab.formats.writers.yolo import CAN_LINK, Numbering, names_entry, yolo_numbers
from natvocab.plurals import counted
from natvocab.relabelling.editing import CONTROLS, Annotations, Places, encoded_like, spliced

_CLASS = re.compile(rb"(?<![^\r\n])([ \t]*)([^\s#,]+)([^\r\n]*(?:\r\n?|\n|\Z))")

# Gives the files that name the new classes, from their numbering and the old labels' places.
Describe = Callable[[Numbering, Places], Mapping[str, Content]]


def open_yolo(path: Path, name: str, *, are_lasting: bool) -> Annotations:
    """A dataset by its data.yaml, which is written as `name`."""
    source, data = shown(path), DISK.read(os.fspath(path))
    layout = described_layout(DISK, absolute(path), source)
    if not layout.texts:
        raise without_labels(layout, source)
    splits, members = layout.splits, layout.members
    top = os.path.commonpath([layout.root, *set(map(parent, (*layout.texts, *layout.images)))])

    def new_place(split: Split) -> str:
        is_inside = (split.path + os.sep).startswith(top.rstrip(os.sep) + os.sep)
        return (
            (_inside(split.path, top) or ".")
            if is_inside
            else f"{list(splits.values()).index(split)}-{Path(split.path).name}"
        )

    def describe(numbering: Numbering, label_places: Places) -> dict[str, Content]:
        new: dict[str, Content] = {
            new_place(split): _listing((_inside(one, top) for one in split.images), new_place(split))
            for split in splits.values()
            if split.is_list
        }
        changes: dict[str, str | None] = {"path": None, "names": names_entry(numbering.names)}
        changes["nc"] = f"nc: {len(numbering.names)}"
        for key, ones in layout.stated.items():
            if (moved := [new_place(splits[one]) for one in ones]) != ones:
                is_list = isinstance(members[key][1], yaml.SequenceNode)
                changes[key] = f"{key}: {json.dumps(moved if is_list else moved[0])}"
        if "kpt_names" in members:
            numbers = [None if place is None else numbering.numbers[place] for place in label_places]
            changes["kpt_names"] = _keypoint_names(
                members["kpt_names"][1], [number for number, _ in layout.names], numbers
            )
        return new | {name: encoded_like(data, _edited(decoded(data, source), members, changes))}

    opened = _open(layout, top, layout.names_files, describe, source, are_lasting=are_lasting)
    opened.notes.extend(
        f"{source}: {one!r} has no images or labels, so it is empty in the new dataset too."
        for one in empty_splits(layout)
    )
    return replace(opened, inputs=[*opened.inputs, *(one.path for one in splits.values() if one.is_list)])


def open_named(layouts: Sequence[Layout], folder: str, *, are_lasting: bool) -> Annotations:
    """A folder whose classes are named by a classes.txt or an obj.names, or by one for each split."""
    for one in layouts:
        if one.path.lower().endswith(YAML):
            raise InputError(f"{shown(folder)}: {shown(one.path)} describes its labels.\nGive that file.")
        if one.names != layouts[0].names:
            raise InputError(
                f"{shown(one.path)} and {shown(layouts[0].path)} name different classes.\n"
                "Relabel each one's folder by itself."
            )
    if not layouts:
        raise InputError(f"{shown(folder)} has no label files of its own.\nGive the dataset's data.yaml.")
    whole = replace(layouts[0], splits={key: split for one in layouts for key, split in one.splits.items()})
    names_files = sorted({*whole.names_files, *(one.path for one in layouts)})
    top = os.path.commonpath([folder, *set(map(parent, (*names_files, *whole.images)))])
    opened = _open(whole, top, names_files, lambda *_: {}, shown(whole.path), are_lasting=are_lasting)
    if DISK.files_under(folder, ".data"):
        opened.notes.append(
            "Darknet's .data file and lists of images are not copied. They have the old paths."
        )
    return opened


def _open(
    layout: Layout,
    top: str,
    names_files: Sequence[str],
    describe: Describe,
    source: str,
    *,
    are_lasting: bool,
) -> Annotations:
    """The new dataset has every file at its path from `top`."""
    images, image_of = layout.images, {label_path(one): name_of(one) for one in layout.images}
    read = ((one, DISK.read(one)) for one in layout.labels)
    originals = {one: data for one, data in read if one in image_of or not is_other_text(one, data)}
    paths = list(originals)
    # Each file as what lies between lines, and then for each line its indent, its class and the rest.
    files = [_CLASS.split(as_utf8(data, one)) for one, data in originals.items()]
    label = _label_places(layout, files, paths, source)
    notes: list[str] = []

    def rewritten(classes: ClassList, places: Places, label_places: Places) -> dict[str, Content]:
        numbering = yolo_numbers(classes.classes, are_lasting=are_lasting)
        notes.extend(numbering.notes)
        spelled = [b"%d" % number for number in numbering.numbers]
        new: dict[str, Content] = {}
        upcoming = iter(places)
        for (one, original), pieces in zip(originals.items(), files, strict=True):
            for at in range(2, len(pieces), 4):
                if (place := next(upcoming)) is None:
                    pieces[at - 1 : at + 2] = b"", b"", b""
                else:
                    pieces[at] = spelled[place]
            new[_inside(one, top)] = encoded_like(original, b"".join(pieces))
        listed = "".join(f"{CONTROLS.sub(' ', one)}\n" for one in numbering.names)
        new |= {_inside(one, top): listed for one in names_files}
        linked = [one for one in images if os.path.lexists(one)] if CAN_LINK else []
        new |= {_inside(one, top): _unlinked(Path(one)) for one in linked}
        notes.append(
            f"Linked {counted(len(linked), 'image')} into the new dataset."
            if linked
            else "Copy the images into the new dataset, each at the place that it had in the old one."
        )
        return {**new, **describe(numbering, label_places)}

    return Annotations(
        format=YOLO,
        labels=[name for _, name in layout.names],
        images=[shown(image_of.get(one) or _inside(one, top)) for one in paths],
        label=label,
        image=[place for place, pieces in enumerate(files) for _ in range(len(pieces) // 4)],
        inputs=[layout.path, *paths, *names_files],
        rewritten=rewritten,
        notes=notes,
    )


def _inside(path: str, top: str) -> str:
    return path[len(top) :].lstrip(os.sep).replace(os.sep, "/")


def _unlinked(image: Path) -> Path:
    """The old dataset's own links may go before the new one does."""
    return Path(os.path.realpath(image)) if image.is_symlink() else image


def _label_places(
    layout: Layout, files: Sequence[Sequence[bytes]], paths: Sequence[str], source: str
) -> list[int]:
    """For each line, its class's place in the names."""
    place_of = ByClass(((number, at) for at, (number, _) in enumerate(layout.names)), source)
    places: list[int] = []
    for path, pieces in zip(paths, files, strict=True):
        first = len(places)
        try:
            places += map(place_of.__getitem__, pieces[2::4])
        except ValueError as error:
            before = b"".join(pieces[: 4 * (len(places) - first) + 3])
            raise InputError(f"{shown(path)}, line {len(before.splitlines())}: {error}") from None
    return places


def _listing(images: Iterator[str], name: str) -> str:
    """A path that starts with ./ starts at the list's own folder."""
    return "".join(f"./{'../' * name.count('/')}{one}\n" for one in images)


def _keypoint_names(node: yaml.Node, old: Sequence[str | None], new: Places) -> str:
    """A list of names for each class. All classes have the same number of keypoints."""
    number_of, names = dict(zip(old, new, strict=True)), dict[int, list[str]]()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(key.value, str) and (number := number_of.get(key.value)) is not None:
            names.setdefault(number, scalars(value))
    return "kpt_names:" + "".join(f"\n  {number}: {json.dumps(names[number])}" for number in sorted(names))


def _edited(text: str, members: Members, changes: Mapping[str, str | None]) -> bytes:
    """The YAML with other entries for those of the keys that it has. Comments around them stay."""
    edits = []
    for key in members.keys() & changes.keys():
        first, last = members[key]
        if last.start_mark.index < first.end_mark.index:
            raise InputError(f"The YAML's {key} is an alias.\nWrite its value out.")
        while isinstance(last, yaml.CollectionNode) and not last.flow_style:  # whose own end is the next key
            last = last.value[-1] if isinstance(last, yaml.SequenceNode) else last.value[-1][1]
        start, end = (len(text[:at].encode()) for at in (first.start_mark.index, last.end_mark.index))
        entry = (changes[key] or "").replace("\n", "\r\n" if "\r\n" in text else "\n")
        edits.append((start, end, entry.encode()))
    return spliced(text.encode(), sorted(edits))
