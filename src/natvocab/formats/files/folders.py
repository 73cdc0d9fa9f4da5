"""A dataset that is a folder or a zip: which of its files hold labels, and in what format."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import msgspec

from natvocab.errors import InputError
from natvocab.formats.files import unread, yolo_layout
from natvocab.formats.files.json_documents import Neighbours, read_export
from natvocab.formats.files.parts import JOINABLE, PER_IMAGE, Part, joined
from natvocab.formats.files.pictures import PICTURES
from natvocab.formats.files.text import as_utf8
from natvocab.formats.files.trees import ArchiveError, Tree, name_of, parent
from natvocab.formats.files.xml_documents import read_xml
from natvocab.formats.files.yolo_layout import YAML, Layout
from natvocab.formats.messages import shown
from natvocab.formats.platforms import sagemaker, yolo
from natvocab.formats.platforms.labelme import MIT_LABELME
from natvocab.formats.platforms.voc import VOC
from natvocab.formats.platforms.work import Export

_XML, _JSON = (".xml",), (".json", ".jsonl", ".ndjson", ".manifest")
_OTHER_FILES = "files in another format, or that its data.yaml does not lead to"
_MANIFEST = "/manifests/output/output.manifest".replace("/", os.sep)
_RESPONSE = re.compile(r"[/\\]iteration-\d+[/\\](\d{1,18})[/\\]")
_TEXTS_SNIFFED = 20


class Folder:
    """`root` is its absolute path in the `tree`, and `name` what the user called it.

    `elsewhere` has the JSON files outside it that one in it may need.
    """

    def __init__(self, tree: Tree, root: str, name: str, elsewhere: Neighbours = lambda wanted: ()) -> None:
        self.tree, self.root, self.name, self._elsewhere = tree, root, name, elsewhere

    def source(self, path: str) -> str:
        start = self.root.rstrip(os.sep) + os.sep
        named = self.name.rstrip(os.sep) + os.sep + path[len(start) :] if path.startswith(start) else path
        return named if named.isascii() else shown(named)

    def text(self, path: str) -> bytes:
        return as_utf8(self.tree.read(path), self.source(path))

    def beside(self, path: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
        for name in self.tree.names_in(parent(path)):
            if wanted(name) and (other := f"{parent(path)}{os.sep}{name}") != path:
                yield self.source(other), self.text(other)
        yield from self._elsewhere(wanted)


def read_folder(folder: Folder, paths: Sequence[str] | None = None) -> Export | None:
    """All of its labels, or those in some of its `paths`. None if it has none in any format that is known."""
    files = folder.tree.files_under(folder.root) if paths is None else paths
    if manifests := [one for one in files if one.endswith(_MANIFEST)]:
        return _read_job(folder, manifests)
    parts, passed_over = labelled_parts(folder, files)
    if not parts:
        return None
    is_one_file = len(parts) == 1 and parts[0].export.platform not in (*PER_IMAGE, MIT_LABELME)
    export = joined(parts, folder.tree, folder.root, is_one_file=is_one_file)
    export.left_out[_OTHER_FILES] += passed_over
    return export


def labelled_parts(folder: Folder, files: Sequence[str]) -> tuple[list[Part], int]:
    """The files that hold labels, all in one format, and how many others look as if they might."""
    parts, broken, others = _documents(folder, [one for one in files if one.lower().endswith(_XML + _JSON)])
    try:
        labels, passed_over = _yolo_parts(folder, files)
    except ArchiveError:
        raise
    except InputError:
        if not parts:
            raise
        labels, passed_over = [], sum(one.lower().endswith(".txt") for one in files)
    if not (parts := _of_one_format([*parts, *labels], folder.name)):
        _refuse(folder, files, [*others, *(error for _, error in broken)])
        return [], 0

    platform = parts[0].export.platform
    suffixes = _XML if platform in (VOC, MIT_LABELME) else () if platform == yolo.YOLO else _JSON
    for path, error in broken:
        if not path.lower().endswith(suffixes):
            passed_over += 1
        elif platform not in JOINABLE:
            raise error
        else:
            parts.append(Part(path, folder.source(path), Export(platform, unreadable=[(1, str(error))])))
    return parts, passed_over + len(others)


def read_described(folder: Folder, path: str) -> Export:
    """The YOLO dataset of a data.yaml in the folder."""
    layout = yolo_layout.described_layout(folder.tree, path, folder.source(path))
    parts, notes = _labels(folder, layout), yolo_layout.empty_splits(layout)
    if not parts:  # its paths are another machine's
        texts = folder.tree.files_under(folder.root, ".txt")
        found = yolo_layout.layouts_under(folder.tree, folder.root, texts, names=path)
        parts, notes = [part for one in found for part in _labels(folder, one)], []
    if not parts:
        raise yolo_layout.without_labels(layout, folder.source(path))
    export = joined(parts, folder.tree, folder.root)
    export.notes += (f"{one!r} has no images or labels." for one in notes)
    return export


def read_label_file(folder: Folder, path: str, text: bytes) -> Export:
    """One of YOLO's, whose `text` has been read."""
    layout = yolo_layout.layout_of(folder.tree, path)
    names = yolo.ByClass(layout.names, folder.source(layout.path))
    return yolo.read_labels(text, "", names, layout.keypoints)


def _documents(
    folder: Folder, paths: Sequence[str]
) -> tuple[list[Part], list[tuple[str, InputError]], list[InputError]]:
    """What XML and JSON files hold, why some could not be read, and what those of other formats are."""
    parts, broken, others = [], [], list[InputError]()
    for path in paths:
        source = folder.source(path)
        try:
            if path.lower().endswith(_XML):
                export: Export | None = read_xml(folder.tree.read(path), source)
            else:
                export = read_export(
                    as_utf8(folder.tree.read(path), source), source, partial(folder.beside, path)
                )
        except ArchiveError:
            raise
        except unread.UnreadError as error:
            others.append(error.with_traceback(None))  # which would keep the file in memory
        except InputError as error:
            broken.append((path, InputError(str(error))))
        else:
            if export:
                parts.append(Part(path, source, export))
    return parts, broken, others


def _yolo_parts(folder: Folder, files: Sequence[str]) -> tuple[list[Part], int]:
    """Its label files, and how many more there are that its data.yaml does not lead to."""
    tree, texts = folder.tree, [one for one in files if one.lower().endswith(".txt")]
    described = yolo_layout.descriptions_in(tree, [one for one in files if one.lower().endswith(YAML)])
    layouts = [yolo_layout.described_layout(tree, path, folder.source(path)) for path in described]
    own = set(texts)
    # A copy's data.yaml may still lead to the original.
    inside = [one for one in layouts if not own.isdisjoint(one.labels)]
    if not inside:
        inside = yolo_layout.layouts_under(tree, folder.root, texts) or layouts
    parts = {part.path: part for one in inside for part in _labels(folder, one)}
    rest = (one for one in texts if one not in parts and not yolo_layout.is_names_file(one))
    return list(parts.values()), sum(yolo.is_labels(folder.text(one)) for one in rest) if parts else 0


def _labels(folder: Folder, layout: Layout) -> list[Part]:
    names, keypoints = yolo.ByClass(layout.names, folder.source(layout.path)), layout.keypoints
    image_of = {yolo_layout.label_path(one): one for one in layout.images}
    parts = []
    for path in layout.labels:
        source, image = folder.source(path), image_of.get(path)
        try:
            text = as_utf8(folder.tree.read(path), source)
        except ArchiveError:
            raise
        except InputError as error:
            parts.append(
                Part(path, source, Export(yolo.YOLO, units="fractions", unreadable=[(1, str(error))]))
            )
            continue
        if image or not yolo_layout.is_other_text(path, text):
            parts.append(Part(path, source, yolo.read_labels(text, name_of(image or ""), names, keypoints)))
    return parts


def _of_one_format(parts: Sequence[Part], name: str) -> list[Part]:
    firsts = {part.export.platform: part for part in reversed(parts)}
    if len(firsts) > 1:  # an XML file with no objects can pass for either kind
        drawn = [
            part
            for part in parts
            if any(work.shapes or work.clicks or work.boxes for work in part.export.works)
        ]
        firsts = {part.export.platform: part for part in reversed(drawn or parts[:1])}
    if len(firsts) > 1:
        first, second = (
            f"{platform}, such as {part.source}" for platform, part in sorted(firsts.items())[:2]
        )
        raise InputError(
            f"{name}: it holds both {first}, and {second}, which may be the same labels. "
            "Name the folder or the files of one of them."
        )
    chosen = [part for part in parts if part.export.platform in firsts]
    if len(chosen) > 1 and chosen[0].export.platform not in JOINABLE:
        raise InputError(
            f"{name}: it holds several exports of {chosen[0].export.platform}, such as {chosen[0].source} "
            f"and {chosen[1].source}. Name the files themselves, after unpacking a zip."
        )
    return chosen


def _refuse(folder: Folder, files: Sequence[str], errors: Sequence[InputError]) -> None:
    """Say what a folder holds instead, if that is known."""
    if errors:
        raise errors[0]
    for path in islice((one for one in files if one.lower().endswith(unread.TFRECORD)), 1):
        unread.refuse_binary(b"", folder.source(path))
    texts = [one for one in files if one.lower().endswith(".txt")]
    for path in texts[:: len(texts) // _TEXTS_SNIFFED + 1]:
        unread.refuse_text(folder.tree.read(path), folder.source(path))
    has_tables = any(
        one.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"))
        for one in files
    )
    if not has_tables and any(one.lower().endswith(PICTURES) for one in files):
        raise InputError(f"{folder.name}: it has pictures, but no files of labels. {unread.MASK_PICTURES}.")


def _read_job(folder: Folder, manifests: Sequence[str]) -> Export:
    """SageMaker's output folder. Each worker's responses are in a folder named after the manifest's line."""
    if len(manifests) > 1:
        raise InputError(
            f"{folder.name}: it holds several jobs of {sagemaker.SAGEMAKER}. Give the folder of each."
        )
    job, responses = manifests[0].removesuffix(_MANIFEST), dict[int, list[str]]()
    for path in folder.tree.files_under(f"{job}{os.sep}annotations{os.sep}worker-response", ".json"):
        if found := _RESPONSE.search(path, len(job)):
            responses.setdefault(int(found[1]) + 1, []).append(path)
    lines = enumerate(folder.text(manifests[0]).splitlines(), 1)
    export = sagemaker.read_manifest(
        ((row, msgspec.Raw(line)) for row, line in lines if line.strip()),
        lambda row: [folder.text(one) for one in responses.get(row, ())],
    )
    if responses:
        export.notes.append("read each worker's own responses, where it has them, and not their merger.")
    part = Part(f"{job}{os.sep}output.manifest", folder.source(manifests[0]), export)
    return joined([part], folder.tree, folder.root, is_one_file=True)
