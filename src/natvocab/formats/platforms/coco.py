"""COCO's instances, and LVIS's."""

from collections.abc import Mapping

import msgspec

from natvocab.formats.platforms.addresses import file_name, without_secrets
from natvocab.formats.platforms.work import NO_OUTLINE, NO_TEXTS, PREDICTIONS, Export, Shape, Work


class _Image(msgspec.Struct, gc=False):
    id: int | str
    file_name: str | None = None
    coco_url: str | None = None
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct, gc=False):
    id: int | str
    name: str


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int | str
    id: int | str | None = None
    bbox: list[float] | None = None
    score: float | None = None


def read_coco(document: Mapping[str, msgspec.Raw]) -> Export:
    export = Export("COCO")
    images = msgspec.json.decode(document["images"], type=list[_Image], strict=False)
    categories = msgspec.json.decode(document["categories"], type=list[_Category], strict=False)
    annotations = msgspec.json.decode(document["annotations"], type=list[_Annotation], strict=False)
    works = {str(image.id): _work_on(image, row) for row, image in enumerate(images, 1)}
    # Tools disagree, even within a file, on whether an id is a number or a string.
    shapes = {key: works[str(image.id)].shapes for image in images for key in (image.id, str(image.id))}
    names = {key: category.name for category in categories for key in (category.id, str(category.id))}
    for row, given in enumerate(annotations, 1):
        if given.score is not None and given.score < 1:
            export.left_out[PREDICTIONS] += 1
        elif not given.bbox:
            export.left_out[NO_OUTLINE] += 1
        else:
            try:
                left, top, width, height = given.bbox
                number = None if given.id is None else str(given.id)
                shape = Shape(
                    number, NO_TEXTS, names[given.category_id], left, top, left + width, top + height
                )
                shapes[given.image_id].append(shape)
            except KeyError as error:
                cause = (
                    f"no image or category has the id {str(error)[:40]}. Add it, or remove the annotation."
                )
                export.unreadable.append((row, cause))
            except ValueError:
                export.unreadable.append((row, "the bbox is malformed. Give left, top, width and height."))
    export.works += works.values()
    return export


def _work_on(image: _Image, row: int) -> Work:
    url = image.coco_url and without_secrets(image.coco_url)
    name = without_secrets(image.file_name or file_name(url or "") or str(image.id))
    return Work(image=name, uri=url or name, width=image.width, height=image.height, shapes=[], row=row)
