"""A vocabulary as the label set of a new Label Studio or CVAT project."""

import colorsys
import json
from collections import Counter
from xml.etree import ElementTree

import polars as pl

_GOLDEN_TURN = 0.381966
_LONGEST_NAME = 64  # in CVAT


def _distinct_names(vocabulary: pl.DataFrame) -> pl.Series:
    """Each class's name, with its entity where two classes share one: `mouse (n02330245)`."""
    # XML cannot hold control characters.
    names = vocabulary["name"].str.replace_all(r"[\p{Cc}\x{fffe}\x{ffff}]", " ").str.head(_LONGEST_NAME)
    uses = Counter(names)
    keys = _class_numbers(vocabulary).cast(pl.String) if "key" in vocabulary else vocabulary["entity"]
    return pl.Series(
        "name",
        [
            name if uses[name] == 1 else f"{name[: max(_LONGEST_NAME - len(entity) - 3, 0)]} ({entity})"
            for name, entity in zip(names, keys, strict=True)
        ],
        pl.String,
    )


def _class_numbers(vocabulary: pl.DataFrame) -> pl.Series:
    """The list's own, else each class's place, from 1."""
    return (
        vocabulary["number"] if "number" in vocabulary else pl.int_range(1, len(vocabulary) + 1, eager=True)
    )


def as_label_studio(vocabulary: pl.DataFrame) -> bytes:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true")
    ElementTree.SubElement(view, "Filter", name="filter", toName="label", minlength="1")
    labels = ElementTree.SubElement(view, "RectangleLabels", name="label", toName="image")
    for number, name, gloss in zip(
        _class_numbers(vocabulary), _distinct_names(vocabulary), vocabulary["gloss"], strict=True
    ):
        # To Label Studio, a dollar sign starts the name of a task's value.
        value, hint = (text.replace("$", "\N{FULLWIDTH DOLLAR SIGN}") for text in (name, gloss or ""))
        label = ElementTree.SubElement(labels, "Label", value=value, hint=hint, background=_colour(number))
        if "number" in vocabulary:
            label.set("category", str(number))  # the class's id in Label Studio's COCO and YOLO exports
    ElementTree.indent(view)
    return (ElementTree.tostring(view, "unicode") + "\n").encode()


def as_cvat(vocabulary: pl.DataFrame) -> bytes:
    labels = [
        {
            "name": name,
            "color": _colour(number),
            "type": "any",
            "attributes": [_cvat_number(number)] * ("number" in vocabulary),
        }
        for number, name in zip(_class_numbers(vocabulary), _distinct_names(vocabulary), strict=True)
    ]
    return (json.dumps(labels, indent=2, ensure_ascii=False) + "\n").encode()


def _cvat_number(number: int) -> dict[str, object]:
    """CVAT gives labels ids of its own, so the number is an attribute with one possible value."""
    only = str(number)
    return {
        "name": "class_number",
        "input_type": "select",
        "mutable": False,
        "values": [only],
        "default_value": only,
    }


def _colour(number: int) -> str:
    """Neighbours in the list get hues far apart."""
    return (
        "#"
        + bytes(
            round(255 * part) for part in colorsys.hsv_to_rgb((number - 1) * _GOLDEN_TURN % 1, 0.7, 0.85)
        ).hex()
    )
