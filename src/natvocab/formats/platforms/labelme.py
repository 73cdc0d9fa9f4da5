"""MIT's LabelMe XML: a file an image."""

from xml.etree.ElementTree import Element

from natvocab.formats.platforms.outlines import Box, around_points
from natvocab.formats.platforms.work import NO_OUTLINE, NO_TEXTS, Export, Shape, Work

MIT_LABELME = "LabelMe"

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_labelme(root: Element) -> Export:
    export = Export(MIT_LABELME, has_fixed_labels=False)
    export.add_each([(1, root)], lambda root: _add_image(export, root))
    return export


def _add_image(export: Export, root: Element) -> None:
    """Add a work for each person who drew on the image."""
    drawn: dict[str | None, list[Shape]] = {}
    for element in root.findall("object"):
        if _text(element, "deleted") == "1":
            export.left_out["deleted shapes"] += 1
            continue
        user, box = _outline(element)
        if box is None:
            export.left_out[NO_OUTLINE] += 1
        else:
            is_outlined = _text(element, "type") != "bounding_box"
            shape = Shape(None, NO_TEXTS, _text(element, "name"), *box, is_outlined=is_outlined)
            drawn.setdefault(user or None, []).append(shape)
    name, folder = _text(root, "filename"), _text(root, "folder")
    width, height = (float(_text(root, f"imagesize/{side}") or 0) for side in ("ncols", "nrows"))
    image = f"{folder}/{name}" if folder and name else name
    export.works += (
        Work(image=image, uri=name, annotator=user, width=width, height=height, shapes=shapes)
        for user, shapes in drawn.items()
    )


def _outline(element: Element) -> tuple[str, Box | None]:
    """Who drew an object's polygon or mask, and the box around it."""
    if (polygon := element.find("polygon")) is not None:
        xs = [float(x.text or "") for x in polygon.iter("x")]
        ys = [float(y.text or "") for y in polygon.iter("y")]
        return _text(polygon, "username"), around_points(xs, ys) if xs else None
    if (box := element.find("segm/box")) is None:
        return "", None
    left, top, right, bottom = (float(_text(box, edge)) for edge in _EDGES)
    return _text(element, "segm/username"), (left, top, right, bottom)


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()
