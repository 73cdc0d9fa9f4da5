"""Pascal VOC's XML: a file an image.

Corners are taken as they stand. VOC itself counts pixels from 1, but most tools that write it count from 0.
"""

from xml.etree.ElementTree import Element

from msgspec.structs import replace

from natvocab.formats.platforms.outlines import Box, around_points, turned_about_centre
from natvocab.formats.platforms.work import NO_OUTLINE, NO_TEXTS, Export, Shape, works_on
from natvocab.submissions.addresses import file_name

VOC = "Pascal VOC"

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_TURNED = ("cx", "cy", "w", "h", "angle")  # roLabelImg's, whose angle is in radians
_DEGREES = 57.29577951308232


def is_voc(root: Element) -> bool:
    """LabelMe's XML has the same root."""
    return root.find("size") is not None or root.find("object/bndbox") is not None


def read_voc(root: Element) -> Export:
    export = Export(VOC, units=None)
    export.add_each([(1, root)], lambda root: _add_image(export, root))
    return export


def _add_image(export: Export, root: Element) -> None:
    objects, shapes = root.findall("object"), []
    for element in objects:
        boxes = element.findall("bndbox")
        edges = _numbers(boxes[0], _EDGES) if boxes and len(boxes[0]) else _other_outline(element)
        is_outlined = element.find("polygon") is not None
        if not edges:
            export.left_out[NO_OUTLINE] += 1
            continue
        label, (left, top, right, bottom) = element.findtext("name", "").strip(), edges
        shape = Shape(None, NO_TEXTS, label, left, top, right, bottom, is_outlined=is_outlined)
        if (attributes := element.find("attributes")) is not None:
            export.add_attributes(
                shape, {one.findtext("name", ""): one.findtext("value") for one in attributes}
            )
        if score := element.findtext("confidence") or element.findtext("score"):
            shape.score = _number(score)
        if element.find("part") is not None:
            export.left_out["parts of objects"] += len(element.findall("part"))
        shapes.append(shape)
        for box in boxes[1:]:  # some tools write a class once, with all its boxes
            left, top, right, bottom = _numbers(box, _EDGES)
            shapes.append(replace(shape, left=left, top=top, right=right, bottom=bottom))
    size = root.find("size")
    width, height = (
        None if size is None else size.findtext(side, "").strip() for side in ("width", "height")
    )
    name = root.findtext("filename", "").strip().replace("\\", "/")
    export.works += works_on(
        shapes,
        image=file_name(name),
        uri=name,
        width=_number(width) if width else None,
        height=_number(height) if height else None,
        is_empty=not objects,
    )


def _other_outline(element: Element) -> Box | None:
    if (turned := element.find("robndbox")) is not None:
        x, y, width, height, angle = _numbers(turned, _TURNED)
        return turned_about_centre(
            x - width / 2, y - height / 2, x + width / 2, y + height / 2, angle * _DEGREES
        )
    corners = [one for polygon in element.findall("polygon") for one in polygon.iter() if one.tag[:1] in "xy"]
    xs, ys = ([_number(one.text or "") for one in corners if one.tag[0] == axis] for axis in "xy")
    return around_points(xs, ys) if corners else None


def _numbers(element: Element, tags: tuple[str, ...]) -> list[float]:
    try:
        return [float(element.findtext(tag, "")) for tag in tags]
    except ValueError:
        return [_number(element.findtext(tag, "")) for tag in tags]


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError(f"{text[:40]!r} stands where a number should") from None
