"""Where a YOLO dataset keeps its labels, its images and its classes' names. For reading and relabelling."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from natvocab.errors import InputError
from natvocab.formats.files.pictures import PICTURES
from natvocab.formats.files.text import as_utf8, decoded
from natvocab.formats.files.trees import Tree, name_of, parent, stem_of
from natvocab.formats.files.yaml_documents import Members, class_names, members_of, parsed_yaml, scalars
from natvocab.formats.messages import shown
from natvocab.formats.platforms.yolo import is_labels

YAML = (".yaml", ".yml")

_SPLITS = ("train", "val", "validation", "test", "minival")
# Darknet's, labelImg's and Label Studio's, and Roboflow's.
_NAMES_FILE = re.compile(r"(?i).+\.names|(classes|labels|labelmap|obj\.names)\.txt|_darknet\.labels")
_OTHER_TEXT = re.compile(
    r"(?i)(train|val|valid|trainval|test|notes?|readme.*|licen[cs]e|predefined_classes)\.txt"
)
_USUAL_YAML = ("data", "dataset")
_LEVELS_UP = 3  # from labels/train, or Darknet's data/obj/train, to the names


class Split(NamedTuple):
    """A folder of images or a file that lists them, the images that are there or listed, and the labels."""

    path: str
    is_list: bool
    images: list[str]
    labels: list[str]


@dataclass(frozen=True)
class Layout:
    """`path` is the file of `names`, which are numbers with names. `splits` go by how the YAML gives them."""

    path: str
    names: Sequence[tuple[str, str]]
    splits: dict[str, Split]
    root: str
    members: Members = field(default_factory=dict)

    @property
    def stated(self) -> dict[str, list[str]]:
        """What the YAML has under `train` and the like."""
        return _stated(self.members)

    @property
    def images(self) -> list[str]:
        return sorted({one for split in self.splits.values() for one in split.images})

    @property
    def texts(self) -> list[str]:
        return sorted({one for split in self.splits.values() for one in split.labels})

    @property
    def names_files(self) -> list[str]:
        """labelImg keeps the names among the labels."""
        named = [one for one in self.texts if is_names_file(one)]
        return [one for one in named if not any(stem_of(image) == stem_of(one) for image in self.images)]

    @property
    def labels(self) -> list[str]:
        names_files = set(self.names_files)
        return [one for one in self.texts if one not in names_files]

    @property
    def keypoints(self) -> int:
        shape = scalars(self.members["kpt_shape"][1]) if "kpt_shape" in self.members else []
        is_sound = len(shape) == 2 and all(re.fullmatch("[0-9]{1,6}", one) for one in shape)
        return int(shape[0]) * int(shape[1]) if is_sound else 0


def described_layout(tree: Tree, path: str, source: str) -> Layout:
    """The dataset that a data.yaml describes, found as trainers find it. It may have no labels."""
    document = parsed_yaml(decoded(tree.read(path), source), source)
    if "names" not in (members := members_of(document)):
        raise InputError(f"{source}: it has no list of `names`.\nGive the dataset's data.yaml.")
    names = [(one.number, one.name) for one in class_names(document, source)]
    given = _stated(members)
    root = _root(tree, parent(path), scalars(members["path"][1]) if "path" in members else [], given)
    splits = {one: _split(tree, root, one) for ones in given.values() for one in ones}
    if not any(split.labels for split in splits.values()):
        splits[""] = _split(tree, parent(path), "images")
    return Layout(path, names, splits, root, members)


def layouts_under(tree: Tree, folder: str, texts: Sequence[str], names: str | None = None) -> list[Layout]:
    """The datasets that label files belong to: that of `names`, or of the nearest such file above each."""
    by_folder: dict[str, list[str]] = {}
    for path in texts:
        by_folder.setdefault(parent(path), []).append(path)
    found: dict[str, Layout] = {}
    for inner, paths in by_folder.items():
        labels = [one for one in paths if not is_names_file(one)]
        if not any(is_labels(as_utf8(tree.read(one), shown(one))) for one in labels[:1000]):
            continue
        if (path := names or _nearest_names(tree, inner, folder)) not in found:
            found[path] = _bare_layout(tree, path)
        found[path].splits[inner] = Split(inner, False, _listed(tree, inner), paths)
    return list(found.values())


def layout_of(tree: Tree, label: str) -> Layout:
    """The names for one label file."""
    return _bare_layout(tree, _nearest_names(tree, parent(label), parent(label)))


def empty_splits(layout: Layout) -> list[str]:
    return [
        shown(one) for one, split in layout.splits.items() if one and not split.images and not split.labels
    ]


def without_labels(layout: Layout, source: str) -> InputError:
    return InputError(
        f"{source}: there are no label files for its images, such as in {shown(layout.root)}/labels.\n"
        "Correct its path, train and val, or put it beside the folder of labels."
    )


def is_other_text(path: str, text: bytes) -> bool:
    """A list of images, or a note, among the labels."""
    return not text.lstrip()[:1].isdigit() and _OTHER_TEXT.match(name_of(path)) is not None


def descriptions_in(tree: Tree, paths: Sequence[str]) -> list[str]:
    """Of some YAML files, the one in each folder that describes a dataset."""
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        if re.search(rb"""(?m)(^|[{,]\s*)["']?names["']?\s*:""", as_utf8(tree.read(path), shown(path))):
            by_folder.setdefault(parent(path), []).append(path)
    return [_only(described, _USUAL_YAML, "describes the dataset") for described in by_folder.values()]


def is_names_file(path: str) -> bool:
    return _NAMES_FILE.fullmatch(name_of(path)) is not None


def label_path(image: str) -> str:
    return f"{_labels_folder(parent(image))}{os.sep}{stem_of(image)}.txt"


def _bare_layout(tree: Tree, path: str) -> Layout:
    text = decoded(tree.read(path), shown(path))
    if path.lower().endswith(YAML):
        document = parsed_yaml(text, shown(path))
        names = [(one.number, one.name) for one in class_names(document, shown(path))]
        return Layout(path, names, {}, parent(path), members_of(document))
    lines = re.split(r"\r\n?|\n", text.strip())
    # Darknet counts an empty line as a class, and most other tools do not.
    if gap := next((row for row, line in enumerate(lines, 1) if not line.strip()), None):
        raise InputError(
            f"{shown(path)}, line {gap}: the line is empty, so the classes' numbers are in doubt. "
            "Remove it, or give that class a name."
        )
    return Layout(path, [(str(at), line.strip()) for at, line in enumerate(lines)], {}, parent(path))


def _nearest_names(tree: Tree, start: str, top: str) -> str:
    for folder in _upwards(start, top):
        paths = [os.path.join(folder, one) for one in tree.names_in(folder)]  # noqa: PTH118
        if described := descriptions_in(tree, [one for one in paths if one.lower().endswith(YAML)]):
            return described[0]
        if named := [one for one in paths if is_names_file(one) and tree.is_file(one)]:
            are_alike = len({tuple(tree.read(one).split()) for one in named}) == 1
            return named[0] if are_alike else _only(named, ("classes", "obj"), "names the classes")
    raise InputError(
        f"{shown(start)}: it has YOLO labels, but nothing says what their numbers mean. "
        "Put the dataset's data.yaml, obj.names or classes.txt in that folder or the one above."
    )


def _listed(tree: Tree, labels: str) -> list[str]:
    """The pictures among some labels, or in the folder of images that mirrors theirs."""
    mirror = f"{os.sep}images{os.sep}".join((labels + os.sep).rsplit(f"{os.sep}labels{os.sep}", 1))[:-1]
    paths = (
        f"{folder}{os.sep}{name}"
        for folder in dict.fromkeys((labels, mirror))
        for name in tree.names_in(folder)
    )
    return [one for one in paths if one.lower().endswith(PICTURES)]


def _upwards(folder: str, top: str) -> Iterator[str]:
    """Up to the folder that was given, or a few levels, whichever is further."""
    for _ in range(max(min(folder[len(top) :].count(os.sep), 20), _LEVELS_UP) + 1):
        yield folder
        folder = parent(folder)


def _only(paths: Sequence[str], usual: Sequence[str], does: str) -> str:
    chosen = [one for one in paths if stem_of(one).lower() in usual] or paths
    if len(chosen) > 1:
        raise InputError(
            f"{shown(parent(paths[0]))}: both {shown(name_of(chosen[0]))} and {shown(name_of(chosen[1]))} "
            f"could be the file that {does}. Give that one, or move the other away."
        )
    return chosen[0]


def _stated(members: Members) -> dict[str, list[str]]:
    return {key: scalars(members[key][1]) for key in _SPLITS if key in members}


def _root(tree: Tree, folder: str, stated: Sequence[str], given: Mapping[str, Sequence[str]]) -> str:
    """A `path` may start at a trainer's own folder, and a dataset is often moved after it was written."""
    starts = [Path(folder), Path(folder).parent, Path(folder, "datasets"), Path.cwd()]
    roots = [os.path.normpath(Path(start, one)) for one in stated for start in starts]
    ones = [one for some in given.values() for one in some]
    return next((root for root in roots if any(_place(tree, root, one) for one in ones)), folder)


def _place(tree: Tree, root: str, given: str) -> str | None:
    """Roboflow writes ../train/images for the train/images beside its data.yaml."""
    given = given.replace("\\", "/")
    places = (os.path.normpath(Path(root, one)) for one in (given, given.removeprefix("../")))
    return next(
        (one for one in places if tree.is_file(one) or any(map(tree.is_folder, (one, _labels_folder(one))))),
        None,
    )


def _split(tree: Tree, root: str, given: str) -> Split:
    path = _place(tree, root, given) or os.path.normpath(Path(root, given.removeprefix("../")))
    if not tree.is_file(path):
        images, labels = tree.files_under(path, *PICTURES), tree.files_under(_labels_folder(path), ".txt")
        return Split(path, False, images, labels)
    lines = [one.strip().replace("\\", "/") for one in decoded(tree.read(path), shown(path)).splitlines()]
    starts = [parent(path) if one.startswith("./") else root for one in lines]
    images = [
        os.path.normpath(os.path.join(start, one))  # noqa: PTH118  (a Path costs as much as a label file)
        for start, one in zip(starts, lines, strict=True)
        if one
    ]
    return Split(path, True, images, list(filter(tree.is_file, map(label_path, images))))


def _labels_folder(images: str) -> str:
    """The last `images` in the path becomes `labels`. Without one, the labels are among the images."""
    return f"{os.sep}labels{os.sep}".join((images + os.sep).rsplit(f"{os.sep}images{os.sep}", 1))[:-1]
