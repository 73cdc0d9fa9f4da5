"""An annotator's routes. They give out a task and the annotator's own marks, and nothing else."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import Field

from natvocab.marks import BOX
from natvocab.rpc.messages.records import Record
from natvocab.v1.tasks_pb2 import TaskMark, TaskWork
from natvocab_gateway.console.access import Annotator, Visitor, visitors_router
from natvocab_gateway.messages import Body, answer_of, as_json, body_of

Image = Annotated[str, Query(min_length=1)]
_Mark: Any = body_of(TaskMark)

router = visitors_router()


class Changes(Body):
    marks: list[_Mark] = Field([])
    finish: bool = False


@router.post("/task")
def take_task(visitor: Annotator, image: str = "") -> Response:
    """The next task or, given its image, an earlier one."""
    taken = task_of(visitor, image)
    if not taken.task:
        return as_json({"finished": taken.finished, "image": None})
    boxes = [{name: box[name] for name in ("object", *BOX)} for box in taken.task.boxes]
    return as_json(
        {"finished": taken.finished, "image": taken.task.image, "boxes": boxes, "work": taken.work}
    )


@router.delete("/task", status_code=HTTPStatus.NO_CONTENT)
def skip_task(image: Image, visitor: Annotator) -> None:
    visitor.client.call("SkipTask", annotator=visitor.name, image=image)


@router.get("/work", response_model=answer_of(TaskWork))
def get_work(image: Image, visitor: Annotator) -> Response:
    return as_json(task_of(visitor, image).work)


@router.put("/work", response_model=answer_of(TaskWork))
def save_work(image: Image, changes: Changes, visitor: Annotator) -> Response:
    """Answers with all of the annotator's marks on the image, those from other tabs too."""
    saved = visitor.client.call(
        "SaveTask", annotator=visitor.name, image=image, language=visitor.language, **dict(changes)
    )
    return as_json(saved.work)


def task_of(visitor: Visitor, image: str) -> Record:
    return visitor.client.call("TakeTask", annotator=visitor.name, image=image)
