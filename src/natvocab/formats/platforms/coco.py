"""COCO's instances, keypoints, panoptic segments and results, and LVIS."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from natvocab.formats.platforms.outlines import Box, around_points, around_runs
from natvocab.formats.platforms.work import NO_OUTLINE, NO_TEXTS, Boxes, Export, Shape, Work, by_maker
from natvocab.submissions.addresses import file_name, without_secrets

COCO = "COCO"

_LONGEST_NOTHING = len("[[0,0,0,0]]")  # a segmentation with no outline is null, [] or [[]]
_NOTHING = msgspec.Raw(b"null")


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
    name: str | int
    synset: object = None


class _Segment(msgspec.Struct, gc=False):
    category_id: int | str
    bbox: tuple[float, float, float, float] | None = None
    score: float | None = None
    iscrowd: object = None


class _Annotation(msgspec.Struct, gc=False):
    """A panoptic one has only its image, and `segments_info`."""

    image_id: int | str | None = None
    category_id: int | str | None = None
    id: int | str | None = None
    bbox: list[float] | None = None
    segmentation: msgspec.Raw = _NOTHING
    keypoints: msgspec.Raw = _NOTHING
    score: float | None = None
    attributes: Any = None
    metadata: Any = None  # COCO Annotator's attributes
    iscrowd: object = None
    segments_info: list[_Segment] | None = None
    # Some tools put these beside the box, and not among its attributes.
    confidence: Any = None
    rotation: Any = None
    name: Any = None
    text: Any = None
    extra: Any = None

    def described(self) -> Mapping[str, object]:
        beside = {"rotation": self.rotation, "name": self.name, "text": self.text}
        given = self.attributes or self.metadata or self.extra
        return {name: one for name, one in beside.items() if one} | dict(_by_name(given) if given else {})


class _Mask(msgspec.Struct, gc=False):
    size: tuple[int, int]
    counts: list[int] | str


def read_coco(document: Mapping[str, msgspec.Raw], *, are_results: bool = False) -> Export:
    export = Export(COCO, units=None)
    images = msgspec.json.decode(document["images"], type=list[Image], strict=False)
    categories = msgspec.json.decode(document["categories"], type=list[Category], strict=False)
    annotations = msgspec.json.decode(document["annotations"], type=list[_Annotation], strict=False)
    check_ids(images, "images")
    check_ids(categories, "categories")
    works = {str(image.id): _work_on(image, row) for row, image in enumerate(images, 1)}
    # Tools disagree, even within a file, on whether an id is a number or a string.
    shapes: Mapping[object, list[Shape]] = {
        key: works[str(image.id)].shapes for image in images for key in (image.id, str(image.id))
    }
    by_id: Mapping[object, Category] = {key: one for one in categories for key in (one.id, str(one.id))}
    plain = {key: str(one.name) for key, one in by_id.items() if not one.synset}
    has_scores = False
    for row, whole in enumerate(annotations, 1):
        segments = whole.segments_info
        work = None if segments is None or are_results else works.get(str(whole.image_id))
        for given in (whole,) if segments is None else _segments(segments, plain, work):
            try:
                if (shape := _shape(given, export)) is None:
                    export.left_out[NO_OUTLINE] += 1
                    continue
                category = by_id[given.category_id]
                shape.label = str(category.name)
                shape.synset = category.synset if isinstance(category.synset, str) else None
                if segments:
                    shape.is_outlined = True
                shapes[whole.image_id].append(shape)
                has_scores = has_scores or given.score is not None
            except KeyError as error:
                cause = (
                    f"no image or category has the id {str(error)[:40]}. Add it, or remove the annotation."
                )
                export.unreadable.append((row, cause))
            except (ValueError, OverflowError):
                cause = "the outline is malformed. Give a bbox of left, top, width and height."
                export.unreadable.append((row, cause))
    annotated = {str(given.image_id) for given in annotations if given.segments_info != []}
    for key, work in works.items():
        work.is_empty, work.is_prediction = key not in annotated and not are_results, are_results
    if has_scores and not are_results:
        export.works += (each for work in works.values() for each in by_maker(work))
    else:
        export.works += works.values()
    return export


def describes(document: Mapping[str, msgspec.Raw], results: bytes) -> bool:
    """Whether a dataset has every image and category that a list of results refers to."""
    given = msgspec.json.decode(results, type=list[_Annotation], strict=False)
    images = msgspec.json.decode(document["images"], type=list[Image], strict=False)
    categories = msgspec.json.decode(document["categories"], type=list[Category], strict=False)
    image_ids, category_ids = ({str(one.id) for one in some} for some in (images, categories))
    return image_ids.issuperset(map(str, {one.image_id for one in given})) and category_ids.issuperset(
        map(str, {one.category_id for one in given})
    )


def check_ids(entries: Iterable[Image | Category], plural: str) -> None:
    """Merged files often count from 1 twice, and their annotations could belong to either entry."""
    first: dict[str, Image | Category] = {}
    for entry in entries:
        if first.setdefault(str(entry.id), entry) != entry:
            raise ValueError(f"two {plural} have the id {str(entry.id)[:40]!r}")


def _segments(given: Sequence[_Segment], names: Mapping[object, str], work: Work | None) -> list[_Annotation]:
    """Give the work those that are only a name and a box, and return the others."""
    labels, edges, others = list[str](), list[float](), []
    for one in given:
        box, name = one.bbox, names.get(one.category_id)
        if name and work and box and box[2] > 0 and box[3] > 0 and not one.iscrowd and one.score is None:
            labels.append(name)
            edges += box
        else:
            others.append(
                _Annotation(
                    None, one.category_id, None, box and list(box), score=one.score, iscrowd=one.iscrowd
                )
            )
    if work and labels:
        work.boxes += (Boxes(labels, edges, are_outlined=True, by_size=True),)
    return others


def _shape(given: _Annotation, export: Export) -> Shape | None:
    left, top, width, height = given.bbox or (0, 0, 0, 0)
    number, is_crowd = None if given.id is None else str(given.id), given.iscrowd in (1, "1")
    is_outlined = len(given.segmentation) > _LONGEST_NOTHING
    if given.score is None and isinstance(given.confidence, float):
        given.score = given.confidence
    is_described = (
        given.attributes or given.metadata or given.extra or given.rotation or given.name or given.text
    )
    if width > 0 and height > 0 and not is_described:
        right, bottom = left + width, top + height
        return Shape(
            number, NO_TEXTS, None, left, top, right, bottom, None, is_outlined, is_crowd, None, given.score
        )
    box: Box = left, top, left + width, top + height
    attributes = given.described() if is_described else None
    # Tools fill in zeros where they have only an outline, or nothing. One that was turned says more too.
    if width <= 0 or height <= 0 or (attributes and is_outlined and attributes.get("rotation")):
        if outline := _outline(given):
            box, attributes = outline, attributes and {**attributes, "rotation": 0}
        elif max(left, top, width, height) <= 0:
            return None
    shape = Shape(number, NO_TEXTS, None, *box)
    if shape.left == shape.right and shape.top == shape.bottom:
        shape.right = shape.bottom = None
    shape.is_outlined, shape.is_crowd, shape.score = is_outlined, is_crowd, given.score
    if attributes:
        export.add_attributes(shape, attributes)
    return shape


def _by_name(attributes: object) -> Mapping[str, object]:
    if isinstance(attributes, list) and all(isinstance(one, dict) and "name" in one for one in attributes):
        return {str(one["name"]): one.get("value") for one in attributes}
    return attributes if isinstance(attributes, dict) else {"attributes": attributes}


def _outline(given: _Annotation) -> Box | None:
    """The box around its polygons or its mask, or else around the keypoints that were marked."""
    outline = msgspec.json.decode(given.segmentation, type=list[list[float] | float] | _Mask | None)
    if isinstance(outline, _Mask):
        counts = outline.counts
        return around_runs(_unpacked(counts) if isinstance(counts, str) else counts, outline.size[0])
    numbers = [number for one in outline or () for number in (one if isinstance(one, list) else [one])]
    if any(numbers):
        return around_points(numbers[::2], numbers[1::2])
    posed = msgspec.json.decode(given.keypoints, type=list[float] | None) or []
    marked = [at for at in range(0, len(posed) - 2, 3) if posed[at + 2] > 0]
    return around_points([posed[at] for at in marked], [posed[at + 1] for at in marked]) if marked else None


def _unpacked(counts: str) -> list[int]:
    """Each run is signed, in groups of five bits, and from the fourth on less the one before the last."""
    runs: list[int] = []
    run = shift = 0
    for letter in counts.encode():
        group = letter - ord("0")
        run, shift = run | (group & 31) << shift, shift + 5
        if shift > 64:
            raise ValueError("a run is too long")
        if not group & 32:
            runs.append(run - (1 << shift if group & 16 else 0) + (runs[-2] if len(runs) > 2 else 0))
            run = shift = 0
    return runs


def _work_on(image: Image, row: int) -> Work:
    name = image.name
    return Work(image=name, uri=image.url or name, width=image.width, height=image.height, shapes=[], row=row)
