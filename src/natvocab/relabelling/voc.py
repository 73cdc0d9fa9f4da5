"""Pascal VOC, and LabelMe's XML: another `name` in each `object`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from natvocab.classes.model import ClassList
from natvocab.errors import InputError
from natvocab.formats.files.text import as_utf8
from natvocab.formats.files.xml_documents import parsed_xml
from natvocab.formats.messages import shown
from natvocab.relabelling.editing import (
    CONTROLS,
    OTHER_FORMATS,
    Annotations,
    Edit,
    Places,
    encoded_like,
    spliced,
)

# In a document that is known to be well formed: a comment or the like, or a tag's slashes and name.
_TAG = re.compile(
    rb"""(?s)<(?:!--.*?-->|!\[CDATA\[.*?]]>|\?.*?\?>"""
    rb"""|(/)?([^\s!/>]++)(?:[^>"'/]++|"[^"]*+"|'[^']*+')*+(/)?>)"""
)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf-?8))""")


class _File(NamedTuple):
    """`text` is in an encoding that agrees with ASCII, and `names` has each object's."""

    original: bytes
    text: bytes
    image: str | None
    names: list[str]


def open_voc(given: Sequence[tuple[str, str | Path, bytes]]) -> Annotations:
    """Each file is its new name, its path and its content."""
    names, paths = [name for name, _, _ in given], [path for _, path, _ in given]
    files = [_read(data, shown(path)) for _, path, data in given]
    label_of: dict[str, int] = {}
    label = [label_of.setdefault(one, len(label_of)) for file in files for one in file.names]

    def rewritten(classes: ClassList, places: Places, _label_places: Places) -> dict[str, bytes]:
        texts = [escape(CONTROLS.sub(" ", one)) for one in classes.classes["name"]]
        # Character references are right whatever encoding a file declares.
        plain, referenced = (
            [one.encode(kind, "xmlcharrefreplace") for one in texts] for kind in ("utf-8", "ascii")
        )
        new, first = {}, 0
        for one, file in zip(names, files, strict=True):
            spelled = referenced if _DECLARED.match(file.text) else plain
            own = [None if at is None else spelled[at] for at in places[first : first + len(file.names)]]
            new[one] = encoded_like(file.original, spliced(file.text, _edits(file.text, own)))
            first += len(own)
        return new

    return Annotations(
        format="Pascal VOC",
        labels=list(label_of),
        images=[file.image or shown(one) for one, file in zip(names, files, strict=True)],
        label=label,
        image=[place for place, file in enumerate(files) for _ in file.names],
        inputs=paths,
        rewritten=rewritten,
    )


def _read(data: bytes, source: str) -> _File:
    root = parsed_xml(data, source)
    if root.tag != "annotation":
        raise InputError(f"{source}: this is not Pascal VOC, whose root is <annotation>.\n{OTHER_FORMATS}")
    names = [(one.findtext("name") or "").strip() for one in root.findall("object")]
    return _File(data, as_utf8(data, source), (root.findtext("filename") or "").strip(), names)


def _edits(text: bytes, names: Sequence[bytes | None]) -> Iterator[Edit]:
    """For each object its new name, or its removal with the space before it. Its parts keep their names."""
    upcoming, depth, name, is_named = iter(names), 0, None, False
    object_start = name_start = None
    for tag in _TAG.finditer(text):
        closes, called, is_empty = tag.groups()
        if called is None:
            continue
        if not closes:
            depth += 1
            if depth == 2 and called == b"object":
                object_start, name = tag.start(), next(upcoming)
                is_named = name is None
            elif depth == 3 and called == b"name" and object_start is not None and not is_named:
                name_start, is_named = tag.end(), True
        if closes or is_empty:
            if depth == 3 and name_start is not None and name is not None:
                yield name_start, tag.start(), name
                name_start = None
            elif depth == 2 and object_start is not None:
                if name is None:
                    while text[object_start - 1] in b" \t\r\n":
                        object_start -= 1
                    yield object_start, tag.end(), b""
                object_start = None
            depth -= 1
