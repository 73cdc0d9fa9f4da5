"""Which format a file or a folder is in, and so which module relabels it."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from natvocab.errors import InputError
from natvocab.formats import ReadOptions
from natvocab.formats.files import yolo_layout
from natvocab.formats.files.folders import Folder, labelled_parts
from natvocab.formats.files.json_documents import are_lines, read_export
from natvocab.formats.files.sources import is_packed, opened
from natvocab.formats.files.streams import CHUNK, bytes_of
from natvocab.formats.files.text import open_text
from natvocab.formats.files.trees import DISK, absolute
from natvocab.formats.files.unread import refuse_binary
from natvocab.formats.files.yolo_layout import YAML
from natvocab.formats.messages import shown
from natvocab.formats.platforms.createml import CREATEML
from natvocab.formats.platforms.labelme_json import LABELME
from natvocab.formats.platforms.yolo import YOLO
from natvocab.relabelling.coco import open_coco
from natvocab.relabelling.editing import OTHER_FORMATS, Annotations, json_members
from natvocab.relabelling.json_labels import open_json_labels
from natvocab.relabelling.tables import Table
from natvocab.relabelling.voc import open_voc
from natvocab.relabelling.yolo import open_named, open_yolo


def open_labels(path: Path, name: str, options: ReadOptions, *, are_lasting: bool) -> Annotations | Table:
    """`name` is that of the new file."""
    source = shown(path)
    if path.is_dir():
        return _open_folder(path, are_lasting=are_lasting)
    if path.is_fifo():
        raise InputError(f"{source} is a pipe, and relabelling reads twice.\nSave it, and give the file.")
    if path.suffix.lower() == ".zip":
        raise InputError(f"{source}: a zip is not relabelled.\nUnpack it, and give its folder or its files.")
    table = Table(path, options)
    with opened(path) as file:
        if path.suffix.lower() in YAML:
            return open_yolo(path, name, are_lasting=are_lasting)
        refuse_binary(start := bytes_of(file, 0, CHUNK), source)
        if is_packed(start):
            return table
        utf8, _ = open_text(file, source)
        if not re.match(rb"\s*[<\[{]", bytes_of(utf8, 0, CHUNK)) or are_lines(utf8):
            return table
        data = bytes_of(file)
        text = data if utf8 is file else bytes_of(utf8)
    if re.match(rb"\s*<(\?xml|!--|!DOCTYPE|annotation)", text):
        return open_voc([(name, path, data)])
    members = {}
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):  # which the table's reader explains
        members = json_members(text)
    if members.keys() >= {"images", "annotations", "categories"}:
        return open_coco(path, data, text, members, name)
    if "shapes" in members or (re.match(rb"\s*[\[{]", text) and b'"coordinates"' in text):
        export = read_export(text, source, lambda wanted: ())
        if export and export.platform in (LABELME, CREATEML):
            return open_json_labels(export.platform, [(name, path, data)])
    return table


def _open_folder(path: Path, *, are_lasting: bool) -> Annotations:
    root, source = absolute(path), shown(path)

    def files(paths: list[str]) -> list[tuple[str, str, bytes]]:
        names = [one[len(root) :].lstrip(os.sep).replace(os.sep, "/") for one in paths]
        return [(name, f"{path}/{name}", DISK.read(one)) for name, one in zip(names, paths, strict=True)]

    if paths := DISK.files_under(root, ".xml"):
        return open_voc(files(paths))
    parts, _ = labelled_parts(Folder(DISK, root, source), DISK.files_under(root))
    if not parts:
        raise InputError(f"{source} has no XML, JSON or YOLO labels.\n{OTHER_FORMATS}")
    if (kind := parts[0].export.platform) in (LABELME, CREATEML):
        return open_json_labels(kind, files([part.path for part in parts]))
    if kind == YOLO:
        layouts = yolo_layout.layouts_under(DISK, root, DISK.files_under(root, ".txt"))
        return open_named(layouts, root, are_lasting=are_lasting)
    raise InputError(
        f"{source} holds {kind}, such as {parts[0].source}, which is not relabelled as a folder.\n"
        f"{OTHER_FORMATS}"
    )
