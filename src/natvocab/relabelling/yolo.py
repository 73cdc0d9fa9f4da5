"""YOLO: a data.yaml with new `names`, and another number at the start of each line of its label files.

Trainers find a label file by its image's path. So the new dataset has links to the images, and nothing in its
data.yaml leads back to the old one.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from natvocab.classes.files.documents import read_yaml
from natvocab.classes.model import ClassList
from natvocab.errors import InputError
from natvocab.formats import Content, decoded
from natvocab.formats.files.text import as_utf8
from natvocab.formats.messages import shown
from natvocab.formats.writers.yolo import CAN_LINK, PICTURES, names_entry, yolo_numbers
from natvocab.plurals import counted
from natvocab.relabelling.editing import (
    Annotations,
    Places,
    encoded_like,
    files_under,
    read_files,
    spliced,
)

_SPLITS = ("train", "val", "validation", "test", "minival")
_CLASSES_FILE = "classes.txt"  # labelImg keeps the names among the labels
_CLASS = re.compile(rb"(?<![^\r\n])([ \t]*)(\S+)([^\r\n]*(?:\r\n?|\n|\Z))")


class _Split(NamedTuple):
    """A folder of images or a file that lists them, the images that are there or listed, and the labels."""

    path: str
    is_list: bool
    images: list[str]
    labels: list[str]


def open_yolo(path: Path, data: bytes, name: str, *, are_lasting: bool) -> Annotations:
    source, text = shown(path), decoded(data, shown(path))
    entries = read_yaml(text, source).entries
    document = yaml.compose(text, yaml.BaseLoader)
    pairs = document.value if isinstance(document, yaml.MappingNode) else []
    members = {key.value: (key, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)}
    if "names" not in members:
        raise InputError(f"{source}: it has no `names`.\nGive the dataset's data.yaml.")
    folder = os.path.abspath(path.parent)  # noqa: PTH100  (trainers follow no link to an image)
    given = {key: _scalars(members[key][1]) for key in _SPLITS if key in members}
    root = _root(folder, _scalars(members["path"][1]) if "path" in members else [], given)
    splits = {one: _split(root, one) for ones in given.values() for one in ones}
    if not any(split.labels for split in splits.values()):
        splits[""] = _split(folder, "images")
    if not (paths := sorted({one for split in splits.values() for one in split.labels})):
        raise InputError(
            f"{source}: there are no label files for its images, such as in {shown(root)}/labels.\n"
            "Correct its path, train and val, or put it beside the folder of labels."
        )
    images = sorted({one for split in splits.values() for one in split.images})
    top = os.path.commonpath([root, *{one.rpartition(os.sep)[0] for one in (*paths, *images)}])
    lists = [split.path for split in splits.values() if split.is_list]
    names_files = [
        one for one in paths if one.endswith(os.sep + _CLASSES_FILE) and not _has_image(one, images)
    ]
    paths = [one for one in paths if one not in names_files]

    originals = read_files(paths)
    # Each file as what lies between lines, and then for each line its indent, its class and the rest.
    files = [_CLASS.split(as_utf8(one, path)) for one, path in zip(originals, paths, strict=True)]
    label_of = _label_places([entry.number for entry in entries], files, paths, source)
    label = [label_of[one] for pieces in files for one in pieces[2::4]]
    notes = [
        f"{source}: {shown(one)!r} has no images or labels, so it is empty in the new dataset too."
        for one, split in splits.items()
        if one and not split.images and not split.labels
    ]

    def inside(one: str) -> str:
        return one[len(top) :].lstrip(os.sep).replace(os.sep, "/")

    def new_place(split: _Split) -> str:
        is_inside = (split.path + os.sep).startswith(top.rstrip(os.sep) + os.sep)
        return (
            (inside(split.path) or ".")
            if is_inside
            else f"{list(splits.values()).index(split)}-{Path(split.path).name}"
        )

    def rewritten(classes: ClassList, places: Places, label_places: Places) -> dict[str, Content]:
        numbering = yolo_numbers(classes.classes, are_lasting=are_lasting)
        notes.extend(numbering.notes)
        spelled = [b"%d" % number for number in numbering.numbers]
        new: dict[str, Content] = {}
        upcoming = iter(places)
        for one, original, pieces in zip(paths, originals, files, strict=True):
            for at in range(2, len(pieces), 4):
                if (place := next(upcoming)) is None:
                    pieces[at - 1 : at + 2] = b"", b"", b""
                else:
                    pieces[at] = spelled[place]
            new[inside(one)] = encoded_like(original, b"".join(pieces))
        new |= dict.fromkeys(map(inside, names_files), "".join(f"{one}\n" for one in numbering.names))
        linked = [one for one in images if os.path.lexists(one)] if CAN_LINK else []
        new |= {inside(one): _unlinked(Path(one)) for one in linked}
        notes.append(
            f"Linked {counted(len(linked), 'image')} into the new dataset."
            if linked
            else "Copy the images into the new dataset, each at the place that it had in the old one."
        )
        for split in splits.values():
            if split.is_list:
                new[new_place(split)] = _listing(map(inside, split.images), new_place(split))
        changes: dict[str, str | None] = {"path": None, "names": names_entry(numbering.names)}
        changes["nc"] = f"nc: {len(numbering.names)}"
        for key, ones in given.items():
            if (moved := [new_place(splits[one]) for one in ones]) != ones:
                changes[key] = f"{key}: {json.dumps(moved if members[key][1].id == 'sequence' else moved[0])}"
        if "kpt_names" in members:
            numbers = [None if place is None else numbering.numbers[place] for place in label_places]
            changes["kpt_names"] = _keypoint_names(
                members["kpt_names"][1], [one.number for one in entries], numbers
            )
        return new | {name: encoded_like(data, _edited(text, members, changes))}

    image_of = {_label_path(one): one.rpartition(os.sep)[2] for one in images}
    return Annotations(
        format="YOLO",
        labels=[entry.name or "" for entry in entries],
        images=[shown(image_of.get(one) or inside(one)) for one in paths],
        label=label,
        image=[place for place, pieces in enumerate(files) for _ in range(len(pieces) // 4)],
        inputs=[path, *paths, *names_files, *lists],
        rewritten=rewritten,
        notes=notes,
    )


def _unlinked(image: Path) -> Path:
    """The old dataset's own links may go before the new one does."""
    return Path(os.path.realpath(image)) if image.is_symlink() else image


def _scalars(node: yaml.Node) -> list[str]:
    nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
    return [one.value for one in nodes if isinstance(one.value, str) and one.value not in ("", "~", "null")]


def _root(folder: str, stated: Sequence[str], given: Mapping[str, Sequence[str]]) -> str:
    """A `path` may start at a trainer's own folder, and a dataset is often moved after it was written."""
    starts = [Path(folder), Path(folder).parent, Path(folder, "datasets"), Path.cwd()]
    roots = [os.path.normpath(Path(start, one)) for one in stated for start in starts]
    ones = [one for some in given.values() for one in some]
    return next((root for root in roots if any(_place(root, one) for one in ones)), folder)


def _place(root: str, given: str) -> str | None:
    """Roboflow writes ../train/images for the train/images beside its data.yaml."""
    given = given.replace("\\", "/")
    places = (os.path.normpath(Path(root, one)) for one in (given, given.removeprefix("../")))
    return next((one for one in places if Path(one).exists() or Path(_labels_folder(one)).is_dir()), None)


def _split(root: str, given: str) -> _Split:
    path = _place(root, given) or os.path.normpath(Path(root, given.removeprefix("../")))
    if not Path(path).is_file():
        labels = _labels_folder(path)
        images = [os.path.normpath(f"{path}/{one}") for one in files_under(path, *PICTURES)]
        found = [os.path.normpath(f"{labels}/{one}") for one in files_under(labels, ".txt")]
        return _Split(path, False, images, found)
    lines = map(str.strip, decoded(read_files([path])[0], shown(path)).splitlines())
    listed = (Path(Path(path).parent if one.startswith("./") else root, one) for one in lines if one)
    images = list(map(os.path.normpath, listed))
    return _Split(path, True, images, list(filter(os.path.isfile, map(_label_path, images))))


def _labels_folder(images: str) -> str:
    """The last `images` in the path becomes `labels`. Without one, the labels are among the images."""
    return f"{os.sep}labels{os.sep}".join((images + os.sep).rsplit(f"{os.sep}images{os.sep}", 1))[:-1]


def _label_path(image: str) -> str:
    folder, _, name = image.rpartition(os.sep)
    return f"{_labels_folder(folder)}{os.sep}{name.rpartition('.')[0]}.txt"


def _has_image(label: str, images: Sequence[str]) -> bool:
    return any(_label_path(one) == label for one in images if "classes." in one)


def _label_places(
    numbers: Sequence[str | None], files: Sequence[Sequence[bytes]], paths: Sequence[str], source: str
) -> dict[bytes, int]:
    """The place in `names` for each spelling of a class, such as 1 or 1.0."""
    places = {float(number): place for place, number in enumerate(numbers) if number and number.isdecimal()}
    found = {}
    spellings = {one for pieces in files for one in pieces[2::4]}
    for one in spellings:
        with suppress(ValueError, KeyError):
            found[one] = places[float(one)]
    for path, pieces in zip(paths, files, strict=True) if len(found) < len(spellings) else ():
        for at in range(2, len(pieces), 4):
            if pieces[at] not in found:
                raise InputError(
                    f"{shown(path)}, line {len(b''.join(pieces[: at + 1]).splitlines())}: "
                    f"{pieces[at][:40].decode(errors='replace')!r} is not the number of a name in {source}.\n"
                    "Add the class to its names, or correct the line."
                )
    return found


def _listing(images: Iterator[str], name: str) -> str:
    """A path that starts with ./ starts at the list's own folder."""
    return "".join(f"./{'../' * name.count('/')}{one}\n" for one in images)


def _keypoint_names(node: yaml.Node, old: Sequence[str | None], new: Places) -> str:
    """A list of names for each class. All classes have the same number of keypoints."""
    number_of, names = dict(zip(old, new, strict=True)), dict[int, list[str]]()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if isinstance(key.value, str) and (number := number_of.get(key.value)) is not None:
            names.setdefault(number, _scalars(value))
    return "kpt_names:" + "".join(f"\n  {number}: {json.dumps(names[number])}" for number in sorted(names))


def _edited(
    text: str, members: Mapping[str, tuple[yaml.Node, yaml.Node]], changes: Mapping[str, str | None]
) -> bytes:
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
