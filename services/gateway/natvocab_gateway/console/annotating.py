"""An annotator's routes. They give out a task and the annotator's own marks, and nothing else."""

from http import HTTPStatus
from typing import Any, Literal

from fastapi import HTTPException, Response
from pydantic import Field

from natvocab.errors import InputError
from natvocab.languages import LANGUAGE
from natvocab.marks import BOX
from natvocab.rpc.messages.records import Record
from natvocab.settings import MAX_TEXT_LENGTH
from natvocab.v1.common_pb2 import Mark, Submission
from natvocab_gateway.console.access import Annotator, Visitor, visitors_router
from natvocab_gateway.messages import Body, as_json

# Far below an image's limit, so that one annotator cannot get it parked.
_MOST_CLICKS = 1_000

router = visitors_router()


class Click(Body):
    text: str = Field(max_length=MAX_TEXT_LENGTH)
    x: float = Field(ge=0, le=1)
    y: float = Field(ge=0, le=1)


class Naming(Body):
    object: str
    text: str = Field("", max_length=MAX_TEXT_LENGTH)
    flag: Literal["", "occluded", "unclear box"] = ""


class PageMarks(Body):
    """`shown` has the place of each click, and the object of each naming, that the page has ever had."""

    annotator: str
    image: str = Field(min_length=1)
    clicks: list[Click] = Field([], max_length=_MOST_CLICKS)
    namings: list[Naming] = Field([])
    shown: set[tuple[float, float] | str] = Field(set())
    finished: bool = False


@router.post("/task")
def take_task(visitor: Annotator, image: str = "") -> Response:
    """The next task or, given its image, an earlier one."""
    taken = task_of(visitor, image)
    if not taken.task:
        return as_json({"finished": taken.finished, "image": None})
    marks = _saved_marks(visitor, taken.task.image)
    return as_json(
        {
            "finished": taken.finished,
            "image": taken.task.image,
            "boxes": [_fields(box, "object", *BOX) for box in taken.task.boxes],
            "clicks": [_fields(mark, *Click.model_fields) for mark in marks if not mark.object],
            "namings": [_fields(mark, *Naming.model_fields) for mark in marks if mark.object],
        }
    )


@router.put("/work", status_code=HTTPStatus.NO_CONTENT)
def save_work(work: PageMarks, visitor: Annotator) -> None:
    """All of a page's marks on one image, so that saving again is harmless. Those of another tab stay."""
    if work.annotator != visitor.name:
        raise HTTPException(
            HTTPStatus.CONFLICT, "This browser has since opened someone else's link. Open yours again."
        )
    client, task = visitor.client, task_of(visitor, work.image).task
    marks = _marks(task, work)
    for mark in marks if visitor.language else ():
        mark.attributes[LANGUAGE] = visitor.language
    replaced = work.shown | set(map(_place, marks))
    marks += [mark for mark in _saved_marks(visitor, task.image) if _place(mark) not in replaced]
    if sum(not mark.object for mark in marks) > _MOST_CLICKS:
        raise InputError(f"An image takes {_MOST_CLICKS:,} marks at most. Reload, and delete some.")
    sent = client.submit([Submission(image=task.image, annotator=visitor.name, marks=marks)])
    if sent.refusals:
        raise InputError(f"The marks cannot be saved: {sent.refusals[0]}")
    if work.finished:
        client.call("FinishTask", annotator=visitor.name, image=task.image)


def task_of(visitor: Visitor, image: str) -> Record:
    return visitor.client.call("TakeTask", annotator=visitor.name, image=image)


def _saved_marks(visitor: Visitor, image: str) -> list[Mark]:
    submissions = visitor.client.submissions(image=image)
    return [
        Mark(**mark)
        for one in submissions
        if one.annotator == visitor.name and not one.key
        for mark in one.marks
    ]


def _place(mark: Mark) -> tuple[float, float] | str:
    return mark.object or (mark.x, mark.y)


def _marks(task: Record, work: PageMarks) -> list[Mark]:
    namings = {one.object: one for one in work.namings}
    named = [
        Mark(**namings[box.object].model_dump(), **_fields(box, "reference", *BOX), image_uri=task.image_uri)
        for box in task.boxes
        if box.object in namings
    ]
    return named + [Mark(**click.model_dump(), image_uri=task.image_uri) for click in work.clicks]


def _fields(message: object, *names: str) -> dict[str, Any]:
    return {name: getattr(message, name) for name in names}
