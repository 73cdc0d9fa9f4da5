"""SageMaker Ground Truth's output manifest: a line an image, with each of its jobs' results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import msgspec

from natvocab.formats.platforms.crowd_elements import MASKS, Form, Size, is_object, read_form
from natvocab.formats.platforms.work import NO_TEXTS, WHOLE_IMAGE, Boxes, Export, Shape, Work
from natvocab.submissions.addresses import without_secrets

SAGEMAKER = "SageMaker Ground Truth"

_METADATA = "-metadata"


class _Box(msgspec.Struct, gc=False):
    class_id: int | str
    left: float
    top: float
    width: float
    height: float
    score: float | None = None


class _Content(msgspec.Struct, gc=False):
    content: str


class _Response(msgspec.Struct, gc=False, rename="camel"):
    """One worker's answers: in a file of responses, or as JSON in a string in a custom job's result."""

    worker_id: str | None = None
    answer_content: Form | None = None
    annotation_data: _Content | None = None


class _Responses(msgspec.Struct, gc=False):
    answers: list[_Response]


class _Result(msgspec.Struct, gc=False, rename={"responses": "annotationsFromAllWorkers"}):
    annotations: list[_Box] | dict[str, object] | None = None
    image_size: list[Size] | None = None
    responses: list[_Response] | None = None


class _Confidence(msgspec.Struct, gc=False):
    confidence: float | None = None


class _Metadata(msgspec.Struct, gc=False, rename="kebab"):
    type: str = ""
    class_map: dict[str, str] = {}
    human_annotated: str = "yes"
    creation_date: str = ""
    adjustment_status: str | None = None
    failure_reason: str | None = None
    objects: msgspec.Raw = msgspec.Raw(b"[]")


_decode_form = msgspec.json.Decoder(Form).decode
_decode_result = msgspec.json.Decoder(_Result, strict=False).decode
_decode_metadata = msgspec.json.Decoder(_Metadata, strict=False).decode


def read_manifest(
    records: Iterable[tuple[int, msgspec.Raw]], responses: Callable[[int], Sequence[bytes]] = lambda row: ()
) -> Export:
    """`responses` gives the files with the workers' own answers for a line, which replace their merger."""
    export = Export(SAGEMAKER)
    numbered = ((row, (row, record)) for row, record in records)
    export.add_each(numbered, lambda line: _add_image(export, _decode_form(line[1]), responses(line[0])))
    return export


def _add_image(export: Export, line: Mapping[str, msgspec.Raw], responses: Sequence[bytes]) -> None:
    if "source-ref" not in line:
        raise ValueError("it has no source-ref")
    image = without_secrets(msgspec.json.decode(line["source-ref"], type=str))
    if responses:
        answers = [one for file in responses for one in msgspec.json.decode(file, type=_Responses).answers]
        export.works += _workers(export, image, answers)
        return
    jobs = [
        (_decode_metadata(value), line.get(key.removesuffix(_METADATA)))
        for key, value in line.items()
        if key.endswith(_METADATA)
    ]
    if not jobs:
        export.left_out["images that nobody has labelled yet"] += 1
    boxed: list[Work] = []
    for about, raw in sorted(jobs, key=lambda job: job[0].creation_date) if len(jobs) > 1 else jobs:
        result = _decode_result(raw) if raw is not None and is_object(raw) else _Result()
        if result.responses is not None:
            export.works += _workers(export, image, result.responses)
        elif isinstance(result.annotations, list):
            if about.adjustment_status and boxed:
                earlier = boxed.pop()
                count = len(earlier.shapes) + sum(len(one.labels) for one in earlier.boxes)
                export.left_out["boxes that a later job adjusted"] += count
            boxed.append(_boxes(image, result.annotations, result.image_size, about))
        else:
            export.left_out[_why_unread(about, raw)] += 1
    export.works += boxed


def _boxes(image: str, boxes: Sequence[_Box], sizes: Sequence[Size] | None, about: _Metadata) -> Work:
    try:
        labels = [about.class_map[str(one.class_id)] for one in boxes]
    except KeyError as error:
        raise ValueError(f"its class-map has no class {str(error)[:40]}") from None
    edges = [
        edge for one in boxes for edge in (one.left, one.top, one.left + one.width, one.top + one.height)
    ]
    size = sizes[0] if sizes else Size()
    work = Work(image=image, uri=image, width=size.width, height=size.height, shapes=[])
    # In people's work a confidence says how well they agreed, and is 0 where there was only one.
    if about.human_annotated.lower() != "no":
        work.boxes, work.is_empty = (Boxes(labels, edges),) * bool(labels), not labels
        return work
    work.is_prediction, stated = (
        True,
        msgspec.json.decode(about.objects, type=list[_Confidence], strict=False),
    )
    for at, (label, box) in enumerate(zip(labels, boxes, strict=True)):
        left, top, right, bottom = edges[4 * at : 4 * at + 4]
        score = stated[at].confidence if at < len(stated) else box.score
        work.shapes.append(Shape(None, NO_TEXTS, label, left, top, right, bottom, score=score))
    return work


def _workers(export: Export, image: str, responses: Iterable[_Response]) -> Iterator[Work]:
    for one in responses:
        form = _decode_form(one.annotation_data.content) if one.annotation_data else one.answer_content
        shapes, size = read_form(form or {}, export.left_out)
        yield Work(
            image=image,
            uri=image,
            annotator=one.worker_id,
            width=size.width,
            height=size.height,
            shapes=shapes,
        )


def _why_unread(about: _Metadata, result: msgspec.Raw | None) -> str:
    kind = about.type.lower()
    if about.failure_reason or result is None:
        return "images whose labelling failed"
    if "video" in kind or "cloud" in kind:
        return "video sequences and point clouds"
    if "custom" in kind:
        return "custom jobs' results, which are read from the job's whole folder"
    return MASKS if "segmentation" in kind else WHOLE_IMAGE
