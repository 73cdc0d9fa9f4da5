"""CVAT: its `xml` exports, the replies of its `api`, and the `shapes` and `frames` that both describe."""

from natvocab.formats.platforms.cvat.xml import read_xml

__all__ = ["read_xml"]
