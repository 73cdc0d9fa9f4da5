"""XML from CVAT, Pascal VOC or LabelMe. Entities are refused, and nothing else is fetched."""

from xml.etree import ElementTree

import numpy as np

from natvocab.errors import InputError
from natvocab.formats.files.text import as_utf8
from natvocab.formats.files.unread import UnreadError
from natvocab.formats.platforms import cvat, labelme, voc
from natvocab.formats.platforms.work import Export

_MAX_DEPTH = 1_000
_BLOCK = 1 << 18


def read_xml(data: bytes, source: str) -> Export:
    root = parsed_xml(data, source)
    if root.tag == "annotations":
        return cvat.read_xml(root)
    if root.tag == "annotation":
        return voc.read_voc(root) if voc.is_voc(root) else labelme.read_labelme(root)
    kind = (
        "dlib's XML, which is not read"
        if root.tag == "dataset"
        else "XML, but not CVAT's, VOC's or LabelMe's"
    )
    raise UnreadError(source, f"{kind}. Convert it to Pascal VOC, COCO or CSV")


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
    if len(data) <= _BLOCK:
        return False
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
