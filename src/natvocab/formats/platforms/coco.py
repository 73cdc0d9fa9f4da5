"""COCO's instances, and LVIS's."""

from collections.abc import Iterable, Mapping

import msgspec

from natvocab.formats.platforms.outlines import Box, around_points
from natvocab.formats.platforms.work import NO_OUTLINE, NO_TEXTS, PREDICTIONS, Export, Shape, Work
from natvocab.submissions.addresses import file_name, without_secrets

_LONGEST_NOTHING = len("[[0,0,0,0]]")  # a segmentation with no outline is null, [] or [[]]


class Image(msgspec.Struct, gc=False):
    id: int | str
    file_name: str | None = None
    coco_url: str | None = None
    width: float | None = None
    height: float | None = None

    @property
    def url(self) -> str | None:
        return self.coco_url and without_secrets(self.coco_url)

    @property
    def name(self) -> str:
        return without_secrets(self.file_name or file_name(self.url or "") or str(self.id))


class Category(msgspec.Struct, gc=False):
    id: int | str
    name: str
    synset: object = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    id: int | str | None = None
    bbox: list[float] | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"null")
    score: float | None = None
    attributes: object = None
    iscrowd: object = None


def read_coco(document: Mapping[str, msgspec.Raw]) -> Export:
    export = Export("COCO")
    images = msgspec.json.decode(document["images"], type=list[Image], strict=False)
    categories = msgspec.json.decode(document["categories"], type=list[Category], strict=False)
    annotations = msgspec.json.decode(document["annotations"], type=list[_Annotation], strict=False)
    check_ids(images, "images")
    check_ids(categories, "categories")
    works = {str(image.id): _work_on(image, row) for row, image in enumerate(images, 1)}
    # Tools disagree, even within a file, on whether an id is a number or a string.
    shapes = {key: works[str(image.id)].shapes for image in images for key in (image.id, str(image.id))}
    by_id = {key: category for category in categories for key in (category.id, str(category.id))}
    for row, given in enumerate(annotations, 1):
        if given.score is not None and given.score < 1:
            export.left_out[PREDICTIONS] += 1
            continue
        try:
            if (box := _box(given)) is None:
                export.left_out[NO_OUTLINE] += 1
                continue
            number = None if given.id is None else str(given.id)
            category = by_id[given.category_id]
            shape = Shape(number, NO_TEXTS, category.name, *box)
            shape.synset = category.synset if isinstance(category.synset, str) else None
            shape.is_outlined = len(given.segmentation) > _LONGEST_NOTHING
            shape.is_crowd = given.iscrowd in (1, "1")
            shapes[given.image_id].append(shape)
            if given.attributes:
                export.left_out["sets of attributes on annotations"] += 1
        except KeyError as error:
            cause = f"no image or category has the id {str(error)[:40]}. Add it, or remove the annotation."
            export.unreadable.append((row, cause))
        except ValueError:
            cause = "the outline is malformed. Give a bbox of left, top, width and height."
            export.unreadable.append((row, cause))
    annotated = set(map(str, {given.image_id for given in annotations}))
    for key, work in works.items():
        work.is_empty = key not in annotated
    export.works += works.values()
    return export


def check_ids(entries: Iterable[Image | Category], plural: str) -> None:
    """Merged files often count from 1 twice, and their annotations could belong to either entry."""
    first: dict[str, Image | Category] = {}
    for entry in entries:
        if first.setdefault(str(entry.id), entry) != entry:
            raise ValueError(f"two {plural} have the id {str(entry.id)[:40]!r}")


def _box(given: _Annotation) -> Box | None:
    if given.bbox:
        left, top, width, height = given.bbox
        return left, top, left + width, top + height
    polygons = msgspec.json.decode(given.segmentation, type=list[list[float]] | dict[str, object] | None)
    numbers = [number for polygon in polygons for number in polygon] if isinstance(polygons, list) else []
    return around_points(numbers[::2], numbers[1::2]) if numbers else None


def _work_on(image: Image, row: int) -> Work:
    name = image.name
    return Work(image=name, uri=image.url or name, width=image.width, height=image.height, shapes=[], row=row)
