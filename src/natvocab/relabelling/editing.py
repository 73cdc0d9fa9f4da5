"""Changing some of a file's bytes, and leaving the rest as they are."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from natvocab.classes.model import ClassList
from natvocab.formats import Content
from natvocab.formats.files.text import read_text

Span = tuple[int, int]
Edit = tuple[int, int, bytes]
# For each annotation, its place among the list's classes, or None where it has no class.
Places = Sequence[int | None]

OTHER_FORMATS = (
    "Give a COCO file, Pascal VOC, YOLO, labelme, CreateML or a table. For any other export, build it with "
    "the classes and convert the result."
)

CONTROLS = re.compile("[\x00-\x1f\ufffe\uffff]")  # which XML, or a line, cannot hold

json_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
json_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


@dataclass(frozen=True, kw_only=True)
class Annotations:
    """A dataset whose annotations each have one of its `labels`, on one of its `images`.

    `label`, `image` and `ids` have an item for each annotation, the first two a place in those lists.
    `rewritten` gives the files to write, by name, and may add to `notes`. `inputs` must not be replaced.
    """

    format: str
    labels: Sequence[str]
    images: Sequence[str]
    label: Sequence[int]
    image: Sequence[int]
    ids: Sequence[object] = ()
    inputs: Sequence[str | Path]
    # Its arguments are the list, the annotations' places, and the labels' places.
    rewritten: Callable[[ClassList, Places, Places], Mapping[str, Content]]
    notes: list[str] = field(default_factory=list)


def spliced(data: bytes, edits: Iterable[Edit]) -> bytes:
    """Each edit is a start, an end and the bytes to put between them. They are in order, and apart."""
    pieces, at = list[bytes](), 0
    for start, end, new in edits:
        pieces += data[at:start], new
        at = end
    return b"".join([*pieces, data[at:]])


def encoded_like(original: bytes, text: bytes) -> bytes:
    """UTF-8 text in the original's encoding, or as it is if that lacks some of its letters."""
    try:
        return text.decode().encode(read_text(original, "the original").encoding)
    except UnicodeEncodeError:
        return text


def span_of(value: msgspec.Raw, document: bytes) -> Span:
    """msgspec's raw values are views of the document, so their addresses say where in it they lie."""
    own, whole = (np.frombuffer(one, np.uint8).ctypes.data for one in (memoryview(value), document))
    return own - whole, own - whole + len(value)


def with_member(record: bytes, key: str, value: bytes) -> bytes:
    """A JSON object with another value under a key that it has."""
    spelled, find = _member(key)
    # Parsing is needed only where the key is also in something nested, or is spelled with escapes.
    found = find(record) if record.count(spelled) == 1 else None
    start, end = found.span(1) if found else span_of(json_members(record)[key], record)
    return record[:start] + value + record[end:]


@cache
def _member(key: str) -> tuple[bytes, Callable[[bytes], re.Match[bytes] | None]]:
    spelled = msgspec.json.encode(key)
    return spelled, re.compile(re.escape(spelled) + rb'\s*:\s*("(?:[^"\\]|\\.)*"|[\w.+-]+)').search


def with_items(array: bytes, old: Sequence[msgspec.Raw], new: Sequence[bytes]) -> bytes:
    """A JSON array, whose items are `old`, with others in their place and the same spacing."""
    if not old or not new:
        return b"[" + b", ".join(new) + b"]"
    (start, first_end), (_, end) = span_of(old[0], array), span_of(old[-1], array)
    between = (
        array[first_end : span_of(old[1], array)[0]] if len(old) > 1 else b"," + (array[1:start] or b" ")
    )
    return b"".join([array[:start], between.join(new), array[end:]])
