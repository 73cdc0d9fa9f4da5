"""XML from CVAT or LabelMe. Entities are refused, and nothing else is fetched."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from natvocab.errors import InputError
from natvocab.formats.files.text import as_utf8
from natvocab.formats.messages import shown
from natvocab.formats.platforms import cvat, labelme
from natvocab.formats.platforms.work import Export

_MAX_DEPTH = 1_000
_BLOCK = 1 << 18


def read_xml(data: bytes, source: str) -> Export:
    root = parsed_xml(data, source)
    if root.tag == "annotations":
        return cvat.read_xml(root)
    export = labelme.new_export()
    _add_labelme(export, root, source)
    return export


def read_xml_folder(folder: Path) -> Export:
    """LabelMe's collections have a file for each image. A file's row is its place among them."""
    if not (paths := sorted(map(str, folder.rglob("*.xml")))):
        example = shown(folder / "*.csv")
        raise InputError(f"{shown(folder)}: this is a folder. Name the files in it, as in {example}.")
    export = labelme.new_export()
    for row, path in enumerate(paths, 1):
        name = shown(path)
        try:
            _add_labelme(export, parsed_xml(Path(path).read_bytes(), name), name, row)
        except InputError as error:
            export.unreadable.append((row, str(error)))
        except OSError as error:
            export.unreadable.append((row, f"{name}: {error.strerror}. Check its permissions."))
    return export


def _add_labelme(export: Export, root: ElementTree.Element, source: str, row: int = 1) -> None:
    if root.tag != "annotation" or root.find("size") is not None:
        raise InputError(
            f"{source}: this is not LabelMe's XML, or CVAT's given by itself. "
            'Export as "CVAT for images", COCO or CSV.'
        )
    export.add_each([(row, root)], lambda root: labelme.add_image(export, root))


def parsed_xml(data: bytes, source: str) -> ElementTree.Element:
    text = as_utf8(data, source)
    if b"\0" in text:  # the parser would take it for UTF-16, which the checks below cannot read
        raise InputError(f"{source}: the XML is broken (it holds a zero byte). Export it again.")
    if b"<!ENTITY" in text:
        raise InputError(f"{source}: it defines entities, which no platform writes. Remove its DOCTYPE.")
    if _is_deep(text):
        raise InputError(f"{source}: the XML is nested too deeply. Export it again.")
    try:
        # The declaration still names the encoding that the text was in.
        parser = ElementTree.XMLParser(encoding="utf-8")
        return ElementTree.fromstring(text.lstrip(b" \t\r\n"), parser)
    except ElementTree.ParseError as error:
        raise InputError(f"{source}: the XML is broken or cut off ({error}). Export it again.") from None


def _is_deep(data: bytes) -> bool:
    """Whether far more elements are open than closed at the end of any whole block."""
    raw, depth = np.frombuffer(data, np.uint8), 0
    for start in range(0, len(raw) - _BLOCK, _BLOCK):
        block, following = raw[start : start + _BLOCK], raw[start + 1 : start + _BLOCK + 1]
        tags = following[block == ord("<")]
        opened = np.count_nonzero((tags != ord("/")) & (tags != ord("!")))
        closed = np.count_nonzero(tags == ord("/")) + np.count_nonzero(
            (block == ord("/")) & (following == ord(">"))
        )
        depth += int(opened - closed)
        if depth > _MAX_DEPTH:
            return True
    return False
