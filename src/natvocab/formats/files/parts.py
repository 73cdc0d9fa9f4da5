"""Many files as one export: each with its pictures, and every image under a name of its own."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from natvocab.errors import InputError
from natvocab.formats.files.pictures import Pictures
from natvocab.formats.files.trees import Archive, Tree, name_of, parent, stem_of
from natvocab.formats.messages import shown
from natvocab.formats.platforms.coco import COCO
from natvocab.formats.platforms.createml import CREATEML
from natvocab.formats.platforms.labelme import MIT_LABELME
from natvocab.formats.platforms.labelme_json import LABELME
from natvocab.formats.platforms.mturk import MTURK
from natvocab.formats.platforms.sagemaker import SAGEMAKER
from natvocab.formats.platforms.voc import VOC
from natvocab.formats.platforms.work import Export, Work
from natvocab.formats.platforms.yolo import YOLO

PER_IMAGE = (VOC, LABELME, YOLO)
# Others' files have versions, which count only between inputs.
JOINABLE = (*PER_IMAGE, MIT_LABELME, COCO, CREATEML)
_BY_URL = (COCO, CREATEML, MTURK, SAGEMAKER)


class Part(NamedTuple):
    """A file's absolute `path`, its name for messages, and what it holds."""

    path: str
    source: str
    export: Export


class _Use(NamedTuple):
    """The works that one part has on an image."""

    row: int
    part: Part
    picture: str | None
    works: list[Work]


def joined(parts: Sequence[Part], tree: Tree, root: str, *, is_one_file: bool = False) -> Export:
    """The parts are of one format. Unless it `is_one_file`, a row in a message is a part's place."""
    whole, pictures = parts[0].export, Pictures(tree, root)
    if not is_one_file:
        whole = Export(whole.platform, has_fixed_labels=whole.has_fixed_labels, units=whole.units)
    uses: dict[str, list[_Use]] = {}
    renamed = found = 0
    for row, part in enumerate(parts, 1):
        works = part.export.works
        if whole.platform not in PER_IMAGE:
            placed = pictures.of_document(part.path, works, by_url=whole.platform in _BY_URL)
        elif works:
            placed = [pictures.of_label_file(part.path, works[0])] * len(works)
            renamed += _name_after(part, placed[0], tree)
        else:
            placed = []
        for work, picture in zip(works, placed, strict=True):
            if picture:
                pictures.give(work, picture)
                found += 1
            if not is_one_file:
                work.row = row
                own = uses.setdefault(work.image, [])
                if not own or own[-1].row != row:
                    own.append(_Use(row, part, picture, []))
                own[-1].works.append(work)
        if not is_one_file:
            _add(whole, part, row)
    if renamed:
        whole.notes.append(
            f"label files that name another image than the one that they are called after: {renamed:,}. "
            "They are taken to be about the latter."
        )
    if whole.platform != MIT_LABELME:  # whose names have their folders, and whose shapes their authors
        _tell_apart([some for some in uses.values() if len(some) > 1], whole)
    if found and isinstance(tree, Archive):
        whole.notes.append("its pictures can be shown and audited only once it is unpacked.")
    return whole


def _name_after(part: Part, picture: str | None, tree: Tree) -> bool:
    """Give a label file's image its picture's name, and say whether that overrules the file."""
    stated = part.export.works[0].image
    name = name_of(picture) if picture else stated or stem_of(part.path)
    for work in part.export.works:
        work.image = name if name.isascii() else shown(name)
        if not isinstance(tree, Archive):
            work.uri = None  # it has been looked for
    return bool(stated) and name != stated and stem_of(name) not in (stated, stem_of(stated))


def _add(whole: Export, part: Part, row: int) -> None:
    export = part.export
    whole.works += export.works
    if export.left_out:
        whole.left_out += export.left_out
    whole.other_fields |= export.other_fields
    whole.notes += export.notes
    for inner, cause in export.unreadable:
        unit = {YOLO: "line", COCO: "annotation", CREATEML: "image"}.get(export.platform)
        is_named = cause.startswith(part.source)
        where = f"{part.source}, {unit} {inner}" if unit else part.source
        whole.unreadable.append((row, cause if is_named else f"{where}: {cause}"))


def _tell_apart(repeats: Sequence[Sequence[_Use]], whole: Export) -> None:
    """Splits often each have an image 0001.jpg, and copied label files all keep the first one's name."""
    doubled: set[int] = set()
    prefixed = stale = 0
    for uses in repeats:
        if whole.platform in PER_IMAGE and _are_copies(uses):
            stale += len(uses)
            for use in uses:
                _rename(use, shown(stem_of(use.part.path)) + PurePath(use.works[0].image).suffix)
            continue
        by_folder: dict[str, _Use] = {}
        for use in uses:
            first = by_folder.setdefault(parent(use.picture or use.part.path), use)
            if first is not use and _are_both_peoples(first, use):
                doubled.add(use.row)
                whole.unreadable.append((use.row, _counted_twice(first, use, whole.platform)))
        if len(by_folder) > 1:
            prefixed += 1
            prefixes = dict(zip(by_folder, _distinct_parts(list(by_folder)), strict=True))
            for use in uses:
                prefix = prefixes[parent(use.picture or use.part.path)]
                _rename(use, "/".join([*map(shown, prefix), use.works[0].image]))
    if doubled:
        whole.works = [work for work in whole.works if work.row not in doubled]
    if stale:
        whole.notes.append(
            f"label files that name the same image as another: {stale:,}. Each is taken to be about an image "
            "with its own name. If they are several people's work, give each person's files as an input."
        )
    if prefixed:
        whole.notes.append(
            f"names of images that occur in several folders: {prefixed:,}. Those count as different images, "
            "named with their folders. If the folders are several people's work, give each as an input."
        )


def _are_copies(uses: Sequence[_Use]) -> bool:
    return len({parent(use.part.path) for use in uses}) == 1 and not any(use.picture for use in uses)


def _are_both_peoples(*uses: _Use) -> bool:
    return all(
        any((work.shapes or work.boxes) and not work.is_prediction for work in use.works) for use in uses
    )


def _counted_twice(first: _Use, second: _Use, platform: str) -> str:
    cause = (
        f"{first.part.source} and {second.part.source} both label {first.works[0].image[:80]!r}, which would "
        "count twice. Give one of them, or if they are two people's work, each person's as an input."
    )
    if platform not in PER_IMAGE:
        raise InputError(cause)
    return cause


def _rename(use: _Use, name: str) -> None:
    for work in use.works:
        work.image = name


def _distinct_parts(folders: Sequence[str]) -> list[tuple[str, ...]]:
    """Each folder's parts, less those that all start or end with."""
    parts = [PurePath(folder).parts for folder in folders]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(parts) and len({one[end] for one in parts}) == 1:
            parts = [one[rest] for one in parts]
    return parts
